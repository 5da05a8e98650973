"""HTTP routes over the same API."""
