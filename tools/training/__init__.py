"""What fits the built-in matchers' weights and calibrations."""
