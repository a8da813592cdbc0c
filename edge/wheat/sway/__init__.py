"""From paths to frequencies, damping and the response to wind."""
