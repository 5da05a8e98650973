"""The statistics' tuned constants. All were chosen, and checked by simulated coverage."""

#: Weights drawn in one block of bootstrap replicates, which bounds its memory.
BOOTSTRAP_CELLS = 4_000_000
#: Random streams of a bootstrap. It is fixed, so results do not depend on the number of cores.
BOOTSTRAP_STREAMS = 4
#: The least p-value that is reported.
SMALLEST_P = 1e-12
#: Thresholds taken from each of the genuine and the impostor scores for a DET curve.
CURVE_POINTS = 60
#: People with an error. With fewer, replicates vary too little, and FNMR's own interval is used.
FEWEST_ERRING_FOR_BOOTSTRAP = 10
#: People or attempts beyond which a study is called impossible.
LARGEST_STUDY = 10**9
#: Times the false matches allowed, beyond which the search for the loosest likely threshold stops.
LOOSEST_THRESHOLD = 50
#: People with which a group can be judged, and the most groups that are compared.
FEWEST_IN_GROUP, MOST_GROUPS = 20, 40
