"""Reading files of precomputed scores."""
