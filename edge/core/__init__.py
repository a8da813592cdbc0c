"""What every other part uses: traits, plots, settings, errors and geometry."""
