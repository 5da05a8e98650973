"""Enrollment's tuned constants. All were chosen."""

#: Seconds between an enrollment's commits, which is about what an interruption loses.
COMMIT_SECONDS = 1.0
#: Samples that an enrollment looks up in one transaction, and names.
LOOKED_UP_TOGETHER, NAMES_LOOKED_UP_TOGETHER = 16, 4096
#: Samples in one commit of `reextract`.
REEXTRACT_COMMIT = 32
#: Files that a dry run shows.
PREVIEW_FILES = 8
#: Calibration samples that are scored on trial before any is stored, and the impostors for each.
TRIAL_SAMPLES, TRIAL_IMPOSTORS = 24, 2
#: In that trial: the share of pairs with the impostor ahead, less that with the mate ahead, above
#: which the matcher's direction is wrong.
WRONG_DIRECTION = 0.2

# Worker processes

#: Samples in a run from which they pay, since each must first start its matchers.
FEWEST_FOR_PROCESSES = 10_000
#: Files of a run that are looked at, and the bytes up to which one is taken for a template.
FILES_SIZED, TEMPLATE_BYTES = 100, 20_000
#: Processes, at most. More would only wait for the one that writes the gallery.
MOST_PROCESSES = 2
#: Tasks that are sent together, and those that are under way. They last through a commit.
TASKS_A_BATCH, TASKS_AHEAD = 128, 8192
#: Seconds after which a process with no task ends.
IDLE_PROCESS_SECONDS = 30

# Checking an enrollment

#: Samples in a run up to which each person is searched for before they are stored. A larger one
#: is searched at its end, in blocks, unless it is strict.
MOST_CHECKED_SINGLY = 5000
#: The chance that a run of many new people suspects even one of them wrongly.
FALSE_SUSPECT_CHANCE = 0.05
#: Samples in a run up to which a refiner gets its whole shortlist, and a print is read again at
#: other resolutions.
CHECKED_IN_FULL = 100
#: People whom one person is suspected of duplicating, at most.
MOST_SUSPECTS = 3
#: People in a run after which the thresholds are fitted, so that the rest are checked by them.
FITTED_AFTER = (64, 256, 1024, 4096)
#: A person's samples of a trait that a new one is compared with, and pairs of their other traits.
OWN_COMPARED, MOST_OWN_PAIRS = 8, 1000
#: The false-match rate at which two of a person's samples of one trait are taken to agree.
OWN_FMR = 0.015
#: Nats added to the threshold for two of one person's fingers, which are more alike than others.
SAME_PERSON_MARGIN = 2.5

# Duplicates

#: Share of pairs that `duplicates` may lose by giving up.
DUPLICATES_MISS_BUDGET = 0.005
#: People whom one core searches for between two reports of progress: where their codes pass over
#: the gallery together, and elsewhere.
BLOCK, BLOCK_WITHOUT_VECTORS = 256, 8
#: People below which every run searches for everyone, since their thresholds still change.
SEARCHED_ANEW_BELOW = 256
#: Candidates refined for each person of a larger run. On MINEX, `duplicates` then finds as many
#: pairs as `identify` does with its whole shortlist, since a pair has two chances.
MOST_REFINED = 16
#: How far under the FPIR a suspect's stranger chance must be for a sheet to mark it unconfirmed.
SURE_SUSPECT_FACTOR = 100
