"""Answers are no surer than they are, and a clerk or a supervisor can act on them."""

import csv

import pytest
from PIL import Image, ImageFilter

from biofuse import Gallery
from tests.browsers import both_widths

pytestmark = pytest.mark.slow


@pytest.fixture
def poor(prints, tmp_path):
    """A small, blurred part of a stranger's finger."""
    image = Image.open(prints("probes/stranger"))
    part = Image.new("L", image.size, 255)
    x, y = image.width // 2 - 55, image.height // 2 + 20
    part.paste(image.crop((x, y, x + 110, y + 100)).filter(ImageFilter.GaussianBlur(2)), (x, y))
    part.save(path := tmp_path / "poor right_index.png")
    return path


@both_widths
def test_a_poor_or_rescaled_scan_gets_no_firm_answer(
    visit, enrolled, prints, poor, tmp_path, width
):
    image = Image.open(prints("probes/ben"))
    large = tmp_path / "right_index.png"
    image.resize((int(1.35 * image.width), int(1.35 * image.height))).save(large)
    page = visit(width, "#enroll")
    page.choose(large)
    page.type("Name", "again\n")
    page.click("Use it anyway")
    page.shows("Not enrolled yet")
    page.click("Clear")
    page.choose(poor)
    page.type("Name", "dee\n")
    page.click("Use it anyway")
    page.find(".answer.warn")
    page.check("poor")
    page.go("Compare")
    page.choose(poor)
    page.choose(prints("enroll/cy"), at=1)
    page.shows("A sample is too poor to tell")
    assert "do not match" not in page.text


@both_widths
def test_each_sample_has_its_say(visit, enrolled, prints, width):
    mixed = {
        "right_index": prints("probes/ada"),
        "left_index": prints("probes/stranger", "left_index"),
    }
    enrolled.enroll({"twin": mixed})
    enrolled.enroll({"ben": {"right_index": prints("probes/stranger")}})
    page = visit(width, "#review")
    page.until(lambda: len(page.all("button", "Compare")) > 1)
    page.click("Compare")
    page.shows("The samples disagree")
    page.shows("Left index: These do not match")
    page.click("Same person: keep ada")
    page.shows("This cannot be undone")
    page.click("Cancel")
    page.click("Compare", len(page.all("button", "Compare")) - 1)
    page.shows("These do not match")
    page.shows("held sample")
    page.check("review-samples")
    page.go("Identify")
    page.choose(prints("probes/ada"))
    page.click("Identify")
    page.shows("Also on record as")
    page.shows("agrees")
    page.check("also")
    page.driver.execute_script("location.hash = 'person/2'")
    page.shows("Suspect: not searched")


@both_widths
def test_step_by_step(visit, enrolled, prints, poor, width):
    page = visit(width, "#steps")
    page.click("Start")
    page.find("h2", "Give this next")
    assert len([one for one in page.all("input[type=radio]") if one.is_enabled()]) == 2
    page.click("Left index")
    page.choose(prints("probes/ada"))
    page.until(lambda: page.all(".answer") or "Not sure yet" in page.text)
    if not page.all(".answer"):
        page.choose(prints("probes/ada", "left_index"))
    page.shows("Check which finger was given")
    page.click("Start with the next person")
    page.find("h2", "Give this next")
    page.click("Right index")
    page.choose(poor)
    page.shows("Too small; place the whole pad")
    page.check("steps-poor")
    page.click("Skip")
    page.click("Finish")
    page.find(".answer.warn")


@both_widths
def test_files_that_cannot_be_used_are_explained(visit, tmp_path, width):
    (tmp_path / "notes.txt").write_text("born 1980")
    Image.new("L", (400, 400), 255).save(tmp_path / "blank.png")
    Image.new("L", (400, 400), 255).save(tmp_path / "form.pdf")
    with (tmp_path / "huge.tif").open("wb") as huge:
        huge.truncate(2**27)
    page = visit(width)
    for name, words in {
        "notes.txt": "This file cannot be read",
        "blank.png": "No fingerprint or face can be seen",
        "form.pdf": "This is a PDF document",
        "huge.tif": "This file is too large",
    }.items():
        page.choose(tmp_path / name)
        page.shows(words)
    page.check("unusable")


@both_widths
def test_one_print_of_a_card_is_dropped(visit, gallery, data, width):
    page = visit(width, "#enroll")
    page.choose(next(data.rglob("type-4-tpcard.an2")))
    page.click("Separate the prints")
    page.until(lambda: len(page.all("li.card")) > 9 and "Checking" not in page.text)
    cards = len(page.all("li.card"))
    page.click("Remove")
    page.check("card")
    page.type("Name", "ann\n")
    page.until(lambda: page.all(".answer") or page.all("dialog"))
    if page.all("dialog"):
        page.click("Use it anyway")
    page.shows("ann is enrolled")
    assert (len(gallery.records.show("ann").samples), gallery.review.pending().total) == (
        cards - 1,
        0,
    )


@both_widths
def test_namesakes_and_records_that_have_gone(visit, enrolled, prints, width):
    page = visit(width, "#enroll")
    page.choose(prints("probes/stranger"))
    page.type("Name", "ada\n")
    page.check("namesake")
    page.click("Another person with this name")
    page.click("Open the record")
    page.type("Find their other record", "ada")
    page.shows("ada (record 4)")
    page.hold("duplicates")
    page.click("ada (record 1)")
    page.shows("This cannot be undone")
    page.click("Cancel")
    enrolled.records.merge("cy", 4)
    page.click("Open the record that it was merged into")
    page.shows("enroll: added 1 sample")
    enrolled.remove("cy")
    page.shows("Record 3 has been erased")
    page.check("erased")
    page.click("Back to People")
    page.shows("ada (record 1)")


def test_a_merge_during_a_slow_comparison_is_not_dropped(visit, enrolled, prints):
    enrolled.enroll({"twin": {"right_index": prints("probes/ada")}})
    page = visit(path="#review")
    page.hold("compare")
    page.click("Compare")
    page.click("Same person: keep ada")
    page.click("Merge")
    page.shows("Nothing waits")
    assert enrolled.count() == 3


def test_a_delivery_names_whom_it_takes_something_from(visit, enrolled, tmp_path):
    with Gallery(tmp_path / "north.db", create=True) as north:
        north.sync(enrolled.path)
        north.remove("ben")
        north.records.remove("ada", trait="left_index")
        north.changes(tmp_path / "delivery", plain=True)
    page = visit(path="#admin")
    page.choose(tmp_path / "delivery")
    page.shows("erased: 1, samples erased: 1. To be erased: ben. To lose samples: ada.")
    page.check("losses")
    assert "ben" in enrolled


def test_two_spellings_of_a_field_are_refused(visit, enrolled):
    record = enrolled.records.update("ada", changes={"note": "first"})
    page = visit(path=f"#person/{record.id}")
    page.click("Add a field")
    page.type("Field", "Note", at=1)
    page.type("Value", "second", at=1)
    page.click("Save")
    page.shows("Two fields are named note")
    assert enrolled.records.show("ada").fields == {"note": "first"}


@both_widths
def test_a_supervisor_traces_an_erasure_and_joins_sites(visit, enrolled, tmp_path, width):
    uid, page = enrolled.records.show("ben").uid, visit(width, "#admin")
    enrolled.changes(old := tmp_path / "old", key="the key that the sites share")
    secret = enrolled.tokens.add("night shift", "admin")[1]
    page.client.delete("/people/ben", headers={"Authorization": f"Bearer {secret}"})
    enrolled.tokens.revoke("night shift", force=True)
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path / "saved")}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    page.type("About", uid)
    page.select("Action", "remove")
    page.click("Filter")
    page.lacks("enroll: added")
    assert "night shift (token 1)" in page.find("table", "WhenWho").text
    page.click("Download these entries")
    sheet = page.until(lambda: next(tmp_path.glob("saved/gallery-audit-*.csv"), None))
    (row,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert (row["actor_name"], row["person"], row["person_name"]) == ("night shift", "2", "")

    page.type("Key", "the key that the sites share")
    page.click("Download changes")
    page.until(lambda: next(tmp_path.glob("saved/gallery-changes-*.db"), None))
    page.choose(old)
    page.click("Bring in")
    page.shows("Brought in. People added: 0")
    page.click("Search for duplicates")
    page.shows("Found 0 pairs")
    page.check("supervisor")
    assert "ben" not in enrolled


def test_claims_that_are_shared_false_or_unknown(visit, enrolled, prints):
    enrolled.records.rename("ben", "Ann Lee")
    sent = {"right_index": prints("probes/stranger").read_bytes()}
    page = visit()
    page.client.post("/people/Ann Lee?new=true", files=sent)
    page.choose(prints("probes/ada"))
    page.type("The name", "nobody\n")
    page.shows("nobody is not enrolled")
    page.choose(prints("probes/ben"))
    page.click("The next person's")
    page.until(lambda: not page.all("dialog") and "nobody is not" not in page.text)
    page.type("The name", "ann lee\n")
    page.shows("Yes, this is Ann Lee (record 2)")
    page.click("Same person")
    page.type("The name", "cy\n")
    page.shows("No, this is not cy")
    page.click("Next person")
    page.choose(prints("probes/stranger", "left_index"))
    page.click("Identify")
    page.shows("1 of 4 people were not compared")
    page.find(".answer.warn")


def test_a_new_trait_is_confirmed_and_its_outcome_waits_to_be_seen(visit, gallery, prints):
    gallery.enroll({"ada": {"right_index": prints("enroll/ada")}})
    page = visit(path="#enroll/1")
    page.choose(prints("probes/ada"), prints("probes/ada", "left_index"))
    page.hold("people/")
    page.click("Enroll")
    page.shows("nothing to check these against: left index")
    page.click("Add them")
    page.go("People")
    page.release()
    page.until(lambda: len(gallery.records.show(1).samples) == 3)
    page.shows("Left index")
    page.driver.back()
    page.shows("Stored 2 samples")
    page.driver.execute_script("location.hash = 'enroll/99'")
    page.shows("Back to People")
