"""Every hit in a folder, and the true best candidates of a gallery."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

import biofuse
from tests import toys


def test_many_samples_of_one_person_are_all_hits(tmp_path):
    for number, person in enumerate(["ada"] * 12 + toys.people(24)):
        (tmp_path / f"{number}.vec").write_bytes(toys.sample(person, number=number).data)
    found, lost = (
        biofuse.find(tmp_path, toys.sample(name, number=99), matchers=["graded"])
        for name in ("ada", "eve")
    )
    assert found.decision == "match"
    assert {Path(hit.file).stem for hit in found.hits} == set(map(str, range(12)))
    scores = [hit.score for hit in found.hits]
    assert scores == sorted(scores, reverse=True)
    assert (lost.decision, lost.cause, lost.hits) == ("no_match", "stranger", ())


def test_a_face_is_found_in_a_group_photo(data, face_models, tmp_path, cli):
    people = [sorted(one.iterdir()) for one in sorted((data / "faces/lfw").iterdir())[:3]]
    (folder := tmp_path / "2024-party").mkdir()
    group = Image.new("RGB", (750, 250))
    for at, own in enumerate(people):
        group.paste(Image.open(own[1]), (250 * at, 0))
        Image.open(own[2]).save(folder / f"{at}.jpg")
    group.save(folder / "=all.jpg")
    hits = json.loads(cli("find", tmp_path, people[1][0], "--json").stdout)["hits"]
    boxes = {Path(hit["file"]).name: hit["box"] for hit in hits}
    assert set(boxes) == {"1.jpg", "=all.jpg"}
    assert 250 < boxes["=all.jpg"][0] < 450
    result = cli("find", folder, people[1][0], "--csv", "--out", tmp_path / "hits.png")
    assert {Path(row["file"]).name for row in csv.DictReader(result.stdout.splitlines())} == {
        *boxes
    }
    with Image.open(tmp_path / "hits.png") as sheet:
        assert sheet.width > 300


@pytest.mark.slow
@pytest.mark.parametrize("matcher", ["toy", "screened", "indexed"])
def test_the_top_twenty_are_the_true_best(gallery, tmp_path, cli, matcher):
    names, probe = toys.people(300), toys.vector("p0007", sample=1)
    gallery.enroll({name: toys.sample(name, number=0) for name in names}, matchers=[matcher])
    (file := tmp_path / "probe.vec").write_bytes(toys.encoded(probe))
    cli("identify", gallery.path, file, "--top", 20, "--candidates", tmp_path / "c.csv")
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text("utf-8-sig").splitlines()))
    best = sorted(names, key=lambda name: -probe @ toys.vector(name))[:20]
    assert [row["person"] for row in rows] == best


def test_each_drawn_candidate_has_the_threshold_of_its_own_trait(gallery, tmp_path, monkeypatch):
    for trait, names in (("a", toys.people(40)), ("b", toys.people(60, 40))):
        gallery.enroll({name: {trait: toys.sample(name)} for name in names}, matchers=["toy"])
    (file := tmp_path / "probe.vec").write_bytes(toys.encoded(toys.vector("p0007", sample=2)))
    answer = gallery.identify({"a": file, "b": file}, biofuse.Options(top=20))
    answer = replace(answer, thresholds={"a/toy": 0.25, "b/toy": 0.75})
    monkeypatch.setattr("biofuse.search.drawing.sheet", lambda rows: rows[0][1:])
    needed = [one.lines[1].partition("needs ")[2] for one in gallery.examine.sheet([answer])]
    assert needed == ["0.25)" if "a/toy" in one.scores else "0.75)" for one in answer.candidates]
    assert len(set(needed)) == 2
