"""Overlays, tables and pages for people."""
