"""The real data sets as the other tools need them, and generators of synthetic data."""
