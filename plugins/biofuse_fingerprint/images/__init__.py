"""A print's image: its pixels, resolution, ridge flow and quality."""
