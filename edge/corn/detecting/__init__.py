"""From a picture to each plant's stem and leaves, in pixels."""
