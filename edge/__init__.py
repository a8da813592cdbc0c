"""What runs on the stand. Never imports torch or `models`."""
