"""The index layer's tuned constants. They were chosen, unless a measurement is named."""

# Choosing an index, and how far it lists

#: Share of members that giving up early may lose. Chosen to equal the default FPIR.
MISS_BUDGET = 0.001
#: Seconds up to which a modality is scanned, although it has vectors or a screen; and although it
#: has pivots. Measured: a screen costs about 1 ms a search, and pivots save far fewer scores.
CHEAP_SCAN_SECONDS, CHEAP_SCAN_SECONDS_WITH_PIVOTS = 1e-3, 20e-3
#: The same where scores come in bulk and there is no screen, as for faces. Measured: reading the
#: templates that the vectors list takes about 15 ms.
CHEAP_SCAN_SECONDS_IN_BULK = 10e-3
#: Templates from which vectors come before a screen. A smaller gallery is screened whole.
VECTORS_FROM = 256
#: Templates that the vectors list for an attempt: at most, and over the root of the gallery's size.
#: Measured on MINEX among a million: of 143 mates that are found, the last is the 350th.
LISTED, LISTED_PER_ROOT = 768, 8
#: Times that number which the radius around a probe's code is meant to hold.
RADIUS_MARGIN = 1.5
#: Miss budgets, and the share of a code's bits that one sample is compared on at each. Measured on
#: MINEX: the strongest 10%, 25% and 37.5% keep 65%, 84% and 90% of a mate's lead.
BITS_BY_MISS_BUDGET = ((0.001, 0.2), (0.375, 0.1))
#: The fewest bits; and the share beyond which the weak bits add more noise than evidence.
FEWEST_BITS, MOST_BITS_SHARE = 160, 0.55
#: Bits of a gallery's codes that a search may read in any case. They take about 0.4 ms.
BITS_ALWAYS_READ = 10**8
#: Templates that they list for a slow matcher with no screen. It scores them all for a stranger.
LISTED_FOR_SLOW_MATCHER = 100
#: Weak vectors list more, so that they leave out at most this many miss budgets of the mates.
UNLISTED_PER_MISS_BUDGET = 50
#: If they would have to list more than this share of a gallery, cheap scores are scanned instead.
MOST_SHARE_READ = 0.02
#: The part of the miss budget that a screen of a whole gallery may spend on those it leaves out.
NEGLIGIBLE_PER_MISS_BUDGET = 0.1
#: How much wider the far tail of impostors' vectors is than their standard deviation says. Measured
#: on MINEX.
VECTOR_TAIL = 1.1

# Building it, and holding it in memory

#: Pivots that a calibration sample is scored against, at least.
CALIBRATION_PIVOTS = 32
#: Enrolled templates that one calibration sample is paired with, at most.
MOST_MATES = 4
#: Templates, and calibration samples, in one transaction. An interruption loses one.
CHUNK, CALIBRATION_CHUNK = 1000, 32
#: Templates whose pivot scores enter a fit, at most.
MOST_FITTED = 25_000
#: Where the default search reads no pivot scores, the templates that get them for the threshold's
#: sake: at least, and as a share of the gallery.
FEWEST_SAMPLED, SAMPLED_SHARE = 2000, 1 / 50
#: Templates below which every write fits the models again; and above that, the share of them that
#: must have been added or removed.
ALWAYS_FITTED_BELOW, REFIT_SHARE = 256, 1 / 8
#: Segments packed in one transaction, which searches wait for.
SEGMENTS_A_COMMIT = 4
#: Loaded templates that a modality keeps, and that a refiner's keeps. SourceAFIS's take 16 kB each,
#: and those of `fingerprint` and `ridges` 50 kB.
MOST_LOADED, MOST_LOADED_REFINED = 2048, 512
#: Templates up to which a modality keeps the sketches that it has read. A sketch takes 1 kB.
MOST_SKETCHES_KEPT = 16_384
#: Templates in an index's reference sample, at most about. It has at least half as many.
REFERENCE_TEMPLATES = 1500
#: Stored segments that are joined into one in memory, at most, since a search pays for each. And
#: the segments that must be left for each core.
MOST_SEGMENTS_JOINED, SEGMENTS_A_CORE = 16, 2
#: Templates that a short run keeps in memory: about what loads while its probe is extracted.
TEMPLATES_KEPT_IN_SHORT_RUN = 130_000
#: Segments for each worker of a cluster, at least; and tries to place one search's segments.
SEGMENTS_A_WORKER, MOST_PLACEMENTS = 8, 4
#: Genuine pairs, and impostor templates for each, that a screen is fitted on, at most.
SCREEN_PAIRS, SCREEN_IMPOSTORS = 500, 1000
#: Stored scores that a process repeats before it trusts a matcher, and the templates that they are
#: chosen from.
DRIFT_SCORES, DRIFT_TEMPLATES = 3, 64
#: How far such a score may move, in standard deviations of the stored ones.
DRIFT_TOLERANCE = 0.1
#: In the search for degenerate templates: those that are followed up, and if scores are cheap.
SUSPECTS, CHEAP_SUSPECTS = 8, 64
#: Templates up to which all pairs are scored if that is cheap, and up to which a degenerate group
#: is scored against everyone; and the latter if scores are cheap.
COMPARED_WHOLE, CHEAP_REACH = 5000, 200_000
#: Impostor scores that a suspect's are compared with, at most.
USUAL_SCORES = 20_000
#: People whom a warning names, at most.
NAMED = 20
#: Standard deviations beyond which a reference code's distance may be a mate's.
IMPOSTOR_DEVIATIONS = 3.0
#: Sketches of a shortlist that are read in one transaction, while another core screens the last.
SKETCHES_A_READ = 128
