"""What the readers find, given to the real matchers."""

import math
import struct

import cbor2
import pytest

from biofuse import Sample, SampleError
from biofuse.matchers.unpacking import offer, split
from biofuse_containers import transaction
from biofuse_fingerprint.images import scans
from biofuse_sourceafis.matcher import SourceAfis
from tools.data import containers as write

pytestmark = pytest.mark.slow

ISO_RECORDS = "fingerprints/templates/iso2005-fvc2002-db1-b"


@pytest.fixture(scope="module")
def matcher():
    return SourceAfis()


@pytest.fixture(scope="module")
def template(matcher, fixtures):
    return matcher.extract(Sample.read(fixtures / "prints/enroll/ada/left_index.png"))


@pytest.fixture(scope="module")
def minutiae(template):
    fields = cbor2.loads(template.data)
    columns = (fields[name] for name in ("positionsX", "positionsY", "directions", "types"))
    return [
        (x, y, round(-math.degrees(direction)) % 360, " EB".index(kind))
        for x, y, direction, kind in zip(*columns, strict=True)
    ]


def score(matcher, template, sample):
    return matcher.score(matcher.prepare(template), matcher.extract(sample))


def test_minutiae_of_every_format_match_the_print_that_they_came_from(matcher, template, minutiae):
    files = [
        *(write.transaction(write.type_9(minutiae, 7, one)) for one in write.TYPE_9_LAYOUTS),
        *(write.minutiae_record(one, [(7, minutiae)] * 2) for one in write.MINUTIAE_EDITIONS),
    ]
    samples = [
        *map(Sample, files),
        *(Sample(write.xyt(minutiae, m1=m1), "a.xyt") for m1 in (False, True)),
        # Millimetres have no resolution to override.
        Sample(files[0], dpi=1000),
        Sample(write.xyt([(2 * x, 2 * y, *rest) for x, y, *rest in minutiae]), "a.xyt", dpi=1000),
    ]
    whole = matcher.score(matcher.prepare(template), template)
    assert min(score(matcher, template, split(one).parts[-1]) for one in samples) > 0.8 * whole


@pytest.mark.parametrize("edition", write.MINUTIAE_EDITIONS)
@pytest.mark.parametrize(
    "resolution",
    [(0, 0), (197, 0), (1, 1), (65535, 65535), (500, 500), (394, 394), (197, 394)],
    ids=str,
)
def test_a_records_wrong_resolution_is_refused_or_overridden(
    matcher, minutiae, edition, resolution
):
    data = write.minutiae_record(edition, [(7, minutiae)], resolution=resolution)
    with pytest.raises(SampleError, match=f"resolution field .* {resolution[0]} × .*--dpi"):
        matcher.extract(Sample(data))
    clean = matcher.extract(Sample(write.minutiae_record(edition, [(7, minutiae)])))
    assert matcher.extract(Sample(data, dpi=500)).data == clean.data


@pytest.mark.parametrize("dpi", [250, 569, 1000])
def test_a_records_true_resolution_is_used_and_an_override_is_noted(
    matcher, template, minutiae, dpi
):
    scaled = [(x * dpi // 500, y * dpi // 500, *rest) for x, y, *rest in minutiae]
    data = write.minutiae_record("iso2005", [(7, scaled)], resolution=(round(dpi / 2.54),) * 2)
    assert score(matcher, template, Sample(data)) > 200
    agreed, overridden = Sample(data, dpi=dpi), Sample(data, dpi=dpi * 0.8)
    assert matcher.extract(agreed).data != matcher.extract(overridden).data
    assert (agreed.notes, ["--dpi" in note for note in overridden.notes]) == ([], [True])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda x, y, angle: (7, 7, angle), "lie on one point"),
        (lambda x, y, angle: (x, 0, angle), "lie on one line"),
        (lambda x, y, angle: (x, x // 2, angle), "lie on one line"),
        (lambda x, y, angle: (x // 10, y // 10, angle), "crowd on one another"),
        (lambda x, y, angle: (x // 128 * 128, y // 128 * 128, angle), "crowd on one another"),
        (lambda x, y, angle: (x, y, 0), "all point one way"),
        (lambda x, y, angle: (x, y, round(math.radians(angle))), "all point one way"),
    ],
)
def test_minutiae_that_no_finger_has_are_refused(matcher, template, minutiae, change, fault):
    changed = [(*change(x, y, angle), kind) for x, y, angle, kind in minutiae]
    xs, ys, angles, _ = zip(*changed, strict=True)
    directions = [math.radians(-angle % 360) for angle in angles]
    fields = {"positionsX": xs, "positionsY": ys, "directions": directions}
    native = cbor2.dumps(cbor2.loads(template.data) | fields, indefinite_containers=True)
    for data in (native, write.minutiae_record("iso2005", [(7, changed)])):
        with pytest.raises(SampleError, match=fault):
            matcher.extract(Sample(data))


def test_sizes_that_would_exhaust_java_are_refused_first(matcher, template, minutiae, monkeypatch):
    monkeypatch.setattr("biofuse_fingerprint.java.importing.sourceafis", pytest.fail)
    record = bytearray(write.minutiae_record("iso2011", [(7, minutiae)]))
    record[8:12], record[15:19] = struct.pack(">I", 2**30 + 15), struct.pack(">I", 2**30)
    with pytest.raises(SampleError, match="does not fit its lengths"):
        matcher.extract(Sample(bytes(record)))
    fields = cbor2.loads(template.data)
    fields |= {
        key: fields[key] * 100 for key in ("positionsX", "positionsY", "directions", "types")
    }
    with pytest.raises(SampleError, match="limit of 1000 minutiae"):
        matcher.extract(Sample(cbor2.dumps(fields, indefinite_containers=True)))


def test_records_with_a_zeroed_resolution_match_nobody_wrongly(data, gallery):
    def zeroed(number):
        for file in sorted((data / ISO_RECORDS).glob(f"*_{number}.iso")):
            record = file.read_bytes()
            yield file.stem[:3], Sample(record[:18] + struct.pack("4x") + record[22:], file.name)

    refused = gallery.enroll(dict(zeroed(1)))
    assert (refused.added, len(refused.failures)) == (0, 10)
    assert all("bytes 18 to 21" in failure.reason for failure in refused.failures)
    assert gallery.enroll(dict(zeroed(1)), dpi=500).added == 10
    for person, probe in zeroed(2):
        assert gallery.identify(probe).decision == "failed"
        clean = gallery.identify(data / ISO_RECORDS / probe.name)
        assert gallery.identify(probe, dpi=500).person == clean.person
        assert clean.candidates[0].person == person


HAND = ["thumb", "index", "middle", "ring", "little"]
EXAMPLES = {
    "annexc.fir": "left_index",
    "face01.iso2005": "face",
    "type-10-14-17-piv-index-iris.an2": "face right_index left_index",
    "type-10-sap10.an2": "face",
    "type-14-amp-nqm-utf8.an2": "thumbs right_slap left_slap",
    "type-4-14-slaps.an2": "left_slap right_slap thumbs",
    "type-4-tpcard.an2": " ".join(f"{hand}_{one}" for hand in ("right", "left") for one in HAND)
    + " left_slap left_thumb right_thumb right_slap",
    "type-9-14-m1.an2": "left_middle",
    "type-9-14-std.an2": "left_middle",
    "type9-efs.an2k": "left_middle right_little right_middle left_little left_ring left_index "
    "right_index right_ring",
    "../fingerprints/templates/fmr.ansi2004": "left_index right_index right_middle",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_files_are_read(data, matcher, name):
    parts = offer(Sample.read(data / "containers" / name))
    assert [part.trait for part in parts] == EXAMPLES[name].split()
    for part in parts:
        if part.data.startswith(b"FMR"):
            assert score(matcher, matcher.extract(part), part) > 200
        elif not scans.is_wsq(part):
            assert part.grey().std() > 30


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("containers/type-10-branded-tattoo-mark.an2", "2 × photo of a scar, mark, tattoo"),
        ("fingerprints/templates/fmr.iso2005", "lengths, which ask for 1 more byte"),
    ],
)
def test_the_other_example_files_are_refused_with_their_cause(data, name, cause):
    ((_, error),) = split(Sample.read(data / name)).failures
    assert cause in str(error)


@pytest.mark.parametrize("name", ["type-9-14-m1.an2", "type-9-14-std.an2"])
def test_type_9_matches_the_image_of_its_own_transaction(data, matcher, name):
    whole = Sample.read(data / "containers" / name)
    (image,) = offer(whole)
    fields = transaction.read_records(whole.data)[0][2].fields
    del fields[1]
    (ready,) = offer(Sample(write.transaction(write.tagged(9, fields))))
    assert score(matcher, matcher.extract(image), ready) > 40


def test_nists_lossless_jpeg_matches_the_same_finger_in_wsq(data, matcher):
    plain = offer(Sample.read(data / "containers/type-10-14-17-piv-index-iris.an2"))[2]
    card = offer(Sample.read(data / "containers/type-4-tpcard.an2"))
    assert score(matcher, matcher.extract(plain), card[6]) > 80
    # This WSQ image's own comment says 255 dpi.
    assert scans.scan_of(card[7]).stated_dpi == 500
