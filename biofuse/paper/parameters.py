"""The tuned constants of the paper's methods. "Chosen" marks one that was not fitted to data."""

#: Non-pivots scored between two checks of the decision rule. From §4.4 of the paper.
NBS_INTERVAL = 10
#: Probes, and impostors for each, that train G for a pivot index. Chosen to bound the time.
PIVOT_TRAINING_PROBES, PIVOT_TRAINING_IMPOSTORS = 1000, 200
#: Added to each variance before whitening, as a share of their mean. Chosen, to damp noise.
WHITENING_RIDGE = 0.2
#: Share of a modality's score budget that pivots may take. Chosen.
PIVOT_BUDGET_SHARE = 2 / 3

# The adaptive search

#: People in a round, as a share of those already taken. Chosen: few rounds, little overshoot.
ROUND_GROWTH = 1 / 8
#: Seconds of scoring in the smallest round, and its most people. Measured: a round's own
#: bookkeeping takes 0.2 ms.
LEAST_ROUND_SECONDS, MOST_IN_LEAST_ROUND = 2.5e-3, 80
#: Nats that one low score may count against a person when ordering the search: at most, and when
#: the mates' distribution is unknown. Chosen: about 1% and 5% of mates score like impostors.
LOW_SCORE_LIMIT, LOW_SCORE_LIMIT_UNKNOWN = -4.5, -3.0
#: Share of the evidence below that limit which is ignored. Chosen: the rest keeps the order.
LOW_SCORE_DISCOUNT = 0.9
