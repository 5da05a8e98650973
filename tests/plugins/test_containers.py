"""The readers alone, on synthetic files."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from biofuse import Sample
from biofuse.matchers.unpacking import split
from biofuse_containers import parameters
from tools import fuzz
from tools.data import containers as write

DIGITS = ("thumb", "index", "middle", "ring", "little")
TRAITS = ["fingerprint", *(f"{hand}_{digit}" for hand in ("right", "left") for digit in DIGITS)]
TRAITS += ["right_thumb", "left_thumb"]
# It holds every separator of a transaction, and begins as a WSQ image does.
GREY = np.array([[0xFF, 0xA0, 0x1C, 0x1D], [0x1E, 0x1F, 0, 7], [9, 200, 128, 1]], np.uint8)
RAW = write.Picture(GREY.tobytes(), 4, 3, raw=True)
MINUTIAE = [(20 + 37 * n % 200, 15 + 53 * n % 300, 47 * n % 360, 1 + n % 2) for n in range(20)]
SEEDS = [(name, data) for name in fuzz.READERS for data in fuzz.seeds(name)]

places = st.integers(0, 1500)
minutiae = st.lists(
    st.tuples(places, places, st.integers(0, 359), st.integers(1, 2)), min_size=1, max_size=12
)
fingers = st.integers(0, 12)
pictures = st.tuples(st.integers(1, 9), st.integers(1, 9)).flatmap(
    lambda size: st.binary(min_size=size[0] * size[1], max_size=size[0] * size[1]).map(
        lambda data: write.Picture(data, *size, raw=True)
    )
)


def contents(data, name="file", *, dpi=None, trait=None):
    sample = Sample(data, name, dpi=dpi)
    sample.trait = trait
    return split(sample)


def own_parts(reader, data):
    """Before any other plugin's reader has had them."""
    return fuzz.READERS[reader].split(Sample(data))


def notes(found):
    return [note.reason for note in found.notes]


def refusal(data, name="file"):
    found = contents(data, name)
    ((_, error),) = found.failures
    assert not found.parts
    return str(error)


def saved(kind, pixels=GREY, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return write.Picture(buffer.getvalue(), *pixels.shape[1::-1])


def assert_holds(part, wanted, degrees, kinds=True):
    """The part is an ISO 19794-2:2005 record of these minutiae, but for a shift."""
    assert struct.unpack_from(">8sI6xHHB", part.data) == (
        b"FMR\0 20\0",
        len(part.data),
        197,
        197,
        1,
    )
    x, y, angle = np.array(list(struct.iter_unpack(">HHBx", part.data[28:-2]))).T
    wanted = np.array(wanted).T
    assert np.abs([x & 0x3FFF, y] - (wanted[:2] - wanted[:2].min(axis=1, keepdims=True))).max() <= 1
    assert np.abs((angle * 360 / 256 - wanted[2] + 180) % 360 - 180).max() <= degrees
    assert not kinds or list(x >> 14) == list(wanted[3])


# Any reader


@given(st.sampled_from(SEEDS), st.data())
def test_a_changed_file_is_read_or_refused_and_always_alike(seed, choices):
    reader, data = fuzz.READERS[seed[0]], bytearray(seed[1])
    for _ in range(choices.draw(st.integers(1, 4))):
        at = choices.draw(st.integers(0, len(data) - 1))
        data[at : at + choices.draw(st.sampled_from([0, 1, 1, 1, 2]))] = choices.draw(
            st.binary(min_size=1, max_size=1)
        )
    assert fuzz.outcome(reader, bytes(data)) == fuzz.outcome(reader, bytes(data))


@pytest.mark.parametrize("name", ["ansi-nist", "image-records", "minutiae-records"])
def test_a_file_cut_short_anywhere_is_refused_as_truncated(name):
    for data in fuzz.seeds(name):
        assert isinstance(fuzz.outcome(fuzz.READERS[name], data), list)
        for length in range(30, len(data)):
            assert "truncated" in fuzz.outcome(fuzz.READERS[name], data[:length])


@pytest.mark.parametrize("data", [b"", b"\xbf\x67version", saved("PNG").data, b"1 2 3\n", b"1.5"])
def test_other_files_are_left_alone(data):
    assert [reader.split(Sample(data)) for reader in fuzz.READERS.values()] == [None] * 4


def test_too_many_samples_are_refused():
    many = parameters.MOST_SAMPLES + 1
    for data in (
        write.transaction(*[write.type_4(RAW, 1)] * many),
        write.minutiae_record("iso2011", [(1, MINUTIAE)] * many),
        write.finger_record("iso2005", [(1, RAW)] * many),
        write.face_record("iso2011", [RAW] * many),
    ):
        assert refusal(data) == "over the limit of 200 samples a file"


# ANSI/NIST-ITL


@given(
    st.lists(
        st.tuples(st.sampled_from([write.type_4, write.type_14]), pictures, fingers), min_size=1
    )
)
def test_a_transaction_gives_each_image_with_its_position(records):
    data = write.transaction(*(kind(picture, position) for kind, picture, position in records))
    assert [
        (part.trait, part.size, part.grey().tobytes(), part.stated_dpi)
        for part in own_parts("ansi-nist", data)
    ] == [
        (TRAITS[position], (picture.width, picture.height), picture.data, (500, 500))
        for _, picture, position in records
    ]


@given(minutiae, fingers, st.sampled_from(write.TYPE_9_LAYOUTS))
def test_type_9_gives_its_minutiae_in_any_layout(wanted, position, layout):
    (part,) = contents(write.transaction(write.type_9(wanted, position, layout))).parts
    assert part.trait == TRAITS[position]
    assert_holds(part, wanted, 2)


@pytest.mark.parametrize(
    "picture",
    [
        saved("PNG"),
        saved("JPEG2000"),
        saved("JPEG2000", no_jp2=True),
        write.Picture(write.lossless_jpeg(GREY.tolist()), 4, 3),
        write.Picture(write.lossless_jpeg(GREY.tolist(), table_class=0), 4, 3),
        write.Picture((GREY.astype(int) * 257).astype(">u2").tobytes(), 4, 3, raw=True, bits=16),
        write.Picture(np.rint(GREY / 255 * 4095).astype(">u2").tobytes(), 4, 3, raw=True, bits=12),
        write.Picture(GREY.repeat(3).tobytes(), 4, 3, raw=True, bits=24),
    ],
)
def test_each_kind_of_image_decodes_exactly(picture):
    (part,) = own_parts("ansi-nist", write.transaction(write.type_14(picture, 2)))
    assert np.array_equal(part.grey(), GREY)


def test_an_ordinary_jpeg_is_unchanged_and_the_records_resolution_beats_its_tag():
    picture = saved("JPEG", dpi=(300, 300))
    (part,) = own_parts("ansi-nist", write.transaction(write.type_14(picture, 2)))
    assert (part.data, part.dpi) == (picture.data, 500)


@pytest.mark.parametrize(
    ("record", "header", "dpi"),
    [
        (write.type_14(RAW, 1, {8: 2, 9: 197, 10: 197}), "00.00", (500, 500)),
        (write.type_14(RAW, 1, {9: 500, 10: 1000}), "19.69", (500, 1000)),
        (write.type_14(RAW, 1, {8: 0, 9: 1, 10: 1}), "19.69", None),
        (write.type_4(RAW, 1, native=True), "39.37", (1000, 1000)),
        (write.type_4(RAW, 1), "00.00", (500, 500)),
    ],
)
def test_resolutions(record, header, dpi):
    (part,) = own_parts("ansi-nist", write.transaction(record, resolution=header))
    assert (part.stated_dpi, bool(part.notes)) == (dpi, dpi is None)


@pytest.mark.parametrize(
    ("data", "field"),
    [
        (write.transaction(write.type_14(RAW, 1, {9: 0, 10: 0})), "14.008 to 14.010"),
        (write.transaction(write.type_14(RAW, 1, {10: 0})), "14.008 to 14.010"),
        (write.transaction(write.type_14(RAW, 1, {9: 197, 10: 197})), "197 × 197 pixels an inch"),
        (write.transaction(write.type_14(RAW, 1, {8: 7})), "unknown unit"),
        (write.transaction(write.type_4(RAW, 1, native=True), resolution="00.00"), "1.012"),
        (write.transaction(write.type_4(RAW, 1), resolution="500"), "1.012"),
        (write.transaction(write.type_9(MINUTIAE, 1, "m1", {131: 0, 132: 0})), "9.130 to 9.132"),
        *(
            (write.finger_record(edition, [(1, RAW)], resolution=(1, 0, 0)), "sampling rate")
            for edition in write.IMAGE_EDITIONS
        ),
    ],
)
def test_a_resolution_that_cannot_be_is_refused_by_name_unless_the_user_gives_one(data, field):
    assert field in refusal(data)
    assert "--dpi" in refusal(data)
    assert [part.given_dpi for part in contents(data, dpi=500).parts] == [500]


def test_a_slap_carries_its_outlines_and_absent_fingers():
    fields = {
        18: [(10, "XX"), (7, "SR")],
        21: [(7, 0, 2, 1, 3), (8, 1, 2, 0, 1), (9, 0, 0, 0, 0), (10, 0, 1, 0, 1), (2, 0, 1, 0, 1)],
        25: [(8, 3, 2, 0, 4, 0, 3, 3)],
    }
    data = write.transaction(
        write.tagged(2, {2: 0, 84: [("03", "UP")]}),
        write.type_14(RAW, 14, fields),
        write.type_4(RAW, 13),
        write.type_14(RAW, 15, {21: [(1, "x")]}),
    )
    left, right, thumbs = own_parts("ansi-nist", data)
    assert (left.trait, right.trait, thumbs.trait) == ("left_slap", "right_slap", "thumbs")
    assert left.regions == {
        "left_index": [(0, 1), (2, 1), (2, 3), (0, 3)],
        "left_middle": [(2, 0), (4, 0), (3, 3)],
        "left_little": None,
    }
    assert (right.regions, thumbs.regions) == ({"right_middle": None}, {})
    assert "14.021" in thumbs.notes[0]


def test_unused_records_are_counted_in_one_note():
    found = contents(
        write.transaction(
            write.tagged(2, {2: 0, 3: "born 1999: see\x1d14.999:below"}),
            write.type_10(saved("PNG"), "TATTOO"),
            write.type_10(RAW),
            *[write.tagged(17, {2: 2, 999: b"\x1c"})] * 2,
            write.type_14(RAW, 22),
            write.tagged(14, {2: 3, 13: 2, 18: [(2, "XX")]}),
            write.tagged(9, {2: 4, 23: "a vendor's"}),
        )
    )
    assert [(part.name, part.trait) for part in found.parts] == [("file (record 4)", "face")]
    (note,) = notes(found)
    assert note.startswith("7 records are not used: 1 × text, 1 × photo of a scar")
    assert "2 × iris" in note


def test_an_image_is_preferred_to_its_minutiae_unless_it_cannot_be_read():
    ready = [write.type_9(MINUTIAE, 2, "m1"), write.type_9(MINUTIAE, 3, "efs", {2: 5})]
    found = contents(write.transaction(*ready, write.type_14(RAW, 2)))
    assert [(part.trait, part.data[:2]) for part in found.parts] == [
        ("right_index", b"P5"),
        ("right_middle", b"FM"),
    ]
    assert notes(found) == ["1 record is not used: 1 × minutiae whose image is used instead"]
    found = contents(write.transaction(*ready, write.type_14(RAW, 2, {6: 5})))
    assert [part.data[:2] for part in found.parts] == [b"FM", b"FM"]
    assert notes(found) == [
        "record 4 is left out: its image has 12 bytes, and 5 × 3 pixels of 8 bits take 15"
    ]


def test_the_records_position_beats_the_users_unless_it_is_unknown():
    def read(position):
        found = contents(
            write.transaction(write.type_14(RAW, 0, {13: position})), trait="left_ring"
        )
        return found.parts[0].trait, len(found.notes)

    assert [read(2), read(0), read([(2,), (3,)])] == [("right_index", 1), *[("left_ring", 0)] * 2]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([write.type_10(RAW, "SCAR")], "no finger or face, only 1 × photo of a scar"),
        ([write.type_14(write.Picture(b"FMR\0", 1, 1), 1)], "not WSQ, JPEG, JPEG 2000 or PNG"),
        ([write.type_14(RAW, 1, {6: 60_000, 7: 60_000})], "50 million uncompressed pixels"),
        ([write.type_14(RAW, 1, {7: "tall"})], "14.007 holds something other than a number"),
        ([write.type_9(MINUTIAE * 51, 1, "efs")], "9.331 is over the limit of 1000"),
        ([write.tagged(2, dict.fromkeys(range(1000, 3001), 1))], "limit of 2000 fields"),
        ([write.tagged(2, {2: 0})] * 1000, "1.003 is over the limit of 1000"),
        ([(14, write.type_10(RAW)[1])], "record 2 (type 14) is not where field 1.003 puts it"),
    ],
)
def test_a_transaction_is_refused_with_its_cause(records, cause):
    assert cause in refusal(write.transaction(*records))


def test_a_transaction_that_travelled_as_text():
    data = write.transaction(write.type_14(saved("PNG"), 1))
    assert "copied as text" in refusal(data.replace(b"\n", b"\r\n"))
    assert (len(contents(data + b"\r\n").parts), notes(contents(data + b"\r\n"))) == (1, [])
    assert notes(contents(data * 2)) == [f"{len(data)} bytes after its last record are not read"]
    assert "XML" in refusal(b"<?xml?><itl:NISTBiometricInformationExchangePackage>")


# ISO 19794 and ANSI INCITS


@given(
    st.sampled_from(write.MINUTIAE_EDITIONS),
    st.lists(st.tuples(fingers, minutiae), min_size=2, max_size=5),
    st.binary(max_size=9),
)
def test_each_finger_becomes_a_record_of_its_own(edition, held, extended):
    found = contents(write.minutiae_record(edition, held, extended=extended))
    kept = extended if edition == "iso2011" else b""
    assert [(part.trait, part.data) for part in found.parts] == [
        (TRAITS[one[0]], write.minutiae_record(edition, [one], extended=kept)) for one in held
    ]


def test_an_ansi_record_of_over_64_kb():
    held = [(1, MINUTIAE), (6, MINUTIAE)]
    found = contents(write.minutiae_record("ansi2004", held, extended=bytes(40_000)))
    assert [part.data for part in found.parts] == [
        write.minutiae_record("ansi2004", [one]) for one in held
    ]


@pytest.mark.parametrize("edition", write.MINUTIAE_EDITIONS)
def test_a_record_of_one_finger_stays_whole_and_unnamed(edition):
    sample = Sample(write.minutiae_record(edition, [(2, MINUTIAE)]))
    assert (split(sample).parts, sample.trait) == ([sample], None)


@given(
    st.sampled_from(write.IMAGE_EDITIONS),
    st.lists(st.tuples(fingers, pictures), min_size=1, max_size=4),
    st.sampled_from([((1, 500, 1000), (500, 1000)), ((2, 197, 197), (500, 500))]),
)
def test_a_finger_record_gives_each_image(edition, held, resolution):
    parts = own_parts("image-records", write.finger_record(edition, held, resolution=resolution[0]))
    # A part's own `grey` would make its pixels square.
    assert [
        (part.trait, part.size, Sample(part.data).grey().tobytes(), part.stated_dpi)
        for part in parts
    ] == [
        (TRAITS[position], (one.width, one.height), one.data, resolution[1])
        for position, one in held
    ]


def test_a_slap_of_2011_carries_its_outlines():
    extended = write.slap_data({2: (0, 1, 2, 3), 3: (2, 0, 4, 0, 3, 3)}, [5])
    data = write.finger_record("iso2011", [(13, saved("PNG"))], extended=extended)
    assert own_parts("image-records", data)[0].regions == {
        "right_index": [(0, 1), (2, 1), (2, 3), (0, 3)],
        "right_middle": [(2, 0), (4, 0), (3, 3)],
        "right_little": None,
    }


@given(st.sampled_from(["iso2005", "iso2011"]), st.integers(0, 30))
def test_a_face_record_gives_each_photo(edition, landmarks):
    photos = [saved("JPEG"), saved("JPEG2000")]
    parts = own_parts("image-records", write.face_record(edition, photos, landmarks))
    assert [(part.trait, part.data) for part in parts] == [("face", one.data) for one in photos]


def test_an_unknown_edition_is_refused():
    assert "edition" in refusal(b"FAC\x00040\0" + bytes(50))


# NBIS


@given(minutiae, st.booleans())
def test_an_xyt_file_gives_its_minutiae_in_either_convention(some, m1):
    wanted = [*some, *MINUTIAE]
    (part,) = contents(write.xyt(wanted, m1=m1), "a.xyt").parts
    assert part.trait == "fingerprint"
    assert_holds(part, wanted, 8, kinds=False)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").encode("utf-16"),
        lambda text: ("Doigt é\n\nx;y;theta;q\n" + text.replace(" ", ";")).encode("cp1252"),
        lambda text: ("# 20 minutiae\n" + text.replace(" ", ".0, ")).encode(),
        lambda text: text.replace(" 50\n", "\n").encode(),
        lambda text: text.replace("\n", ",checked\n").encode(),
    ],
)
def test_an_xyt_file_as_people_save_it(save):
    clean = write.xyt(MINUTIAE)
    assert contents(save(clean.decode()), "A.XYT").parts[0].data == (
        contents(clean, "a.xyt").parts[0].data
    )


def test_the_best_minutiae_of_a_long_xyt_file_are_kept():
    poor = b"".join(b"%d 9 90 3\n" % x for x in range(40))
    good = write.xyt((MINUTIAE * 8)[:150])
    found = contents(poor + good, "a.xyt")
    assert found.parts[0].data == contents(good, "a.xyt").parts[0].data
    assert notes(found) == ["only the best 150 of its 190 minutiae are used"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it lists no minutiae"),
        (b"1 2 3 4\n1 2", "line 2 is not 4 numbers"),
        (b"1,5 2,5 3,5\n", "line 1 is not 3 or 4 numbers"),
        (b"1 2 3\n4 5 600\n", "line 2 has an angle"),
        (b"1 2 3\n99999 5 6\n", "pixels apart"),
        (b"1 2 3\n" * 11_000, "over the limit of 64 kB"),
    ],
    ids=range(6),
)
def test_an_xyt_file_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data, "a.xyt")


@pytest.mark.parametrize("layout", write.TYPE_9_LAYOUTS)
@pytest.mark.parametrize("impression", [4, 7, 14])
def test_a_latent_is_not_the_subjects_finger(layout, impression):
    records = write.type_9(MINUTIAE, 2, layout), write.type_9(MINUTIAE, 3, layout, {3: impression})
    found = contents(write.transaction(*records))
    assert [part.trait for part in found.parts] == ["right_index"]
    assert "latent" in " ".join(notes(found))


def test_a_laterally_reversed_print_is_turned_back():
    mirrored = [(300 - x, y, (180 - angle) % 360, kind) for x, y, angle, kind in MINUTIAE]
    (part,) = contents(write.transaction(write.type_9(mirrored, 2, "efs", {315: "L"}))).parts
    assert_holds(part, MINUTIAE, 2)


def test_an_m1_xyt_file_of_another_extractor_is_known_by_its_angles_range():
    text = "".join(f"{x} {y} {angle // 2} 50\n" for x, y, angle, _ in MINUTIAE)
    assert_holds(contents(text.encode(), "a.xyt").parts[0], MINUTIAE, 3, kinds=False)
