"""Checks cropstand's traits against measurements made by hand."""
