"""The readers' limits, each with its unit and its source."""

#: Repeats of one field, such as records in a transaction or minutiae. The standard's own limit.
MOST_SUBFIELDS = 1000
#: Fields in one record, and items in one subfield. Chosen: a polygon has up to 200 items.
MOST_FIELDS, MOST_ITEMS = 2000, 250
#: Fingers and faces in one file. As biofuse limits the samples of any file.
MOST_SAMPLES = 200
#: Pixels in an uncompressed image. Chosen: a slap at 1000 dpi has 10 million.
MOST_RAW_PIXELS = 50_000_000
#: Segments before a JPEG image's frame. Chosen: a large colour profile takes a few dozen.
MOST_JPEG_SEGMENTS = 500
#: Bytes in an .xyt file. Chosen: mindtct's take a few thousand.
MOST_XYT_BYTES = 64 * 2**10
#: Minutiae kept of an .xyt file, the best first. As bozorth3 does.
MOST_XYT_MINUTIAE = 150
#: Dots an inch that a record may state. As for an image's tag.
CREDIBLE_DPI = (250, 4000)
#: Distinct angles from which their range tells an .xyt file's convention.
FEWEST_XYT_ANGLES = 12
