"""The `cropstand` command."""
