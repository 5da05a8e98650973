"""What scores mean, learned from numbers alone. Scores are similarities, and NaN is missing."""
