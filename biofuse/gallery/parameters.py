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
