"""What the stand says, and the schemas of it."""
