"""A whole run around the training loop: its pictures, its check, and its card."""
