"""From pixels to millimetres, along each organ."""
