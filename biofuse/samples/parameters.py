"""Limits on the files that list samples. Both were chosen."""

#: Bytes in a manifest.
MOST_MANIFEST_BYTES = 512 * 2**20
#: Rows of a text table that are read to tell its layout.
HEAD_ROWS = 300
