import unicodedata

import pytest

from biofuse import InputError
from biofuse.matchers.registry import registry
from biofuse.samples.folders import list_samples
from biofuse.samples.manifest import read_manifest
from biofuse.samples.patterns import Label
from tests import toys


@pytest.mark.parametrize(
    "content",
    [
        'path,person,trait\nscans/é 1.png,007,Right Index\nb.png,"Doe, Zoë",\n'.encode(),
        "\ufeffStaff;;\r\n\r\nTrait;Person;PATH;Note\r\n"
        "right-index;007;scans\\é 1.png;ok\r\n;;\r\n;Doe, Zoë;b.png\r\n".encode(),
        "scans/é 1.png\t007\tright_index\nb.png\tDoe, Zoë\n".encode("utf-16"),
        'sep=,\nfile,subject,finger\nscans/é 1.png, 007 ,RIGHT INDEX\nb.png,"Doe, Zoë"\n'.encode(
            "cp1252"
        ),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, content):
    scan = tmp_path / unicodedata.normalize("NFD", "scans/é 1.png")
    scan.parent.mkdir()
    scan.touch()
    (tmp_path / "m.csv").write_bytes(content)
    samples = list_samples(tmp_path / "m.csv", None, (), registry().traits).samples
    assert [entry.label for entry in samples] == [Label("007", "right_index"), Label("Doe, Zoë")]
    assert samples[0].sample.samefile(scan)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nc,d\n", "needs the header"),
        ("path,person\na.png,\n", "line 2: a sample needs"),
        ("path,person\na.png,Doe, Zoë\n", "line 2: more values"),
        ("path,finger\nm.csv,right_index\n", "line 1: no column is titled person"),
        ("path,person\n", "lists no samples"),
        ("path,subject,person\na.png,b,c\n", "two columns"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, text, cause):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        list_samples(tmp_path / "m.csv", None, (), registry().traits)


def test_an_export_is_still_known_after_its_columns_were_retitled_or_moved(tmp_path):
    text = "Phone;Biofuse ID;PERSON;Trait;Path;Biofuse Created\n'+47 1;3;'=Ann;face;a.bft;\n"
    (tmp_path / "m.csv").write_text(text)
    ((label, _, fields),) = read_manifest(tmp_path / "m.csv")
    assert label == Label("=Ann", "face", None, ("biofuse_id", "3"))
    assert fields == {"Phone": "+47 1"}


def test_a_manifest_enrolls_and_identifies_and_names_stay_text(cli, tmp_path):
    toys.write(tmp_path, ["a", "b"])
    name = "=1+1'); DROP TABLE people;-- <b>\x1b[31m"
    (tmp_path / "m.csv").write_text(f'path,person\na/0.vec,"{name}"\nb/0.vec,b\ngone.vec,c\n')
    result = cli("enroll", tmp_path / "g.db", tmp_path / "m.csv", "--matcher", "toy")
    assert result.exit_code == 1
    assert "gone.vec: cannot be read" in result.stderr
    shown = cli("identify", tmp_path / "g.db", tmp_path / "m.csv").stdout
    assert "MATCH =1+1'); DROP TABLE people;-- <b>\\x1b[31m" in shown
    assert cli("remove", tmp_path / "g.db", name).exit_code == 0
