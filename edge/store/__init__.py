"""What the stand keeps on disk."""
