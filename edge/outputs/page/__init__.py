"""The stand's page."""
