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

# The screen

#: Shares of a large gallery that go on after the first, second and third quarter of their
#: minutiae. Chosen on MINEX; `python -m tools.screen` checks them on other sensors.
SHARES_KEPT = (0.65, 0.25, 0.08)
#: Sketches that go on besides, so that a gallery of this size abandons nobody. Chosen.
NEVER_ABANDONED = 2000
#: Sketches in the second stage of a thorough pass, over the root of the gallery's size. Chosen on
#: MINEX among 1,000 to 100,000, where more find no further mates.
THOROUGH_PER_ROOT = 40
#: Reference sketches above a floor, below which it is extrapolated. Chosen.
FEWEST_FOR_FLOOR = 16

# Ridge flow and the ridge map. Pixels here are at 250 dpi. All were chosen on MINEX.

#: Pixels: Gaussian widths of the background that is taken out, of the local contrast, and of the
#: neighbourhood that gives a direction.
BACKGROUND_SIGMA, CONTRAST_SIGMA, FLOW_SIGMA = 1.6, 3.0, 4.5
#: Grey levels of variation that are taken for noise.
NOISE_LEVELS = 1.0
#: The Gabor filters: their number, and in pixels their period and widths across and along a ridge.
GABOR_DIRECTIONS, GABOR_PERIOD, GABOR_ACROSS, GABOR_ALONG = 12, 4.5, 1.7, 2.8
#: The filtered image's strength at which a cell's clarity leaves 0 and reaches 1.
CLEAR_RESPONSE = (0.25, 0.6)
#: The coherence below which a cell's clarity falls, and the clarity below which it is left out.
CLEAR_COHERENCE, LEAST_CLARITY = 0.4, 0.15

# The refiner

#: Alignments tried for a pair. Chosen on MINEX.
ALIGNMENTS = 3
#: Candidates refined in one search, at most. Chosen: about 0.1 s on two cores.
SHORTLIST_SIZE = 256
#: The refiner's part of the FPIR, where that of SourceAFIS alone is 1. Chosen: it is much the more
#: accurate, and SourceAFIS alone still settles good prints.
REFINER_FPIR_WEIGHT = 5.0
#: Share of all pairs that may be shortlisted with a score still being −ln FMR. Measured on MINEX,
#: where 3.4 times as many impostors pass when every pair is refined.
CALIBRATED_SHARE = 0.25
#: Share of the refiner's false-match rate that goes to its minutiae alone. Chosen.
MINUTIAE_SHARE = 0.15
#: The score of a pair that cannot be aligned. Chosen: below that of almost every impostor.
LEAST_REFINER_SCORE = -10.0

# Kind and quality. Areas are in square pixels at 500 dpi. All were chosen on MINEX, the live-scan
# sets and LFW; `python -m tools.quality` checks them.

#: Pixels at 250 dpi: the ridge periods that are looked for.
RIDGE_PERIODS = (3.5, 4.5, 5.5, 6.5)
#: The correlation one period away, and the coherence, above which a place shows ridges.
SHOWS_PERIOD, SHOWS_COHERENCE = 0.25, 0.35
#: The least area of ridges in a fingerprint, and in a light, colourless one with little shading.
LEAST_RIDGE_AREA, LEAST_FAINT_RIDGE_AREA = 4000, 2000
#: Shares of an image's textured part that must show ridges: in any image; in one with little
#: shading; in a light, colourless one; and at half or twice the stated resolution.
RIDGE_SHARE, RIDGE_SHARE_UNSHADED, RIDGE_SHARE_LIGHT, RIDGE_SHARE_RESCALED = 0.35, 0.16, 0.07, 0.5
#: How far the ridges' directions must vary at another resolution, from 0 (stripes) to 1.
LEAST_CURVATURE = 0.15
#: Shading over contrast: below the first an image has little, and above the second it is blurred.
LITTLE_SHADING, FEATURELESS_SHADING = 1.1, 4.0
#: Grey levels: the median above which an image is light, and the spread of its colours below
#: which it is colourless.
LIGHT_GREY, COLOURLESS = 165, 6.0
#: The area of clear ridges that is enough for full quality, and the clarity that is.
FULL_AREA, FULL_CLARITY = 40_000, 0.7
#: Grey levels of contrast: below the first a print is poor, and the second is enough.
LEAST_CONTRAST, FULL_CONTRAST = 6.0, 15.0
#: Below this textured area a print is too small.
SMALL_AREA = 30_000
#: Fine detail over contrast, below which a print is blurred.
BLURRED_DETAIL = 0.37
#: Grey levels: the median below which a poor print is too dark, and above which it is too faint.
DARK_GREY, FAINT_GREY = 120, 195
#: The quality below which advice is given, which is where biofuse calls a sample poor.
ADVICE_BELOW = 35
