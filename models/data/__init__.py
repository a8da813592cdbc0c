"""Training batches, from photos and rendered scenes."""
