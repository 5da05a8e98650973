"""Limits on score files, chosen to bound memory, and the markers that public sets use."""

#: Bytes in a text file of scores.
MOST_TEXT_BYTES = 2 * 2**30
#: Cells in a matrix of scores.
MOST_SCORES = 200_000_000
#: Values that mark a failed comparison when they lie well below every other score. BSSR1 uses −1.
FAILURE_MARKERS = (-1, -99, -999, -9999)
#: In a table of samples against themselves: the share of probes whose own id scores highest, and
#: the correlation of each score with that of the reversed pair.
SELF_COMPARED_SHARE = 0.95
#: Distinct scores from which that correlation means something.
FEWEST_FOR_SYMMETRY = 15
