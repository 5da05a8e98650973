"""Limits on samples. All were chosen, to bound memory and time."""

#: Bytes in one sample's file.
MOST_SAMPLE_BYTES = 256 * 2**20
#: Pixels in one image, enough for a 64-megapixel phone, and along one side of it.
MOST_PIXELS, LONGEST_SIDE = 70_000_000, 65_535
#: Pixels in an image whose decoder takes about 16 bytes for each, enough for A4 at 600 dpi.
MOST_COSTLY_PIXELS = 36_000_000
#: Pixels from which images take turns to be decoded.
LARGE_PIXELS = 16_000_000
#: Pages of one file, and the bytes that all of them take once decoded.
MOST_PAGES, MOST_PAGE_BYTES = 200, 256 * 2**20
#: Dots an inch that a user may give.
DPI_RANGE = (100, 5000)
#: Dots an inch that a file's tag may give. A lower one is a screen's or an editor's default.
CREDIBLE_DPI = (250, 4000)
#: How far the resolutions across and down may differ, as a share, for pixels to count as square.
SQUARE_TOLERANCE = 0.01
