"""The index layer's tuned constants. All were chosen."""

#: Pivots of a matcher that has a screen. They serve only the threshold and the paper's methods.
MOST_PIVOTS_WITH_SCREEN = 16
#: Impostor scores wanted for a threshold: from any matcher, and from one that scores in bulk.
IMPOSTORS, IMPOSTORS_IN_BULK = 5_000, 50_000
#: Templates up to which a small gallery is scored against all of itself.
ALL_PAIRS_UP_TO = 16
#: Pivots that a calibration sample is scored against, at least.
CALIBRATION_PIVOTS = 32
#: Enrolled templates that one calibration sample is paired with, at most.
MOST_MATES = 4
#: Templates, and calibration samples, in one transaction. An interruption loses one.
CHUNK, CALIBRATION_CHUNK = 1000, 32
#: Templates whose pivot scores enter a fit, at most.
MOST_TEMPLATES_FITTED = 25_000
#: Genuine pairs, and impostor templates for each, that a screen is fitted on, at most.
SCREEN_PAIRS, SCREEN_IMPOSTORS = 500, 1000
