"""The gallery layer's tuned constants. All were chosen."""

#: Share of strangers who may be accepted.
DEFAULT_FPIR = 0.001
#: Share of members that one search of `duplicates` may lose. A pair is searched from both sides,
#: so it is lost only if both searches give up.
DUPLICATES_MISS_BUDGET = 0.02
#: Probes that share one pass of a screen over the gallery.
PROBES_A_PASS = 16
#: Best-screened templates of each modality that a search of a large gallery lists at first, and the
#: factor by which that grows when they are not enough.
LISTED, LISTED_GROWTH = 1024, 16
#: Times that number of templates that a gallery must have; a smaller one is listed whole.
UNLISTED_AT_LEAST = 4
#: Templates listed when one modality's screen already shows a likely mate.
LISTED_TENTATIVELY = 16
#: Candidates refined before a screen's thorough pass is paid for: the first two rounds.
REFINED_AFTER_QUICK_PASS = 16
#: Seconds between an enrollment's commits, which is about what an interruption loses.
COMMIT_SECONDS = 1.0
#: Samples that an enrollment looks up in one transaction.
LOOKED_UP_TOGETHER = 16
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
