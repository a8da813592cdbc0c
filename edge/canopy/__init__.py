"""The height of a plot's canopy, for either crop, from dense depth and gravity."""
