"""The gallery layer's tuned constants. All were chosen."""

#: Share of strangers who may be accepted.
DEFAULT_FPIR = 0.001
#: Share of members that one search of `duplicates` may lose. A pair is searched from both sides,
#: so it is lost only if both searches give up.
DUPLICATES_MISS_BUDGET = 0.02
#: People in one task of `duplicates`, at least, and tasks in all, at most. A cluster's worker
#: opens the gallery anew for each task.
PEOPLE_A_TASK, MOST_TASKS = 100, 200
#: Seconds between an enrollment's commits, which is about what an interruption loses.
COMMIT_SECONDS = 1.0
#: Samples in one commit of `reextract`.
REEXTRACT_COMMIT = 32
#: Files that a dry run shows.
PREVIEW_FILES = 8
#: Searches of one attempt, when templates are removed from the gallery during each.
MOST_SEARCHES = 3
#: Candidates refined for each person by `duplicates`.
DUPLICATES_REFINED = 4
#: Poor samples that one exchange may replace, and the share of its FPIR that is kept for that.
MOST_RETRIES, RETRY_SHARE = 3, 0.2
#: Calibration samples that are scored on trial before any is stored, and the impostors for each.
TRIAL_SAMPLES, TRIAL_IMPOSTORS = 24, 2
#: In that trial: the share of pairs with the impostor ahead, less that with the mate ahead, above
#: which the matcher's direction is wrong.
WRONG_DIRECTION = 0.2
