"""The training loop, and what each network feeds it."""
