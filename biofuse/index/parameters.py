"""The index layer's tuned constants. All were chosen."""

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
#: Sketches in a screen's reference sample, at most about. It has at least half as many.
REFERENCE_SKETCHES = 1500
#: Segments that a core screens before it picks out their best, at most.
SEGMENTS_A_GROUP = 8
#: Segments that a short run keeps in memory: about what loads while its probe is extracted.
SEGMENTS_KEPT_IN_SHORT_RUN = 64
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
#: Templates from which their vectors are searched. In a smaller gallery, everyone is listed.
VECTORS_FROM = 256
#: Standard deviations beyond which a reference code's distance may be a mate's.
IMPOSTOR_DEVIATIONS = 3.0
#: Sketches of a shortlist that are read in one transaction.
SKETCHES_A_READ = 256
