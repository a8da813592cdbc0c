"""From skeletons to traits and their uncertainties."""
