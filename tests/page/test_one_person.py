"""Nothing on a screen outlives the person whom it is about."""

import json
import random
import shutil

import pytest
from selenium.webdriver import Keys

from tests.browsers import both_widths
from tests.servers import TOKEN

pytestmark = pytest.mark.slow


@both_widths
def test_an_applicants_fields_and_choices_reach_no_other_record(visit, enrolled, prints, width):
    page = visit(width, "#enroll")
    page.click("Add a field")
    page.press("born", Keys.TAB, "2011")
    page.go("People")
    page.click("ben")
    page.click("Add samples")
    page.shows("Adding to ben (record 2)")
    page.choose(prints("probes/ben"))
    page.click("Enroll")
    page.shows("Stored 1 sample")
    assert enrolled.records.show("ben").fields == {}

    page.go("Enroll")
    assert page.value("Value") == "2011"
    page.choose(prints("probes/stranger"))
    page.type("Name", "ADA\n")
    page.click("Same person: add to ada")
    page.shows("These samples do not match ada's")
    page.check("not-theirs")
    page.click("Change")
    page.type("Name", "ADA\n")
    page.shows("Enroll anyway")
    page.type("Name", "dee")
    page.lacks("Enroll anyway")
    page.click("Enroll")
    page.shows("dee is enrolled")
    assert (len(enrolled.records.show("ada").samples), enrolled.count()) == (2, 4)


def test_a_similar_name_alone_joins_nobody(visit, gallery, prints, tmp_path):
    gallery.enroll({"ada": {"right_index": prints("enroll/ada")}})
    gallery.enroll({"cy": {"fingerprint": prints("enroll/cy")}})
    page = visit(path="#enroll")
    page.choose(shutil.copy(prints("enroll/ben", "left_index"), tmp_path / "a.png"))
    page.type("Name", "Ada\n")
    page.shows("Choose which finger")
    page.select("Shows", "Left index")
    page.click("Enroll")
    page.click("Same person: add to ada")
    page.shows("Take one that it has: right index")
    assert len(gallery.records.show("ada").samples) == 1


@both_widths
def test_an_answered_attempt_changes_only_for_the_same_person(visit, enrolled, prints, width):
    page = visit(width)
    page.choose(prints("probes/stranger"), prints("probes/stranger", "left_index"))
    page.type("The name", "BEN\n")
    page.shows("No, this is not BEN")
    assert not page.find("button", "Remove").is_enabled()
    page.choose(prints("probes/ben"))
    page.check("whose")
    page.click("The same person's")
    page.until(lambda: len(page.all("li.card")) == 3)
    assert page.value("The name") == "BEN"
    page.click("Verify")
    page.find(".answer")
    page.choose(prints("probes/ada"))
    page.click("The next person's")
    page.until(lambda: (len(page.all("li.card")), page.value("The name")) == (1, ""))

    page.hold("identify")
    page.click("Identify")
    page.click("Clear")
    page.release()
    page.choose(prints("probes/ben"))
    page.click("Identify")
    page.shows("This is ben")
    page.go("People")
    page.go("Identify")
    assert (page.all(".answer"), page.all("li.card")) == ([], [])


@both_widths
def test_the_next_token_sees_nothing_of_the_last(visit, enrolled, prints, width):
    page = visit(width, "#person/1", token=TOKEN)
    page.type("Token", enrolled.tokens.add("first", "admin")[1] + "\n")
    page.click("Erase this person")
    enrolled.tokens.revoke("first", force=True)
    page.shows("that token was revoked")
    page.check("revoked")
    page.type("Token", TOKEN + "\n")
    page.find("h1", "Identify")
    assert "ada" not in page.driver.page_source

    page.go("Compare")
    page.choose(prints("probes/ada"))
    page.type("Or someone enrolled", "ada", at=1)
    page.click("ada")
    page.shows("These match")
    enrolled.records.remove("ada", trait="right_index")
    page.lacks("These match")


# Each request's address, files and fields, beside all that the screen shows at that moment.
RECORD = """const real = fetch;
window.sent = [];
window.fetch = (url, request) => {
  if (request.body instanceof FormData && !url.pathname.includes("quality")) {
    const screen = document.querySelector("main");
    const boxes = screen.querySelectorAll("input:not([type]), textarea");
    const typed = [...boxes].map((one) => one.value);
    sent.push({
      path: decodeURIComponent(url.pathname),
      record: url.searchParams.get("record"),
      files: [...request.body.values()].filter((one) => one.name).map((one) => one.name),
      fields: request.body.get("fields") ?? "{}",
      shown: [screen.innerText, ...typed].join(" "),
    });
  }
  return real(url, request);
};"""
BUSY = ".status.busy:not(:empty), .parts > .muted"


@pytest.mark.parametrize(("seed", "width"), [(1, 1280), (2, 390)])
def test_a_random_walk_sends_only_the_present_persons_data(
    visit, enrolled, prints, tmp_path, seed, width
):
    """All that is typed or chosen carries the number of the person who is at that screen then."""
    rng, page = random.Random(seed), visit(width)
    page.find("h1", "Identify")
    page.driver.execute_script(RECORD)
    present, screen, requests = {}, "identify", 0

    def usable(selector, *words):
        return [one for text in words for one in page.all(selector, text) if one.is_enabled()]

    def press(control):
        page.driver.execute_script("arguments[0].click()", control)

    for step in range(170):
        page.until(lambda: page.all("dialog") or not page.all(BUSY))
        mark, action = f"n{present.setdefault(screen, step)}n", rng.random()
        for request in page.driver.execute_script("return sent.splice(0)"):
            requests += 1
            texts = [*request["files"], *json.loads(request["fields"]).values()]
            assert all(mark in text and text in request["shown"] for text in texts), request
            name = request["path"].split("/")[2:]
            if record := request["record"] or (name and name[0][0] == "#" and name[0][1:]):
                assert f"(record {record})" in request["shown"], request
            elif name and "exchanges" not in request["path"]:
                assert mark in name[0], request
                assert name[0] in request["shown"], request
        answered = bool(page.all(".answer"))
        if page.all("dialog"):
            press(rng.choice(usable("button", "Cancel", "The same", "Add", "Another", "Use")))
        elif action < 0.12:
            if answered and not page.all("h2", "Not enrolled yet"):
                del present[screen]
            screen = rng.choice(["identify", "identify", "enroll", "enroll", "enroll/1", "steps"])
            page.driver.execute_script("location.hash = 'people'")
            page.find("h1", "People")
            page.driver.execute_script("location.hash = arguments[0]", screen)
            page.shows("Adding to" if "/" in screen else "ample")
        elif action < 0.2 or (screen == "steps" and not page.all("label", "Drop")):
            for control in usable("button", "Clear", "Next person", "Start")[:1]:
                press(control)
                present[screen] = step
        elif action < 0.45 and usable("input[type=file]", ""):
            if answered and screen == "identify":
                press(page.find("button", "Same person"))
            who = "ada" if "/" in screen else rng.choice(["ada", "ben", "stranger"])
            finger = rng.choice(["right_index", "left_index"])
            for control in usable("button", f"Remove {mark}")[1:]:
                press(control)
            copy = tmp_path / f"{mark} {step} {finger}.png"
            page.choose(shutil.copy(prints(f"probes/{who}", finger), copy))
        elif action < 0.6:
            for box in usable("form input:not([type])", "")[: screen in ("enroll", "identify")]:
                if not box.get_attribute("placeholder"):
                    box.send_keys(Keys.CONTROL, "a", Keys.NULL, f"{mark} {step}")
        elif action < 0.66:
            for control in usable("button", "Add a field"):
                press(control)
                page.press(f"field {step}", Keys.TAB, mark)
        elif controls := usable("main button", "Identify", "Verify", "Enroll", "Same person"):
            press(rng.choice(controls))
    assert requests >= 10
