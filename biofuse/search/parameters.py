"""The search's tuned constants. They were chosen, unless a measurement is named."""

#: Share of strangers who may be accepted.
DEFAULT_FPIR = 0.001

#: Candidates that an answer lists by default. If it is to list more, so many people are scored.
USUAL_TOP, DEPTH = 3, 10_000

# The cascade

#: People who are screened in the first round, and the factor by which each round grows.
FIRST_ROUND, ROUND_GROWTH = 8, 8
#: People who are screened in a round, for each one who may be scored in it.
SCREENED_PER_SCORED = 4
#: The odds that a sample is of one other trait, against the trait that it names.
OTHER_TRAIT_ODDS = 0.05
#: The share of the bits that `duplicates` then reads. It lists the square of that share.
OTHER_TRAIT_EFFORT = 0.5
#: Templates in one sample's list, up to which it holds the lists of a block of people at once.
MOST_LISTED_IN_BLOCKS = 4096
#: A sample is compared with those of a person's traits that are at least this likely, against
#: their likeliest one.
LIKELY_TRAIT = 0.1
#: The share of samples that say nothing of their mate. Measured on MINEX's vectors.
POOR_SHARE = 0.03
#: Leading candidates of a round who get a row in the table; and others who may match too, at most.
LEADING, MOST_ALSO = 3, 64
#: Nats that one sample's low score takes from a candidate's evidence, at most.
LOW_SCORE_LIMIT = -4.5

# Refiners

#: A shortlist's size over the square root of the gallery's. On MINEX it holds 93% of mates.
SHORTLIST_PER_ROOT = 4
#: Candidates in the first round of refining, the factor by which rounds grow, and their most.
FIRST_REFINED, REFINED_GROWTH, MOST_REFINED = 4, 3, 64
#: Share of a limited score budget that is kept for refiners.
REFINING_BUDGET_SHARE = 1 / 3

# Witnesses and refusals

#: The false-match rate up to which a sample supports a person; and where searching for it alone
#: would take a scan by a slow matcher. Chosen: another member's sample that supports by chance is
#: not searched for, and that must stay under 1%.
SUPPORT_FMR, SUPPORT_FMR_IF_SLOW = 0.002, 0.006
#: The share of honest attempts that one kind's witnesses may refuse.
VETO_CHANCE = 0.01
#: The stranger chance up to which a sample that does not support the leader names someone else.
#: Chosen: one in thirty honest samples does not support.
NAMING_CHANCE = 0.01
#: The stranger chance up to which a second record counts, however loose the FPIR. It is the
#: share of honest attempts that this may refuse.
SECOND_RECORD_CHANCE = 0.001
#: The stranger chance below which another person, whom a sample alone points to, adds to what that
#: sample says against the leader. Chosen.
RIVAL_CHANCE = 0.2
#: Times the FPIR up to which a stranger chance is "uncertain". Chosen.
UNCERTAIN_FACTOR = 10
#: The share of a template's evidence for itself at which another is a copy of the same capture.
COPY_SHARE = 0.95
#: Share of members who may lose the hint that their print is mirrored.
MIRRORED_MISS_BUDGET = 0.2
#: Searches of one attempt, when the people in its answer change during each.
MOST_SEARCHES = 3
#: Poor samples that one exchange may replace, and the share of its FPIR that is kept for that.
MOST_RETRIES, RETRY_SHARE = 3, 0.2

# Comparing

#: Samples of each side of a comparison, and the most alike pairs that refiners are asked about.
MOST_COMPARED, COMPARED_IN_FULL = 32, 16
#: Pixels along the longer side of a preview; and the least and most for a picture.
PREVIEW_SIDE, PICTURE_SIDES = 320, (336, 900)
#: The log-likelihood ratios among which `compare` looks for its threshold: from, to, and the step.
THRESHOLD_RATIOS = (-50.0, 100.0, 0.001)
#: Pixels along the side of each picture of a sheet, its columns, and its most pictures.
SHEET_SIDE, SHEET_COLUMNS, MOST_ON_SHEET = 200, 7, 600
#: Standard deviations below its mates' stated mean at which `find` no longer refines a score.
REFINED_WITHIN = 3.0
