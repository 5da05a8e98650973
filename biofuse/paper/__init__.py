"""The methods of Murakami, Takahashi and Matsuura, over scores alone.

Equation and section numbers are those of "A General Framework and Algorithms for Score Level
Indexing and Fusion in Biometric Identification". Scores are similarities, and NaN is missing.

| In the paper | Here |
|---|---|
| §3.3, Eqs. 3 and 4: pseudo-scores | `pseudo` |
| §3.3 and §4.1, steps 1 and 2: the pivot index | `pivots` |
| §4.2, Eqs. 5 to 15: Naive Bayes Search | `nbs` |
| §4.3.2, Eqs. 18 and 19: Naive Bayes Fusion | `nbf` |
| §4.4: deciding during the search | `rules` |

`adaptive` is ours. It is NBS that may give up, and the default for a matcher with only `score`.
"""
