import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biofuse import InputError, read_scores
from biofuse.scores import parameters as limits
from biofuse.scores.files import read_any, read_lists
from tests import layouts

MATRIX = [["", "007", "Zoë"], ["007", "0.9", "0.25"], ["Zoë", "", "1.5"]]
LONG = [
    ["probe", "template", "score"],
    ["007", "007", "0.9"],
    ["007", "Zoë", "0.25"],
    ["Zoë", "Zoë", "1.5"],
]
EXPECTED = {("007", "007"): 0.9, ("007", "Zoë"): 0.25, ("Zoë", "Zoë"): 1.5}


def pairs(table):
    return {
        (table.probes.people[row], table.templates.people[column]): value
        for row, column, value in zip(table.rows, table.columns, table.values, strict=True)
    }


def read(folder, text, **options):
    (folder / "scores.csv").write_text(text, encoding="utf-8")
    return read_scores(folder / "scores.csv", **options)


@given(
    rows=st.sampled_from([MATRIX, LONG, LONG[1:], [row[::-1] for row in LONG]]),
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Scores of March"]),
    quoted=st.booleans(),
    decimal_comma=st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, rows, separator, newline, encoding, title, quoted, decimal_comma
):
    def cell(text):
        text = (
            text.replace(".", ",") if decimal_comma and (quoted or "," not in separator) else text
        )
        return f'"{text}"' if quoted else text

    path = tmp_path_factory.mktemp("table") / "scores.csv"
    path.write_bytes(
        newline.join([title, *(separator.join(map(cell, row)) for row in rows)]).encode(encoding)
    )
    assert pairs(read_scores(path)) == EXPECTED


@pytest.mark.parametrize("rows", [MATRIX, LONG])
def test_a_table_that_was_pasted_with_its_code_fence(tmp_path, rows):
    table = read(tmp_path, "\n".join(["```csv", *map(",".join, rows), "```"]))
    assert pairs(table) == EXPECTED
    assert list(table.probes.people) == ["007", "Zoë"]


def test_a_row_that_only_starts_like_a_code_fence_is_kept(tmp_path):
    assert pairs(read(tmp_path, "probe,template,score\na,a,2\n```b,a,1"))["```b", "a"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "007 007 a 0.9\nZoë 007 a 0.25\nZoë Zoë b 1.5",
        "007 m 007 a 0,9\nZoë m 007 a 0,25\nZoë m Zoë b 1,5",
        "bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score\n"
        "007,007,a,,0.9\nZoë,007,a,,0.25\nZoë,Zoë,b,,1.5\nZoë,Zoë,c,print,1.4",
    ],
)
def test_bobs_layouts(tmp_path, text):
    assert pairs(read(tmp_path, text)) == EXPECTED


def test_failure_markers_and_absent_pairs_are_missing(tmp_path):
    table = read(tmp_path, ",a,b\na,5,-1\nb,NaN,7\n")
    assert (pairs(table), table.missing, table.marker) == ({("a", "a"): 5, ("b", "b"): 7}, 2, -1)
    assert np.isnan(table.matrix()).tolist() == [[False, True], [True, False]]
    assert len(read(tmp_path, ",a,b\na,1,-1\nb,-0.98,1\n").values) == 4
    assert len(read(tmp_path, ",a,b\na,1,0\nb,0,1\n", missing=0).values) == 2


def test_a_marker_is_missing_before_distances_are_negated(tmp_path):
    assert pairs(read(tmp_path, ",a,b\na,2,-1\n", distance=True)) == {("a", "a"): -2}


def test_a_repeated_pair_is_another_sample_of_the_probe(tmp_path):
    table = read(tmp_path, "a,a,1\na,b,2\na,a,3\na,b,4\n")
    assert (table.probes.ids, table.matrix().tolist()) == (["a", "a#2"], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("probe,template,score\na,a,high\n", "line 2: 'high' is not a score"),
        ("probe;template;score\na;a;0.5\na;b;1,234\n", "line 3.*thousands"),
        (",a,b\na,1,2,3\nb,1,2\nc,1,2\n", "line 2"),
        (",a,b\na,1,2\nb,1,2\nTotal,2,4\n", "line 4: 'Total'"),
        (",A,B\na,1,2\nb,1,2\n", "spell mates alike"),
        ("0.1\n0.2\n", "--genuine"),
        ("1 0.9\n-1 0.2\n", "no ids"),
        ("1,2,3,4,5,6\n1,2,3,4,5,6\n", "needs ids"),
        ("a\0b", "not a text file"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_numpy_files(tmp_path):
    matrix = np.array([[0.9, 0.25], [np.nan, 1.5]])
    np.savez(tmp_path / "a.npz", scores=matrix, probes=["007", "Zoë"], templates=["007", "Zoë"])
    np.save(tmp_path / "b.npy", matrix)
    np.savez(tmp_path / "c.npz", embedding=[[1, 0], [0.5, 0.5]], person=["a", "b"])
    np.save(tmp_path / "d.npy", np.array([{}], dtype=object))
    assert pairs(read_scores(tmp_path / "a.npz")) == EXPECTED
    assert pairs(read_scores(tmp_path / "b.npy"))["0", "1"] == 0.25
    assert pairs(read_scores(tmp_path / "c.npz")) == {("a", "b"): 0.5, ("b", "a"): 0.5}
    with pytest.raises(InputError, match="not plain numpy"):
        read_scores(tmp_path / "d.npy")


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SCORES", 3)
    np.save(tmp_path / "b.npy", np.ones((2, 2)))
    with pytest.raises(InputError, match="over the limit"):
        read_scores(tmp_path / "b.npy")


def test_the_bssr1_layout(tmp_path):
    matrices = layouts.bssr1(tmp_path, people=5)
    table = read_scores(tmp_path / "sims/dos/face/C")
    assert table.probes.people[:3] == ["s0", "s0", "s1"]
    assert table.matrix() == pytest.approx(matrices["C"], abs=1e-5)
    with pytest.raises(InputError, match="several matchers"):
        read_scores(tmp_path)


def test_the_public_samples(data):
    bob, pyeer = data / "scores/bob", data / "scores/pyeer"
    four, five = read_scores(bob / "dev-4col.txt"), read_scores(bob / "dev-5col.txt")
    assert four.values.tolist() == five.values.tolist()
    assert np.equal(*four.people()[1:]).sum() == 390
    assert read_any(bob / "dev-1.txt").missing == 54
    assert read_scores(data / "scores/bssr1-set1/face-C.csv").missing == 517
    labelled = read_any(pyeer / "exp1_scores.txt", mates=pyeer / "exp1_tp.txt")
    assert np.equal(*labelled.people()[1:]).sum() == 85
    assert len(read_lists(pyeer / "exp1_true.txt", pyeer / "exp1_false.txt").genuine) == 2793
