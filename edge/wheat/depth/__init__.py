"""Ears in millimetres."""
