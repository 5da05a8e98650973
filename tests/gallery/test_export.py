import csv
import struct

import cbor2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from biofuse import Gallery, InputError, Minutiae, Sample, SampleError
from biofuse.matchers import bundles
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Runner
from biofuse.samples.manifest import ExportedRow, read_manifest, write_manifest
from biofuse.samples.names import folded, person_name
from biofuse_fingerprint.java.jvm import java_class
from biofuse_fingerprint.records import minutiae_record, with_quality
from tests import toys

TEXT = st.text("ab é=+-@'\";,\t\n#|", min_size=1, max_size=6)


def described(gallery):
    return [(r.name, r.fields, [s.trait for s in r.samples]) for r in gallery.records.page()]


FIELDS = st.lists(
    st.tuples(TEXT | st.sampled_from(["name", "path"]), TEXT), unique_by=lambda one: folded(one[0])
).map(dict)


@pytest.mark.slow
@given(st.lists(st.tuples(TEXT, FIELDS), min_size=1))
@example([("Ann", {"address": "Hut 4;\nby the well;\nNorth camp;\nask for Bo;"})])
def test_any_names_and_fields_come_back_and_none_is_a_formula(tmp_path_factory, people):
    path = tmp_path_factory.getbasetemp() / "manifest.csv"
    path.write_bytes(write_manifest([ExportedRow("x", n, "a", 1, None, own) for n, own in people]))
    read = [(label.person, fields) for label, _, fields in read_manifest(path)]
    assert read == [(person_name(name), fields) for name, fields in people]
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.strip()[:1] in set("=+-@") for row in csv.reader(file) for cell in row)


def test_templates_with_no_standard_come_back_but_are_no_probes(gallery, cli, tmp_path):
    people = {name: {t: toys.sample(name, t, 0) for t in "ab"} for name in ("=Zoë", "../Ann", "7")}
    gallery.enroll(people, matchers=["graded"], fields={"7": {"phone": "+47 1"}})
    assert gallery.export(tmp_path / "out").files == {".bft": 6}
    with pytest.raises(InputError, match="not empty"):
        gallery.export(tmp_path / "out")
    manifest, file = tmp_path / "out/manifest.csv", next((tmp_path / "out/templates").iterdir())
    assert "graded 1" in cli("enroll", tmp_path / "new.db", manifest, "--matcher", "toy").stderr
    with Gallery(tmp_path / "new.db", create=True) as new:
        new.enroll(manifest, matchers=["graded"])
        assert described(new) == described(gallery)
        assert new.records.show("7").samples[0].quality == 100
        assert new.identify(toys.sample("=Zoë", "b")).person == "=Zoë"
        assert new.identify(file).decision == "failed"
        assert new.enroll({"upload": {"a": Sample(file.read_bytes() + b"x")}}).added == 0


@given(st.data())
def test_a_damaged_bundle_is_refused_by_name(data):
    template = toys.Toy().dump(toys.vector("a"))
    whole = bytearray(bundles.write([bundles.Bundled("toy", "1", template, 50)]))
    whole[data.draw(st.integers(4, 30) | st.just(len(whole) - 1))] = data.draw(st.integers(0, 255))
    cut = data.draw(st.sampled_from([len(whole), 5, 40]))
    try:
        (extraction,) = bundles.extractions(bytes(whole[:cut]), [Runner(Spec("toy"))]).values()
    except SampleError as error:
        assert "damaged" in str(error)
    else:
        assert extraction.template or "--matcher" in extraction.failure


@pytest.mark.parametrize(("standard", "header", "step"), [("iso", 24, 360 / 256), ("ansi", 26, 2)])
@pytest.mark.slow
def test_sourceafis_reads_our_records_as_they_were(fixtures, standard, header, step):
    matcher = Runner(Spec("sourceafis")).matcher
    template = matcher.extract(Sample.read(fixtures / "prints/enroll/ada/left_index.png"))
    record = matcher.export(template, standard, "left_index")
    assert struct.unpack_from(">I" if standard == "iso" else ">H", record, 8) == (len(record),)
    assert record[header] == 7

    def minutiae(one):
        fields = cbor2.loads(one.data)
        columns = (fields[name] for name in ("positionsX", "positionsY", "types", "directions"))
        return sorted(zip(*columns, strict=True))

    for before, after in zip(
        minutiae(template), minutiae(matcher.extract(Sample(record))), strict=True
    ):
        assert before[:3] == after[:3]
        assert abs((np.degrees(before[3] - after[3]) + 180) % 360 - 180) <= step / 2 + 0.01


def read_strictly(record, standard):
    name = {"iso": "iso19794p2v2005.Iso19794p2v2005", "ansi": "ansi378v2004.Ansi378v2004"}[standard]
    strict = java_class("com.machinezoo.noexception.Exceptions").propagate()
    return java_class(f"com.machinezoo.fingerprintio.{name}Template")(record, strict)


@pytest.mark.parametrize("name", ["fingerprint", "sourceafis"])
def test_a_strict_reader_takes_every_export(data, name):
    matcher, files = Runner(Spec(name)).matcher, sorted(data.glob("fingerprints/fvc*/*.tif"))
    assert len(files) >= 160
    for file in files:
        template = matcher.extract(Sample.read(file))
        for standard in ("iso", "ansi"):
            record = with_quality(matcher.export(template, standard, "left_index"), standard, 50)
            assert len(read_strictly(record, standard).fingerprints[0].minutiae)


@pytest.mark.slow
@pytest.mark.parametrize("standard", ["iso", "ansi"])
def test_a_minutia_past_the_edge_is_exported_inside_the_image(standard):
    found = Minutiae(width=100, height=90, x=[5, 100], y=[93, 8], directions=[0, 1], types="EB")
    record = read_strictly(minutiae_record(found, standard, "left_index"), standard)
    assert (record.width, record.height, len(record.fingerprints[0].minutiae)) == (101, 94, 2)


def test_fingers_and_faces_come_back(gallery, fixtures, data, face_models, tmp_path):
    photos = sorted(min((data / "faces/lfw").iterdir()).iterdir())
    gallery.enroll(fixtures / "prints/enroll", fields={"ada": {"site": "north"}})
    gallery.enroll({"face alone": {"face": photos[0]}})
    assert gallery.export(tmp_path / "out", format="ansi").files == {".ansi": 6, ".bft": 1}
    with Gallery(tmp_path / "new.db", create=True) as new:
        assert new.enroll(tmp_path / "out/manifest.csv", strict=True).failures == ()
        assert described(new) == described(gallery)
        assert new.identify(photos[0]).person == "face alone"
        assert [a.person for a in new.identify_all(fixtures / "prints/probes")] == [
            "ada",
            "ben",
            None,
        ]
