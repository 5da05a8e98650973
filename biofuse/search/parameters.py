"""The search's tuned constants. All were chosen."""

#: Share of strangers who may be accepted.
DEFAULT_FPIR = 0.001
#: Probes that share one pass of a screen over the gallery.
PROBES_A_PASS = 16
#: Best-screened templates of each modality that a search of a large gallery lists at first, and the
#: factor by which that grows when they are not enough.
LISTED, LISTED_GROWTH = 1024, 16
#: Times that number of templates that a gallery must have; a smaller one is listed whole.
UNLISTED_AT_LEAST = 4
#: Templates listed when one modality's screen already shows a likely mate.
LISTED_TENTATIVELY = 16
#: Templates that the vectors give a search, over all its cells, and the most people that it lists.
NEAREST = 4096
#: Seconds to read one listed template or sketch, and to screen it. Measured among a million.
READ_SECONDS = 10e-6
#: The odds that a sample is of one other trait, against the trait that it names.
OTHER_TRAIT_ODDS = 0.05
#: The share of samples whose vector says nothing of their mate. Measured on MINEX.
POOR_VECTOR_SHARE = 0.03
#: The chance of being the mate from which someone is tried before the rest are listed.
LIKELY_BY_VECTORS = 0.1
#: The share of that person's chance from which others are tried with them.
RIVAL_SHARE = 1e-6
#: The log-likelihood ratio of a template that the vectors have not listed.
UNLISTED_EVIDENCE = -5.0
#: Candidates refined before a screen's thorough pass is paid for: the first two rounds.
REFINED_AFTER_QUICK_PASS = 16
#: Templates in a gallery up to which `identify` also reads a print as its mirror image.
MOST_SEARCHED_MIRRORED = 20_000
#: Share of mirrored members whose hint that reading may lose by giving up.
MIRRORED_MISS_BUDGET = 0.1
#: A shortlist's size over the square root of the gallery's. On MINEX it holds 93% of mates.
SHORTLIST_PER_ROOT = 4
#: Candidates in the first round of refining, and in any round at most.
FIRST_REFINED, MOST_REFINED = 4, 64
#: Nats by which a refined candidate must beat a search's typical best impostor to be worth more
#: scores in a search for duplicates. At an FPIR of 0.001, a match needs 7.
PROMISING = 2.0
#: Share of a limited score budget that is kept for refiners.
REFINING_BUDGET_SHARE = 1 / 3
#: Leading hypotheses that get a row in the table; and those that may match too, at most.
ASSESSED, MOST_ALSO = 4, 64
#: The share of a template's evidence for itself at which another is a copy of the same capture.
COPY_SHARE = 0.95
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
