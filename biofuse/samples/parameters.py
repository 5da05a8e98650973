"""Limits on samples and on the files that list them. All were chosen, to bound memory and time."""

#: Bytes in one sample's file.
MOST_SAMPLE_BYTES = 256 * 2**20
#: Pixels in one image.
MOST_PIXELS = 150_000_000
#: Bytes in a manifest.
MOST_MANIFEST_BYTES = 512 * 2**20
#: Dots an inch that a user may give.
DPI_RANGE = (100, 5000)
#: Dots an inch that a file's tag may give. A lower one is a screen's or an editor's default.
CREDIBLE_DPI = (250, 4000)
#: Rows of a text table that are read to tell its layout.
HEAD_ROWS = 300
