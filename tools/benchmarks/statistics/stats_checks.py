"""On public scores: our rates against PyEER and scikit-learn, and analytic against bootstrap."""

from __future__ import annotations

import numpy as np

from biofuse import read_scores, stats
from biofuse.scores.files import read_any, read_lists
from biofuse.scores.table import ScoreLists
from biofuse.stats.curves import equal_error
from tools.data.datasets import data_folder

BSSR1 = ("face-C", "face-G", "finger-left", "finger-right")
FILES = (
    *(f"bssr1-set1/{name}.csv" for name in BSSR1),
    "minex-sourceafis/probe-vs-gallery.csv",
    "bob/dev-1.txt",
    "bob/dev-4col.txt",
    "bob/scores-dev.csv",
    "pyeer/exp1_true.txt",
)


def public_scores(name: str) -> stats.Scores:
    path = data_folder() / "scores" / name
    read = read_lists(path, path.with_name("exp1_false.txt")) if "pyeer" in name else read_any(path)
    if isinstance(read, ScoreLists):
        return stats.Scores.anonymous(read.genuine, read.impostor)
    return stats.Scores.by_people(read.values, *read.people()[1:])


def others(scores: stats.Scores) -> dict[str, float]:
    """The other tools' equal error rates, and their largest differences from our rates."""
    from pyeer.eer_stats import calculate_roc, get_eer_values
    from scipy.optimize import brentq
    from sklearn.metrics import roc_curve

    labels = np.arange(len(scores.genuine) + len(scores.impostor)) < len(scores.genuine)
    fpr, tpr, cuts = roc_curve(
        labels, np.r_[scores.genuine, scores.impostor], drop_intermediate=False
    )
    thresholds, fmr, fnmr = calculate_roc(scores.genuine.tolist(), scores.impostor.tolist())
    _, low, high, middle = get_eer_values(fmr, fnmr)
    curves = [(cuts[1:], fpr[1:], 1 - tpr[1:]), (thresholds, fmr, fnmr)]
    gaps = [
        abs(decide(cut).estimate - theirs)
        for curve in curves
        for cut, *rates in np.transpose(curve)[:: 1 + len(curve[0]) // 10]
        for decide, theirs in zip(
            (scores.false_matches, scores.false_non_matches), rates, strict=True
        )
    ]
    return {
        "sklearn": brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), 0, 1),
        "pyeer": middle,
        "pyeer_low": low,
        "pyeer_high": high,
        "rate_gap": max(gaps),
    }


def main() -> None:
    print(
        "| scores | EER | scikit-learn | PyEER | largest gap in FMR or FNMR |\n" + "|---" * 5 + "|"
    )
    for name in FILES:
        scores = public_scores(name)
        theirs = others(scores)
        print(
            f"| {name} | {equal_error(scores)[0]:.3%} | {theirs['sklearn']:.3%} "
            f"| {theirs['pyeer']:.3%} | {theirs['rate_gap']:.0e} |"
        )
    print(
        "\n| matcher | threshold | FMR | Eq. 16 | two-instance | person | binomial "
        "| FNMR | Eq. 14 | subsets |\n" + "|---" * 10 + "|"
    )
    for name in BSSR1:
        table = read_scores(data_folder() / f"scores/bssr1-set1/{name}.csv")
        scores = stats.Scores.by_people(table.values, *table.people()[1:])
        threshold = float(np.quantile(scores.impostor, 0.99))
        cells = []
        for decisions, methods in (
            (scores.false_matches(threshold), ("two-instance", "person", "iid")),
            (scores.false_non_matches(threshold), ("subsets",)),
        ):
            rates = [stats.rate(decisions, method=method) for method in methods]
            cells += [rates[0].estimate, rates[0].se, *(rate.bootstrap_se for rate in rates)]
        print(f"| {name} | {threshold:.3g} | {' | '.join(f'{cell:.4f}' for cell in cells)} |")


if __name__ == "__main__":
    main()
