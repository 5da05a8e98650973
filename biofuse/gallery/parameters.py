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
#: Templates in a gallery up to which a no-match is searched for again, mirrored.
MOST_SEARCHED_MIRRORED = 20_000
#: Share of mirrored members whose hint that search may lose by giving up.
MIRRORED_MISS_BUDGET = 0.1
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

# Checking an enrollment

#: Samples in a run up to which it is checked unless the user says otherwise.
MOST_CHECKED = 5000
#: The chance that a run of many new people suspects even one of them wrongly.
FALSE_SUSPECT_CHANCE = 0.05
#: Samples in a run up to which a refiner gets its whole shortlist; and its candidates above that.
CHECKED_IN_FULL, CHECK_REFINED = 100, 8
#: People whom one person is suspected of duplicating, at most.
MOST_SUSPECTS = 3
#: People in a run after which the thresholds are fitted, so that the rest are checked by them.
FITTED_AFTER = (64, 256, 1024, 4096)
#: Duplicates that the run may have stored by then, for that fit to be made.
MOST_DUPLICATES_FITTED = 2
#: A person's samples of a trait that a new one is compared with, and pairs of their other traits.
OWN_COMPARED, MOST_OWN_PAIRS = 8, 1000
#: Nats of evidence at which two samples of one trait match. About 1% of impostors reach it.
OWN_EVIDENCE = 1.0
#: Nats added to the threshold for two of one person's fingers, which are more alike than others.
SAME_PERSON_MARGIN = 2.5

# Comparing

#: Samples of each side of a comparison, and the most alike pairs that refiners are asked about.
MOST_COMPARED, COMPARED_IN_FULL = 32, 16
#: Pixels along the longer side of a preview; and the least and most for a picture.
PREVIEW_SIDE, PICTURE_SIDES = 320, (336, 900)

# Records

#: Fields of a person, and characters in a field's name and in its value.
MOST_FIELDS, LONGEST_FIELD_NAME, LONGEST_FIELD = 100, 100, 2000
#: Audit entries, and people to export, that are read in one transaction.
READ_TOGETHER, EXPORTED_TOGETHER = 2000, 100
