"""Samples and manifests that are no files."""

import io
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pandas
import pytest
from PIL import Image

import biofuse
from biofuse import InputError, Sample
from tests import toys

COLOUR = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file


FORMS = {
    "bytes": lambda: saved(Image.fromarray(COLOUR)).getvalue(),
    "a memory view": lambda: saved(Image.fromarray(COLOUR)).getbuffer(),
    "a file that was just written": lambda: saved(Image.fromarray(COLOUR)),
    "an image": lambda: Image.fromarray(COLOUR),
    "an array": lambda: COLOUR,
    "floats to 1": lambda: COLOUR / 255,
    "floats to 255": lambda: COLOUR.astype(np.float32),
    "16 bits": lambda: COLOUR.astype(np.uint16) * 257,
    "64 bits": lambda: COLOUR.astype(np.int64),
    "with alpha": lambda: np.dstack([COLOUR, np.full((20, 30), 255, np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_pixels(form):
    assert np.array_equal(Sample.of(form()).rgb(), COLOUR)


def test_opencvs_order_is_named():
    assert np.array_equal(Sample.of(COLOUR[..., ::-1], bgr=True).rgb(), COLOUR)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
def test_an_image_keeps_its_files_resolution_and_orientation(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(Image.fromarray(COLOUR), kind, dpi=(1000, 1000), exif=exif)
    ours, whole = Sample.of(Image.open(file)), Sample(file.getvalue())
    assert (ours.dpi, ours.rgb().shape) == (1000, (30, 20, 3))
    assert np.array_equal(ours.rgb(), whole.rgb())


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (None, "not NoneType"),
        (io.StringIO("text"), "'rb'"),
        (COLOUR.transpose(2, 0, 1), "shape"),
        (COLOUR[:0], "shape"),
        (COLOUR / 255 - 0.5, "normalise"),
        (COLOUR * np.nan, "normalise"),
    ],
)
def test_what_is_no_image_is_named(gallery, bad, words):
    with pytest.raises(InputError, match=words):
        gallery.identify({"face": bad})


def test_every_call_takes_them(gallery, known_tail):
    def data(name, number=1):
        return toys.sample(name, number=number).data

    people = {name: {"a": [data(name, 0)]} for name in toys.people(20)}
    report = gallery.enroll(people | {"bad": {"a": b"junk"}}, matchers=["toy"])
    assert [one.path for one in report.failures] == ["bad's a"]
    assert gallery.identify(io.BytesIO(data("p0001"))).person == "p0001"
    assert gallery.verify("p0001", {"a": data("p0001")})
    assert gallery.exchange().present("a", data("p0002")).person == "p0002"
    assert biofuse.compare(data("x"), data("x", 2), matchers=["toy"])
    assert biofuse.assess_quality(data("x"), matchers=["graded"]).quality == 100
    answers = gallery.identify_all([data("p0003"), {"a": data("stranger")}])
    table = biofuse.to_dataframe(answers)
    assert (table.decision.tolist(), "seconds.search" in table) == (["match", "no_match"], True)
    assert len(biofuse.to_dataframe(gallery.records.page())) == 20


def test_a_dataframe_is_a_manifest(gallery, tmp_path, monkeypatch):
    monkeypatch.chdir(toys.write(tmp_path, ["007", "Zoë, jr"]))
    frame = pandas.DataFrame(
        {
            "Person": ["007", "Zoë, jr"],
            "Path": ["007/0.vec", tmp_path / "Zoë, jr/0.vec"],
            "born": ["1990", None],
        }
    )
    assert gallery.enroll(frame.set_index("Person"), matchers=["toy"]).added == 2
    assert [(r.name, r.fields) for r in gallery.records.page()] == [
        ("007", {"born": "1990"}),
        ("Zoë, jr", {}),
    ]
    assert [one.person for one in gallery.identify_all(frame)] == ["007", "Zoë, jr"]


class Pictured(toys.Toy):
    """Its vector is a row of pixels."""

    name = "pictured"

    def extract(self, sample):
        values = sample.grey()[0] - 128.0
        return values / np.linalg.norm(values)


def frame_of(name, number=1):
    return (128 + 200 * toys.vector(name, "", number)).astype(np.uint8)[None]


def reusing(form, names, path):
    array, buffer, file, sample = frame_of(""), bytearray(), io.BytesIO(), Sample(b"")
    for name in names:
        array[:] = frame_of(name)
        buffer[:] = sample.data = saved(Image.fromarray(array)).getvalue()
        file.seek(0)
        file.write(buffer)
        path.write_bytes(buffer)
        yield {
            "array": array,
            "mapping": {"sample": [array]},
            "buffer": buffer,
            "wrapped buffer": Sample(buffer),
            "file": file,
            "path": path,
            "sample": sample,
        }[form]


@pytest.mark.parametrize(
    "form", ["array", "mapping", "buffer", "wrapped buffer", "file", "path", "sample"]
)
def test_a_generator_may_reuse_what_it_yields_and_never_end(gallery, known_tail, tmp_path, form):
    biofuse.register(Pictured)
    names = toys.people(6)
    gallery.enroll({name: frame_of(name, 0) for name in names}, matchers=["pictured"])
    answers = gallery.identify_all(reusing(form, cycle(names), tmp_path / "frame.png"))
    assert [answer.person for answer in islice(answers, 6)] == names


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_huge_array_is_refused_before_it_is_copied(kind):
    huge = np.broadcast_to(kind(1), (30_000, 30_000))
    tracemalloc.start()
    with pytest.raises(biofuse.SampleError, match="million pixels"):
        Sample.of(huge)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
