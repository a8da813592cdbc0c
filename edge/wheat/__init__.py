"""Wheat: ears, tracks, sway."""
