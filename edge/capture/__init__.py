"""Cameras and recordings, with one frame type out."""
