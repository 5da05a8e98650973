"""The index layer's tuned constants. All were chosen."""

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
#: Stored scores that a process repeats before it trusts a matcher, and the templates that they are
#: chosen from.
DRIFT_SCORES, DRIFT_TEMPLATES = 3, 64
#: How far such a score may move, in standard deviations of the stored ones.
DRIFT_TOLERANCE = 0.1
