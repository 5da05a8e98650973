"""The engine's tuned constants, each with its unit and its source.

Evidence is a log-likelihood ratio, in nats. "Chosen" marks a value that was not fitted to data.
"""

# The default search

#: Share of members that giving up early may lose. Chosen to equal the default FPIR.
MISS_BUDGET = 0.001
#: Seconds a score, and seconds a scan without and with a screen, below which a modality is
#: scanned. Measured: guiding costs 3 µs a score and 2 ms a search, which would add over 10%.
CHEAP_SCORE_SECONDS = 30e-6
CHEAP_SCAN_SECONDS = 20e-3
CHEAP_SCAN_SECONDS_WITH_SCREEN = 2.5e-3
#: People in a round, as a share of those already taken. Chosen: few rounds, little overshoot.
ROUND_GROWTH = 1 / 8
#: Seconds of scoring in the smallest round without a screen. Measured: a round's own
#: bookkeeping takes 0.2 ms.
LEAST_ROUND_SECONDS = 2.5e-3
#: People in each round after the first, at least, in a gallery too large to list. Chosen.
LEAST_ROUND_AFTER_SCREEN = 4
#: People scored before giving up, over the square root of the gallery's size, and at most.
#: Chosen: they cost little beside a screen of the whole gallery.
FEWEST_SCORED_PER_ROOT, FEWEST_SCORED_AT_MOST = 1 / 16, 12
#: Screen values that stand for the people whom a search does not list. Chosen.
UNLISTED_SAMPLE = 1024
#: Share of a modality's score budget that pivots may take. Chosen.
PIVOT_BUDGET_SHARE = 2 / 3
#: Nats that one low score may count against a person when ordering the search: at most, and when
#: the mates' distribution is unknown. Chosen: about 1% and 5% of mates score like impostors.
LOW_SCORE_LIMIT, LOW_SCORE_LIMIT_UNKNOWN = -4.5, -3.0
#: Share of the evidence below that limit which is ignored. Chosen: the rest keeps the order.
LOW_SCORE_DISCOUNT = 0.9
#: Non-pivots scored between two checks of the decision rule. From §4.4 of the paper.
NBS_INTERVAL = 10

# Fitting

#: Genuine pairs needed to fit F, and to fit G. Chosen.
FEWEST_GENUINE = 5
FEWEST_FOR_GUIDE = 30
#: Genuine pairs that a plugin's starting calibration counts as. Chosen.
STARTING_CALIBRATION_PAIRS = 30
#: Impostor scores in a logistic fit. Chosen: more slow it and do not move the line.
MOST_IMPOSTORS_FITTED = 50_000

# Impostor tails. tests/engine/test_decisions.py checks them on simulated scores.

#: Impostor scores below which a tail is not fitted. Chosen.
FEWEST_IMPOSTORS = 100
#: Nats: the least decay assumed of so few scores when they contradict their calibration. Chosen.
LEAST_SMALL_DECAY = 0.5
#: Highest scores used to place a tail, and to also estimate its slope. From simulation.
TOP_SCORES_FOR_LEVEL, TOP_SCORES_FOR_SLOPE = 30, 100
#: −log FMR beyond which a tail is taken to be exponential. Real tails that curve
#: straighten at about one in a thousand.
EXPONENTIAL_FROM = 7.0
#: Standard errors added to an estimated decay. From simulation.
DECAY_MARGIN = 1.3
#: Share of an observed curvature that is extrapolated, and its cap (0.5 is a normal tail).
#: From simulation.
CURVATURE_SHARE, MOST_CURVATURE = 0.65, 0.25
#: Shares of the impostor scores, from the top, at which the two bands that give a heavy tail's
#: shape end; the rank at which the first ends, at least; and the ranks skipped. From simulation.
GROWTH_BANDS, TOP_SCORES_FOR_GROWTH, GROWTH_SKIPPED = (0.012, 0.17), 60, 4
#: What is added to that shape, and its cap. From simulated normal, exponential, log-normal, Pareto
#: and Student tails.
GROWTH_MARGIN, MOST_GROWTH = 0.09, 0.35
#: Impostor scores below which that shape is too noisy to add a margin to. From simulation.
FEWEST_FOR_GROWTH = 600
#: Decay lengths beyond the expected maximum at which an impostor score is taken to be of one
#: person under two names. Chosen: an exponential tail gets there in 1 gallery of 400.
DUPLICATE_MARGIN = 6.0

# Degenerate templates. `python -m tools.benchmarks.degenerate` measures these rules.

#: Other people whom a degenerate template scores high against, at least. Chosen: so that one person
#: under two or three names is only a duplicate.
FEWEST_NEIGHBOURS = 3
#: Nats added to what chance allows, and the least that a hub's scores must have. Chosen on LFW and
#: MINEX, so that hardly any honest gallery has one.
DEGENERATE_MARGIN, LEAST_HUB_EVIDENCE = 0.5, 2.0
#: Nats by which a score's −log FMR among the other people must exceed its ratio. Chosen: that is
#: about the difference for `face` and `sourceafis`.
RARITY_MARGIN = 3.0
#: Scores among the other people that give that FMR, at least. Chosen.
FEWEST_USUAL = 10
#: Neighbours tried for a clique, and the size beyond which no less is asked of one. Chosen.
CLIQUE_CANDIDATES, CLIQUE_COUNTED = 12, 8
#: A clique's weak pairs need this share of its strong ones' evidence, less so many nats. Chosen.
WEAK_PAIR_SHARE, WEAK_PAIR_ALLOWANCE = 0.25, 3.0
#: The chance that any sound template is added to a group that has been found. Chosen.
JOINING_CHANCE = 0.1
#: Other people's pairs that may score as high, as duplicates, before they count against it. Chosen.
FEW_DUPLICATES = 4
#: Cliques that a gallery may have; with more, only a group so many times their median size counts.
#: Chosen on synthetic prints that share parts.
MOST_CLIQUES, OUTSTANDING_SIZE = 3, 3
#: Templates that stand for a larger group, and times that the suspects are drawn up. Chosen.
GROUP_SAMPLE, DEGENERATE_ROUNDS = 8, 4

# Pivots

#: The numbers of pivots that a growing gallery steps through. Chosen: each new pivot is scored
#: against everyone, so steps are few.
PIVOT_COUNTS = (0, 4, 8, 16, 24, 32, 48, 64, 80, 96, 128)
#: Fewest templates for each pivot. Chosen: on 97 MINEX hands, 8 pivots cost half as many scores
#: a search as 32.
TEMPLATES_PER_PIVOT = 12
#: Probes, and impostors for each, that train G for a pivot index. Chosen to bound the time.
PIVOT_TRAINING_PROBES, PIVOT_TRAINING_IMPOSTORS = 1000, 200
#: Added to each variance before whitening, as a share of their mean. Chosen, to damp noise.
WHITENING_RIDGE = 0.2

# The decision

#: Quality, from 0 to 100, below which a sample is poor. On MINEX, most misses are below it.
POOR_QUALITY = 35
#: For each quality of a pair, the nats that a low score counts against a person: the log of the
#: share of mates who score like impostors. Rounded from MINEX and LFW (`tools.benchmarks.quality`).
LOW_SCORE_QUALITIES = (0, 20, 40, 60, 80)
LOW_SCORE_EVIDENCE = (-0.25, -0.75, -2.0, -3.25, -4.0)
#: The quality assumed of an enrolled sample for which none is stored. Chosen.
UNRECORDED_QUALITY = 60
#: Nats that a low score counts toward a conflict, if its matcher measures no quality. Chosen.
UNKNOWN_QUALITY_EVIDENCE = -1.5
#: The false-match rate up to which a trait supports a person. Chosen.
SUPPORT_FMR = 0.01
#: Nats against the winner at which there is a conflict. Chosen: one honest attempt in 600 has a
#: trait, or a rival's chance, this unlikely.
CONFLICT_EVIDENCE = -6.4
#: Nats against the winner at which a required trait is a conflict, and not merely unmet. Chosen.
REQUIRED_CONFLICT = -2.5
#: The stranger chance above which another person, named by one trait, is no rival. Chosen.
RIVAL_CHANCE = 0.2
#: Times the FPIR up to which a stranger chance is "uncertain". Chosen.
UNCERTAIN_FACTOR = 10
#: Leading hypotheses whose evidence is worked out in full. Chosen.
ASSESSED = 4

# Several matchers of one trait

#: A second matcher's or a refiner's part of the FPIR, where the best matcher's alone is 1.
#: Chosen: a useless one then raises the threshold by only 0.3 nats.
SECOND_TEST_WEIGHT = 1 / 3
#: The same for a joint model whose matchers all have this many genuine pairs. Chosen.
LABELLED_JOINT_WEIGHT, LABELLED_JOINT_PAIRS = 1.0, 30
#: Added to the diagonal of the matchers' covariance, as a share of it. Chosen, for near twins.
JOINT_RIDGE = 0.05
#: Share of a refiner's joint evidence that comes from the refined matcher, unless stated. Chosen:
#: a mean of calibrated ratios is calibrated at least, however they correlate.
REFINER_BASE_WEIGHT = 0.5
#: A shortlist's size over the square root of the gallery's. On MINEX it holds 93% of mates.
SHORTLIST_PER_ROOT = 4
#: Candidates in the first round of refining, and in any round at most. Chosen.
FIRST_REFINED, MOST_REFINED = 4, 64
#: Nats by which a refined candidate must beat a search's typical best impostor to be worth more
#: scores in a search for duplicates. At an FPIR of 0.001, a match needs 7. Chosen.
PROMISING = 2.0
#: Share of a limited score budget that is kept for refiners. Chosen.
REFINING_BUDGET_SHARE = 1 / 3
#: Shortlisted impostors, and the highest scores among them, that fit a refiner's tail. Chosen.
REFERENCE_PROBES, REFERENCE_SHORTLIST, REFERENCE_TOP = 48, 8, 24
#: Templates below which a gallery gives no such impostors. Chosen.
FEWEST_FOR_REFERENCE = 16
#: −log FMR added to a plugin's stated tail when there are none. Chosen.
UNCHECKED_MARGIN = 1.5
#: Share of those probes that may have a duplicate before all their scores are distrusted. Chosen.
MOST_DUPLICATED_SHARE = 0.25
#: The false-match rate at which a plugin states its `impostor_level`. Part of the contract.
STATED_FMR = 1e-4
#: Impostor scores wanted for a threshold: from any matcher, and from one that scores in bulk.
#: Chosen, against the time to enroll.
IMPOSTORS, IMPOSTORS_IN_BULK = 5_000, 50_000
#: Templates up to which a small gallery is scored against all of itself. Chosen.
ALL_PAIRS_UP_TO = 16
#: Pivots of a matcher that has a screen. Chosen: they serve only the threshold and the paper's
#: methods.
MOST_PIVOTS_WITH_SCREEN = 16
#: Tails of sums that are kept, at 3 kB each. Chosen.
MOST_CACHED_TAILS = 2000
