"""`evaluate` reports what `identify` does, for each kind of plugin."""

import numpy as np
import pytest

import biofuse
from biofuse import Options
from biofuse.evaluation.protocol import Protocol
from tests import toys

pytestmark = pytest.mark.slow


@biofuse.register
class Overstated(toys.Indexed):
    """Its vector is far weaker than the default that it leaves in place."""

    name = "overstated"
    vector_space = biofuse.VectorSpace(length=2)

    def vector(self, template):
        return template[:2]


@biofuse.register
class Misleading(toys.Screened):
    """Its screen sees too little for its calibration."""

    name = "misleading"

    class Blurred(toys.VectorScreen):
        def values(self, template, packed):
            return 4 * packed[:, :6] @ template[:6]

    screen = Blurred()


@biofuse.register
class Rough(toys.Toy):
    name = "rough"

    def score(self, probe, template):
        return 1.5 * float(probe[:24] @ template[:24])


@biofuse.register
class Fine(toys.Graded):
    name, refines = "fine", "rough"


@pytest.mark.parametrize("matcher", ["overstated", "misleading", "toy", "bulk", "fine"])
def test_its_error_rates_equal_those_of_identify_on_the_same_split(
    gallery, tmp_path, monkeypatch, matcher
):
    names, splits, split = toys.people(400), [], Protocol._split
    monkeypatch.setattr(Protocol, "_split", lambda *own: splits.append(split(*own)) or splits[-1])
    folder = toys.write(tmp_path / "in", names, samples=(0, 1), noise=0.65)
    default = biofuse.evaluate(folder, matchers=[matcher], splits=1).results["methods"]["default"]

    (split,) = splits
    enrolled = {names[n]: folder / names[n] / "0.vec" for n in split.enrolled}
    gallery.enroll(enrolled, matchers=[matcher], check=False)
    for point in default["at_fpir"]:
        members, strangers = (
            [
                gallery.identify(folder / names[n] / f"{s}.vec", Options(fpir=point["asked"]))
                for s, n in own
            ]
            for own in (split.members, split.strangers)
        )
        missed = [a.person != names[n] for a, n in zip(members, split.members.people, strict=True)]
        assert point["fnir"]["estimate"] == pytest.approx(np.mean(missed))
        assert point["fpir"]["estimate"] == pytest.approx(np.mean(list(map(bool, strangers))))
        if point is default["at_fpir"][0]:
            assert 0.02 < np.mean(missed) < 0.98
            assert default["mean_scores"] == pytest.approx(
                np.mean([answer.scores_computed for answer in members + strangers])
            )
