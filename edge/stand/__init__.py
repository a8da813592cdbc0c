"""The daemon's parts: what it measures, and what it watches over."""
