"""Error rates and penetration on the real data sets."""
