"""The base class of embedding models, batches, and a calibration from labelled samples."""

import io

import numpy as np
import pytest

import biofuse
from tests import toys


@pytest.fixture
def model():
    @biofuse.register
    class Model(biofuse.EmbeddingMatcher):
        name = "model"
        suffixes = (".vec",)
        batch_size = 40

        def embed(self, sample):
            return 7 * np.load(io.BytesIO(sample.data))[None]

        def embed_many(self, samples):
            Model.batches.append(len(samples))
            return np.array([self.embed(sample) for sample in samples])

    Model.batches = []
    return Model


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return toys.write(tmp_path_factory.mktemp("in"), toys.people(60, 5000), samples=(0, 1))


def test_a_model_with_a_fitted_calibration_identifies_through_the_index(model, labelled, gallery):
    assert biofuse.check_matcher("model", labelled).failures == []
    model.calibration = biofuse.fit_calibration("model", labelled)
    assert model.calibration.mate_mean == pytest.approx(0.92, abs=0.02)
    people = {name: toys.sample(name, number=0) for name in toys.people(400)}
    gallery.enroll(people, matchers=["model"], check=False)
    answers = [gallery.identify(toys.sample(name)) for name in toys.people(60, 370)]
    assert sum(one.person == one.probe for one in answers[:30]) >= 28
    assert not any(answers[30:])
    assert gallery.info().modalities[0].screen


def test_batches_are_full_and_one_bad_sample_costs_only_itself(model, gallery):
    people = {name: toys.sample(name) for name in toys.people(100)} | {"p0050": b"junk"}
    report = gallery.enroll(people, matchers=["model"], check=False)
    assert (model.batches, report.added, len(report.failures)) == ([40, 40, 20], 99, 1)


def test_a_calibration_is_in_the_matchers_own_units(cli, labelled, monkeypatch):
    ours, theirs = (biofuse.fit_calibration(name, labelled) for name in ("toy", "distance"))
    assert (theirs.slope, theirs.mate_mean) == pytest.approx(
        (-ours.slope, 1 - ours.mate_mean), 1e-2
    )
    assert cli("plugins", "calibrate", "toy", labelled).stdout.startswith("calibration = biofuse.")
    monkeypatch.setattr(toys.Toy, "distance", True)
    assert "`distance`" in cli("plugins", "calibrate", "toy", labelled).stderr


def test_any_matcher_refines_by_a_setting(gallery, known_tail):
    people = {name: toys.sample(name, number=0) for name in toys.people(40)}
    gallery.enroll(people, matchers=["twin:refines=toy"], check=False)
    assert [(m.matcher, m.refines) for m in gallery.info().modalities] == [
        ("toy", None),
        ("twin", "sample/toy"),
    ]
    assert gallery.identify(toys.sample("p0001")).person == "p0001"
