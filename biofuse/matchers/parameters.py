"""The matcher layer's tuned constants. All were chosen."""

#: Characters kept of a plugin's error message, which might quote a template.
MESSAGE_LENGTH = 160
#: Seconds a score, where it has been neither stated nor measured.
UNMEASURED_SCORE_SECONDS = 1e-3
#: Seconds a score up to which a matcher counts as cheap. Measured: pivots cost 3 µs a score.
CHEAP_SCORE_SECONDS = 30e-6
#: Samples that a conformance check uses in all and of one trait of a person, and its threads.
CHECK_SAMPLES, CHECK_SAMPLES_EACH, CHECK_THREADS = 24, 3, 4
#: Seconds that a download may wait for the server.
DOWNLOAD_SECONDS = 60
#: After so many extractions in a row that each took under so many seconds, as those of ready
#: templates do, the next is not handed to another thread. Measured: handing over takes 0.2 ms.
QUICK_EXTRACTIONS, QUICK_EXTRACTION_SECONDS = 8, 0.5e-3
#: Samples in one file, and how many files within files a sample may lie.
MOST_PARTS, DEEPEST_PART = 200, 4
#: Bits in the code of a vector that is not whitened. They give a cosine to within about 0.05.
CODE_BITS = 1024
#: Samples that `fit_calibration` scores against each other: with `score_many`, and without.
CALIBRATED_IN_BULK, CALIBRATED_SINGLY = 1000, 240
#: People from which it states the impostors' tail, and the fewest top scores for that.
PEOPLE_FOR_TAIL, TOP_FOR_TAIL = 30, 20
