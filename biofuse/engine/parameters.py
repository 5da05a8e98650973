"""The engine's tuned constants, each with its unit and its source.

Evidence is a log-likelihood ratio, in nats. "Chosen" marks a value that was not fitted to data.
"""

# The default search

#: Share of members that giving up early may lose. Chosen to equal the default FPIR.
MISS_BUDGET = 0.001
#: Seconds a score, and seconds a scan without and with a screen, below which a modality is
#: scanned. Measured: guiding costs 3 µs a score and 2 ms a search, which would add over 10%.
CHEAP_SCORE_SECONDS = 30e-6
CHEAP_SCAN_SECONDS = 20e-3
CHEAP_SCAN_SECONDS_WITH_SCREEN = 2.5e-3
#: People in a round, as a share of those already taken. Chosen: few rounds, little overshoot.
ROUND_GROWTH = 1 / 8
#: Seconds of scoring in the smallest round without a screen. Measured: a round's own
#: bookkeeping takes 0.2 ms.
LEAST_ROUND_SECONDS = 2.5e-3
#: People scored before giving up, over the square root of the gallery's size. Chosen: they cost
#: little beside a screen of the whole gallery.
FEWEST_SCORED_PER_ROOT = 1 / 16
#: Share of a modality's score budget that pivots may take. Chosen.
PIVOT_BUDGET_SHARE = 2 / 3
#: Nats that one low score may count against a person when ordering the search: at most, and when
#: the mates' distribution is unknown. Chosen: about 1% and 5% of mates score like impostors.
LOW_SCORE_LIMIT, LOW_SCORE_LIMIT_UNKNOWN = -4.5, -3.0
#: Share of the evidence below that limit which is ignored. Chosen: the rest keeps the order.
LOW_SCORE_DISCOUNT = 0.9
#: Non-pivots scored between two checks of the decision rule. From §4.4 of the paper.
NBS_INTERVAL = 10

# Fitting

#: Genuine pairs needed to fit F, and to fit G. Chosen.
FEWEST_GENUINE = 5
FEWEST_FOR_GUIDE = 30
#: Genuine pairs that a plugin's starting calibration counts as. Chosen.
STARTING_CALIBRATION_PAIRS = 30
#: Impostor scores in a logistic fit. Chosen: more slow it and do not move the line.
MOST_IMPOSTORS_FITTED = 50_000

# Impostor tails. tests/engine/test_decisions.py checks them on simulated scores.

#: Impostor scores below which a tail is not fitted. Chosen.
FEWEST_IMPOSTORS = 100
#: Highest scores used to place a tail, and to also estimate its slope. From simulation.
TOP_SCORES_FOR_LEVEL, TOP_SCORES_FOR_SLOPE = 30, 100
#: −log FMR beyond which a tail is taken to be exponential. Real tails that curve
#: straighten at about one in a thousand.
EXPONENTIAL_FROM = 7.0
#: Standard errors added to an estimated decay. From simulation.
DECAY_MARGIN = 1.3
#: Share of an observed curvature that is extrapolated, and its cap (0.5 is a normal tail).
#: From simulation.
CURVATURE_SHARE, MOST_CURVATURE = 0.65, 0.25
#: Decay lengths beyond the expected maximum at which an impostor score is taken to be of one
#: person under two names. Chosen: an exponential tail gets there in 1 gallery of 400.
DUPLICATE_MARGIN = 6.0

# Pivots

#: The numbers of pivots that a growing gallery steps through. Chosen: each new pivot is scored
#: against everyone, so steps are few.
PIVOT_COUNTS = (0, 4, 8, 16, 24, 32, 48, 64, 80, 96, 128)
#: Fewest templates for each pivot. Chosen: on 97 MINEX hands, 8 pivots cost half as many scores
#: a search as 32.
TEMPLATES_PER_PIVOT = 12
#: Probes, and impostors for each, that train G for a pivot index. Chosen to bound the time.
PIVOT_TRAINING_PROBES, PIVOT_TRAINING_IMPOSTORS = 1000, 200
#: Added to each variance before whitening, as a share of their mean. Chosen, to damp noise.
WHITENING_RIDGE = 0.2
