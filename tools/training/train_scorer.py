"""Fit the scorer's weights on MINEX's odd-numbered people, and show each measure's gain.

Even-numbered people and the other sensors are never trained on. Crops of the prints stand in for
small sensors, whose impostors overlap so little that they can agree by chance. Warped copies
stand in for live scans, on which the skin stretches more than on ink cards.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from biofuse import Sample, SampleError, workers
from biofuse.arrays import Bools, Floats, Pixels
from biofuse.models.calibration import fit_guide
from biofuse_fingerprint import parameters
from biofuse_fingerprint.learned import Fingerprint
from biofuse_fingerprint.matching import scorer
from biofuse_fingerprint.matching.evidence import AGREEMENT, MEASURES, PAIRED, RIDGES, PreparedPrint
from biofuse_fingerprint.matching.scorer import RidgeTemplate
from biofuse_fingerprint.matching.screen import MinutiaScreen
from tools.data import prints as extracting
from tools.data.datasets import data_folder

Extract = Callable[[Sample], RidgeTemplate]
#: By matcher, the measures that need no image, and those that do. More gave no gain.
USED = {"fingerprint": ((PAIRED[1], *AGREEMENT), RIDGES[1:2]), "ridges": (PAIRED, RIDGES)}
#: By a crop's side, the impostors for each probe. The screen ranks those of small crops poorly.
SHORTLISTS = {None: 30, 160: 100, 224: 30, 104: 400}
SMALLNESS = MEASURES.index("smallness of the overlap")
#: Pixels: the standard deviation of a warp's displacements.
STRETCH = 7.0
#: The highest impostor scores that place the tail.
TOP = 60
#: Taken off every score, since a search refines more candidates than these shortlists hold, and
#: other people may be more alike. It is what `tools.benchmarks.fpir` showed to be needed on MINEX.
MARGIN = 0.9


@dataclass(frozen=True)
class Pairs:
    """Each probe's mate and its shortlisted impostors."""

    #: By pair, alignment and measure.
    measures: Floats
    genuine: Bools
    #: Impostor pairs that the shortlists were chosen from.
    compared: int
    #: The screen's value of each pair; and its values of impostors, shortlisted or not.
    screened: Floats
    others_screened: Floats

    def scores(self, line: Floats, used: list[int]) -> Floats:
        return (self.measures[:, :, used] @ line[1:]).max(axis=1) + line[0]


def stretched(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Under a smooth random displacement."""
    size = grey.shape[::-1]
    fields = rng.normal(0, STRETCH, (2, 4, 3)).astype(np.float32)
    down, across = np.indices(grey.shape, np.float32) + np.array(
        [cv2.resize(field, size, interpolation=cv2.INTER_CUBIC) for field in fields]
    )
    return np.asarray(cv2.remap(grey, across, down, cv2.INTER_LINEAR, borderValue=[255]), np.uint8)


def extract(matcher: Extract, path: Path, side: int | None, warp: bool) -> RidgeTemplate | None:
    grey = Sample.read(path).grey()
    rng = np.random.default_rng(list(f"{path.parent.name}{path.name}{side}".encode()))
    if warp:
        grey = stretched(grey, rng)
    if side:
        top, left = np.maximum((np.array(grey.shape) - side) // 2 + rng.integers(-30, 30, 2), 0)
        grey = np.ascontiguousarray(grey[top : top + side, left : left + side])
    file = io.BytesIO()
    Image.fromarray(grey).save(file, "BMP")
    try:
        template = matcher(Sample(file.getvalue()))
    except SampleError:
        return None
    return template if template.print.ridges else None


def measure(matcher: Extract, parity: int, side: int | None, *, warp: bool = False) -> Pairs:
    """Every print of these people is a probe against the other card, with both cropped alike."""
    root = data_folder() / "fingerprints/minex"
    paths = [path for path in sorted(root.glob("*/*.png")) if int(path.stem[:3]) % 2 == parity]
    made = workers.POOL.map(lambda path: extract(matcher, path, side, warp), paths)
    prints = {path: one for path, one in zip(paths, made, strict=True) if one}
    screen, files = MinutiaScreen(), list(prints)
    packed = screen.pack([screen.sketch(template) for template in prints.values()])

    unmated: dict[Path, list[float]] = {}

    def search(probe: Path) -> list[tuple[list[tuple[float, ...]], bool, float]]:
        template = prints[probe]
        values = dict(zip(files, screen.values(template, packed).tolist(), strict=True))
        others = sorted((f for f in files if f != probe), key=lambda f: -values[f])
        unmated[probe] = [values[f] for f in files[::10] if f.stem != probe.stem]
        chosen = [f for n, f in enumerate(others) if n < SHORTLISTS[side] or f.stem == probe.stem]
        prepared = PreparedPrint(template.print)
        return [
            (prepared.measures(prints[f].print), f.stem == probe.stem, values[f]) for f in chosen
        ]

    pairs = [pair for found in workers.POOL.map(search, files) for pair in found if pair[0]]
    most = parameters.ALIGNMENTS
    return Pairs(
        np.array([(measures * most)[:most] for measures, _, _ in pairs]),
        np.array([genuine for _, genuine, _ in pairs]),
        len(files) * (len(files) - 2),
        np.array([value for _, _, value in pairs]),
        np.concatenate([unmated[file] for file in files]),
    )


def fit(training: list[Pairs], used: list[int]) -> Floats:
    """A logistic fit on each pair's best alignment, scaled so that a score is −ln FMR.

    The scale holds for the set of prints, whole or cropped, whose impostors score highest.
    """
    measures = np.concatenate([pairs.measures[:, :, used] for pairs in training])
    genuine = np.concatenate([pairs.genuine for pairs in training])
    spread, best = measures[:, 0].std(axis=0), measures[:, 0]
    for _ in range(3):
        weights = LogisticRegression(max_iter=2000).fit(best / spread, genuine).coef_[0] / spread
        best = measures[np.arange(len(measures)), (measures @ weights).argmax(axis=1)]
    tried = [weights]
    if SMALLNESS in used:
        # A small probe must not pass more easily than the gallery's own impostors show.
        step = (np.array(used) == SMALLNESS) / spread
        tried = [weights + change * step for change in np.linspace(-3, 0, 16)]
    levels, line = min(
        (_scaled(training, one, used) for one in tried), key=lambda own: np.ptp(own[0])
    )
    return np.r_[levels.min() - MARGIN, line]


def _scaled(training: list[Pairs], weights: Floats, used: list[int]) -> tuple[Floats, Floats]:
    """The intercept that each set's impostors ask for, and the weights in nats."""
    tops = [
        np.sort(p.scores(np.r_[0, weights], used)[~p.genuine])[::-1][: TOP + 1] for p in training
    ]
    decay = float(np.mean([top[:-1].mean() - top[-1] for top in tops]))
    decay *= 1 + (TOP * len(tops)) ** -0.5
    counts = np.array([pairs.compared for pairs in training])
    return np.log(counts / TOP) - np.array(tops)[:, -1] / decay, weights / decay


def report_calibration(whole: Pairs, line: Floats, used: list[int]) -> None:
    """What the matcher and its screen state."""
    scores = whole.scores(line, used)
    mates, guide = scores[whole.genuine], whole.screened[whole.genuine]
    level = np.sort(scores[~whole.genuine])[-whole.compared // 100]
    print(f"\nMates: {mates.mean():.1f} ± {mates.std():.1f}; {np.mean(mates < level):.3f} missed")
    print(fit_guide(guide, whole.others_screened, mates))


@click.command(help=__doc__)
@click.option("--write", is_flag=True, help="Replace the plugin's weights. Raise its version too.")
@click.argument("matcher", type=click.Choice(["fingerprint", "ridges"]))
def main(matcher: str, write: bool) -> None:
    own = Fingerprint().extract if matcher == "fingerprint" else extracting.refined
    training = [measure(own, 1, side) for side in SHORTLISTS]
    training.append(measure(own, 1, None, warp=True))
    held_out = {"whole": measure(own, 0, None), "160 px crops": measure(own, 0, 160)}
    print(
        "| evidence, each added to the last | mates above FMR 1e-4 | above every impostor |"
        "\n|---|---|---|"
    )
    whole, (few, more) = held_out["whole"], USED[matcher]
    columns = [MEASURES.index(name) for name in few + more]
    for count, name in enumerate(few + more, 1):
        scores = whole.scores(fit(training, columns[:count]), columns[:count])
        impostors = np.sort(scores[~whole.genuine])[::-1]
        levels = (impostors[int(1e-4 * whole.compared)], impostors[0])
        shares = " | ".join(f"{np.mean(scores[whole.genuine] > level):.1%}" for level in levels)
        print(f"| {name} | {shares} |")
    lines = {}
    print(
        "\n| weights | held-out prints | impostors past FMR 1e-3 / 1e-4 / 1e-5 | expected |"
        "\n|---|---|---|---|"
    )
    for title, names in (("minutiae only", few), ("with ridges", few + more)):
        used = columns[: len(names)]
        line = fit(training, used)
        lines[title] = dict(zip(("intercept", *names), line.round(4).tolist(), strict=True))
        for kind, pairs in held_out.items():
            rates, scores = (1e-3, 1e-4, 1e-5), pairs.scores(line, used)[~pairs.genuine]
            seen = " / ".join(str((scores > -np.log(rate)).sum()) for rate in rates)
            expected = " / ".join(f"{rate * pairs.compared:.0f}" for rate in rates)
            print(f"| {title} | {kind} | {seen} | {expected} |")
    report_calibration(training[0], line, used)
    if write:
        path = Path(str(scorer.WEIGHTS_FILE))
        path.write_text(
            json.dumps(json.loads(path.read_text()) | {matcher: lines}, indent=2) + "\n"
        )


if __name__ == "__main__":
    main()
