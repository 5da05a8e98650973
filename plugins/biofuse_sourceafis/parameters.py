"""The fingerprint plugin's tuned constants, each with its unit and its source.

Pixels are at 500 dpi. The constants of compiled loops stay in their own modules, since numba's
cache notices a change only there.
"""

#: Minutiae that a template needs. Chosen: SourceAFIS cannot match with fewer.
FEWEST_MINUTIAE = 5
#: Square inches in one image. Four flat fingers take about ten, and SourceAFIS needs 25 MB of
#: memory for each.
MOST_SQUARE_INCHES = 25
#: Pixels between ridges: the usual figure, and the range outside which the resolution is doubted.
#: Adults' ridges are 7 to 12 apart.
USUAL_RIDGE_PERIOD, PLAUSIBLE_RIDGE_PERIOD = 9.5, (5.7, 14.0)
#: An impostor's usual second-stage screen value, as a line in its first-stage one. Fitted on MINEX.
SECOND_STAGE_SLOPE, SECOND_STAGE_INTERCEPT = 0.16, 4.0
