import io
import struct
import zlib
from pathlib import Path

import cbor2
import cv2
import numpy as np
import pytest
from PIL import Image

from biofuse import Gallery, Sample, SampleError
from biofuse.contract import parameters as limits
from biofuse.contract import pixels
from biofuse_fingerprint.images import scans
from biofuse_sourceafis.matcher import SourceAfis

pytestmark = pytest.mark.slow

HEIC = Path(__file__).parents[2] / "fixtures/ben-left-index.heic"


@pytest.fixture(scope="module")
def enrolled(fixtures, tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("formats") / "g.db", create=True) as gallery:
        gallery.enroll(fixtures / "prints/enroll")
        yield gallery


@pytest.fixture(scope="module")
def plain(fixtures):
    return Image.fromarray(Sample.read(fixtures / "prints/probes/ben/left_index.png").grey())


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def deep(image, top):
    return Image.fromarray(np.rint(np.asarray(image) / 255 * top).astype(np.uint16))


def ink_on_glass(image):
    ink = Image.new("RGBA", image.size, "black")
    ink.putalpha(image.point(lambda grey: 255 - grey))
    return ink


def on_its_side(image, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), kind, exif=exif)


LOSSLESS = {
    "BMP": lambda image: saved(image, "BMP"),
    "PGM": lambda image: saved(image, "PPM"),
    "16-bit PGM": lambda image: saved(deep(image, 65535), "PPM"),
    "palette LZW TIFF": lambda image: saved(image.convert("P"), "TIFF", compression="tiff_lzw"),
    "16-bit PNG": lambda image: saved(deep(image, 65535), "PNG"),
    "12 bits in a 16-bit TIFF": lambda image: saved(deep(image, 4095), "TIFF"),
    "RGB": lambda image: saved(image.convert("RGB"), "PNG"),
    "RGBA": lambda image: saved(ink_on_glass(image), "PNG"),
    "WebP": lambda image: saved(image, "WEBP", lossless=True),
    "JPEG 2000": lambda image: saved(image, "JPEG2000"),
    "rotated PNG": lambda image: on_its_side(image, "PNG"),
    "rotated TIFF": lambda image: on_its_side(image, "TIFF"),
}
LOSSY = {
    "rotated JPEG": lambda image: on_its_side(image, "JPEG"),
    "AVIF": lambda image: saved(image, "AVIF", speed=10),
    "non-square pixels": lambda image: saved(
        image.resize((image.width, 2 * image.height)), "PNG", dpi=(500, 1000)
    ),
    "greys of 0 to 15": lambda image: saved(image.point(lambda grey: grey // 17), "PNG"),
    "12-bit RGB": lambda image: cv2.imencode(".png", np.dstack([deep(image, 4095)] * 3))[
        1
    ].tobytes(),
    "HEIC": lambda image: HEIC.read_bytes(),
}


@pytest.mark.parametrize("kind", [*LOSSLESS, *LOSSY])
def test_every_format_gives_the_plain_files_pixels_and_decision(enrolled, plain, kind):
    sample = Sample((LOSSLESS | LOSSY)[kind](plain))
    assert np.abs(sample.grey().astype(int) - np.asarray(plain)).mean() <= (
        6 if kind in LOSSY else 0
    )
    answer = enrolled.identify(sample)
    assert (answer.person, answer.warnings) == ("ben", ())


@pytest.mark.parametrize("kind", [*LOSSLESS, *LOSSY])
def test_a_truncated_file_gets_a_named_error(enrolled, plain, kind):
    data = (LOSSLESS | LOSSY)[kind](plain)
    answer = enrolled.identify(Sample(data[: len(data) // 2], "half"))
    assert answer.decision == "failed"
    assert answer.reason.startswith(("half: the image is truncated", "half: not an image"))


def test_an_empty_file_says_so(enrolled):
    assert enrolled.identify(Sample(b"", "none")).reason == "none: the file is empty"


@pytest.mark.parametrize(
    ("tag", "given", "used"),
    [(1000, None, 1000), (1000, 569, 569), (72, None, 500), (96, None, 500)],
)
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
def test_resolution(plain, kind, tag, given, used):
    assert Sample(saved(plain, kind, dpi=(tag, tag)), dpi=given).dpi == used


@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(plain, side):
    data = bytearray(saved(plain, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(SampleError, match="over the limit of 70 million pixels"):
        Sample(bytes(data)).grey()


def test_a_large_scan_of_high_resolution_is_reduced_before_extraction(enrolled, plain):
    scan = Image.new("L", (3200, 3200), "white")
    scan.paste(plain.resize((4 * plain.width, 4 * plain.height)))
    sample = Sample(saved(scan, "BMP"), dpi=2000)
    grey, dpi = scans.image_of(sample)
    assert (grey.shape, dpi, enrolled.identify(sample).person) == ((800, 800), 500, "ben")


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.png").open("wb") as file:
        file.truncate(limits.MOST_SAMPLE_BYTES + 1)
    with pytest.raises(SampleError, match="over the limit of 256 MB"):
        Sample.read(tmp_path / "big.png")


def test_a_whole_page_is_too_large_for_a_print(enrolled):
    assert (
        "square inches"
        in enrolled.identify(Sample(saved(Image.new("L", (3000, 3000)), "PNG"))).reason
    )


def test_wsq(data, gallery):
    folder = data / "fingerprints/wsq"
    assert gallery.enroll(folder, pattern="{person}_225.wsq").added == 4
    for file in [*folder.glob("*_075.wsq"), folder / "cmp00010_otherfilter.wsq"]:
        assert gallery.identify(file).person == file.stem.rpartition("_")[0]
    assert "truncated" in gallery.identify(Sample(file.read_bytes()[:9000])).reason


def test_iso_records_enroll_and_identify(data, gallery):
    folder = data / "fingerprints/templates/iso2005-fvc2002-db1-b"
    assert gallery.enroll(folder, pattern="{person}_1.iso").added == 10
    answers = list(gallery.identify_all(folder, pattern="{person}_{sample}.iso"))
    assert np.mean([answer.candidates[0].person == answer.probe for answer in answers]) >= 0.97
    assert all(answer.person in (None, answer.probe) for answer in answers)


def test_ansi_records_and_the_two_that_need_an_error(data, gallery):
    folder = data / "fingerprints/templates"
    assert gallery.enroll({"x": folder / "fmr.ansi2004"}).added == 3
    assert gallery.identify(folder / "fmr.ansi2004").person == "x"
    for name, cause in {"fmr.iso2005": "lengths", "fmr.ansi2007": "no finger"}.items():
        with pytest.raises(SampleError, match=cause):
            SourceAfis().extract(Sample.read(folder / name))


@pytest.mark.parametrize("seed", range(4))
def test_a_native_template_that_is_accepted_also_loads_in_java(fixtures, seed):
    matcher, rng = SourceAfis(), np.random.default_rng(seed)
    sound = matcher.extract(Sample.read(fixtures / "prints/probes/ben/left_index.png")).data
    odd = [0, -1, 10_000, 10_001, 2**15, 2**40, 6.2831852, 6.2831853, 0.5, np.nan, "B", "x", None]
    accepted = 0
    for _ in range(150):
        fields, value = cbor2.loads(sound), odd[rng.integers(len(odd))]
        key = rng.choice(list(fields))
        if isinstance(fields[key], list) and rng.random() < 0.9:
            fields[key][: rng.integers(1, 3)] = [value]
        else:
            fields[key] = value
        try:
            template = matcher.extract(Sample(cbor2.dumps(fields, indefinite_containers=True)))
        except SampleError:
            continue
        accepted += 1
        assert matcher.score(matcher.prepare(template), template) > 100
    assert 5 < accepted < 100


def test_a_packed_4_bit_dump_is_read(enrolled, plain):
    nibbles = np.asarray(plain).ravel() // 17
    dump = (nibbles[::2] << 4 | nibbles[1::2]).tobytes()
    assert enrolled.identify(Sample(dump, f"a_{plain.width}x{plain.height}.raw")).person == "ben"


@pytest.mark.parametrize(
    "written",
    [
        bytes.hex,
        lambda data: data.hex(" ").upper(),
        lambda data: ", ".join(map("{:#04x}".format, data)),
    ],
)
def test_an_exported_record_has_its_quality_and_is_read_as_hex(enrolled, tmp_path, written):
    enrolled.export(tmp_path / "out")
    record = min((tmp_path / "out/templates").iterdir()).read_bytes()
    assert record[26] in [sample.quality for sample in enrolled.records.show("ada").samples]
    assert enrolled.identify(Sample(written(record).encode(), "a.txt")).person == "ada"


def test_the_compact_card_format_is_refused_by_name(enrolled):
    minutiae = b"".join(bytes([5 * n, 230 - 7 * n, 64 + 4 * n]) for n in range(30))
    card = Sample(b"\x7f\x2e\x5c\x81\x5a" + minutiae, "a.iso")
    assert "card format" in enrolled.identify(card).reason


def test_without_its_extra_a_heic_photo_says_what_to_install(enrolled, monkeypatch):
    monkeypatch.setattr(pixels, "_formats", lambda: ("PNG",))
    assert "biofuse-id[heic]" in enrolled.identify(HEIC).reason
