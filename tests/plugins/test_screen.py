import cbor2
import numpy as np
import pytest

from biofuse import Sample
from biofuse_fingerprint.matching import edges
from biofuse_sourceafis.matcher import SourceAfis, Template
from tools.benchmarks.screen import shares_ahead

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def matcher():
    return SourceAfis()


@pytest.fixture(scope="module")
def prints(matcher, fixtures):
    files = sorted((fixtures / "prints").glob("*/*/*.png"))
    return {"/".join(file.parts[-3:]): matcher.extract(Sample.read(file)) for file in files}


def moved(template, angle):
    fields = cbor2.loads(template.data)
    places = (np.array(fields["positionsX"]) + 1j * np.array(fields["positionsY"])) * np.exp(
        1j * angle
    ) + 700
    fields["positionsX"], fields["positionsY"] = (
        places.real.round().tolist(),
        places.imag.round().tolist(),
    )
    fields["directions"] = ((np.array(fields["directions"]) + angle) % (2 * np.pi)).tolist()
    return Template(cbor2.dumps(fields))


@pytest.mark.parametrize("angle", [0, 1, np.pi])
def test_the_mate_stands_out_at_any_rotation(matcher, prints, angle):
    screen, names = matcher.screen, [name for name in prints if name.startswith("enroll")]
    packed = screen.pack([screen.sketch(prints[name]) for name in names])
    values = screen.values(moved(prints["probes/ben/left_index.png"], angle), packed)
    assert names[values.argmax()] == "enroll/ben/left_index.png"
    assert values.max() > 3 * np.sort(values)[-2]


def test_threads_and_slices_give_every_copy_the_same_value(matcher, prints):
    screen, templates = matcher.screen, list(prints.values())
    sketches = [screen.sketch(template) for template in templates[1:6]] * 2000
    values = screen.values(templates[6], screen.pack([*sketches, screen.sketch(templates[0])]))
    alone = screen.values(templates[6], screen.pack([screen.sketch(templates[0])]))
    assert values[-1] == alone[0] == values.max()
    # Each of the five has one value from each stage.
    assert len(set(values[:-1].tolist())) <= 10


def test_damaged_sketches_never_reach_the_kernel(matcher):
    with pytest.raises(ValueError, match="damaged"):
        matcher.screen.pack([b"\xff" * 22])


@pytest.mark.parametrize("name", ["FVC2002 DB1", "FVC2002 DB2"])
def test_it_carries_over_to_other_sensors(data, name):
    assert np.mean(shares_ahead(name) <= 0.02) >= 0.99


def test_a_value_does_not_depend_on_its_segment(matcher, prints):
    screen, templates = matcher.screen, list(prints.values())
    sketches = [screen.sketch(moved(t, angle)) for t in templates for angle in np.arange(50) / 8]
    probe = screen.prepare_probe(templates[0], screen.pack(sketches), 1_000_000)
    whole = screen.values(probe, screen.pack(sketches))
    assert probe.floor > 0
    for size in (1, 7, 256):
        parts = [sketches[at : at + size] for at in range(0, len(sketches), size)]
        assert np.array_equal(
            np.concatenate([screen.values(probe, screen.pack(p)) for p in parts]), whole
        )


@pytest.mark.parametrize("count", [1, 2, 60, 128, 129, 400])
def test_the_central_minutiae_come_first(count):
    columns = np.random.default_rng(count).integers(0, 30, (3, count)).astype(float)
    squares = sum((axis - axis.mean()) ** 2 for axis in columns[:2])
    expected = columns.T[np.argsort(squares, kind="stable")[:128]]
    assert np.array_equal(edges.central_first(columns), expected)
