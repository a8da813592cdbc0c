"""From boxes to the path of each ear."""
