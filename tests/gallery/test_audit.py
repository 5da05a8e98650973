import json
import sqlite3
from contextlib import closing

import pytest

from biofuse import Gallery, InputError, NotFound
from tests import toys


@pytest.fixture
def held(gallery):
    people = {f"person-{n}": {t: toys.sample(n, t, 0) for t in "ab"} for n in range(4)}
    gallery.enroll(people, matchers=["toy", "twin"], fields={"person-0": {"site": "person's site"}})
    return gallery


def test_every_change_is_recorded_by_id_alone(held, tmp_path):
    with held.audit.acting_as("desk 3"):
        held.enroll({"person-again": {"a": toys.sample(0, "a")}}, strict=True)
        held.enroll({"person-again": {"a": toys.sample(0, "a")}})
    held.review.dismiss(1)
    held.calibrate({"person-1": {"a": toys.sample(1, "a")}})
    held.records.update("person-1", name="person-new", changes={"site": "person's home"})
    held.records.merge("person-2", "person-3")
    held.records.remove("person-2", trait="b")
    held.tokens.revoke(held.tokens.add("kiosk", "search")[0].id)
    held.drop("twin")
    held.backup(tmp_path / "copy.db")
    held.export(tmp_path / "out")
    held.encrypt("a long enough key")
    held.decrypt()
    held.remove(*held.people())
    entries = list(held.audit.entries(after=4))
    assert [(e.action, e.person, e.other) for e in entries[:8]] == [
        ("enroll", None, 1),
        ("enroll", 5, 1),
        ("review", 5, 1),
        ("calibrate", 2, None),
        ("rename", 2, None),
        ("set", 2, None),
        ("merge", 3, 4),
        ("remove_samples", 3, None),
    ]
    later = ["token_add", "token_revoke", "drop", "backup", "export", "encrypt", "decrypt"]
    assert [e.action for e in entries[8:]] == later + 4 * ["remove"]
    assert (entries[0].actor, entries[0].result) == ("desk 3", "refused: duplicate")
    assert entries[2].actor.startswith("user ")
    assert [e.action for e in held.audit.entries(person="#4")] == ["enroll", "merge"]
    assert held.audit.verify().intact
    assert not any(word in held.path.read_bytes() for word in (b"person-", b"person's"))


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE audit SET actor = 'user x' WHERE number = 2", "entry 2 has been changed"),
        ("UPDATE audit SET person = NULL WHERE number = 4", "entry 4 has been changed"),
        ("UPDATE audit SET time = 'x', hash = 7 WHERE number = 1", "entry 1 has been changed"),
        ("DELETE FROM audit WHERE number = 1", "entry 1 is missing"),
        ("DELETE FROM audit WHERE number = 4", "after 3 are missing"),
        ("DELETE FROM audit", "after 0 are missing"),
        ("INSERT INTO audit VALUES (5, 0, 'x', 'remove', 1, NULL, '', x'00')", "entry 5"),
    ],
)
def test_tampering_shows(held, cli, statement, problem):
    assert cli("audit", held.path, "--verify").exit_code == 0
    with closing(sqlite3.connect(held.path, isolation_level=None)) as db:
        db.execute(statement)
    assert cli("audit", held.path).exit_code == 0
    result = cli("audit", held.path, "--verify")
    assert (result.exit_code, problem in result.stdout) == (1, True)
    held.records.rename("person-0", "later")
    assert not held.audit.verify().intact


def test_a_kept_head_shows_a_trail_that_was_put_back(held, cli, tmp_path):
    held.backup(tmp_path / "earlier.db")
    held.remove("person-0")
    head = json.loads(cli("audit", held.path, "--verify", "--json").stdout)["head"]
    held.remove("person-1")
    assert cli("audit", held.path, "--head", head).exit_code == 0
    assert cli("audit", tmp_path / "earlier.db", "--head", head).exit_code == 1


def test_a_token_is_stored_hashed_and_can_be_revoked(held, cli):
    secret = cli("tokens", held.path, "add", "Desk", "--role", "enroll").stdout.strip()
    assert (held.tokens.find(secret).role, held.tokens.find(secret[:-1])) == ("enroll", None)
    assert secret.encode() not in held.path.read_bytes()
    assert secret not in cli("tokens", held.path, "list", "--json").stdout
    with pytest.raises(InputError, match="there is a token"):
        held.tokens.add("desk", "admin")
    assert cli("tokens", held.path, "revoke", "desk").exit_code == 0
    assert held.tokens.find(secret) is None
    with pytest.raises(NotFound):
        held.tokens.revoke("desk")


def test_an_audit_entry_does_not_change_the_revision(gallery):
    gallery.enroll({"ann": toys.sample("ann")}, matchers=["toy"])
    before = gallery.revision()
    with Gallery(gallery.path) as other:
        for one in (gallery, other):
            one.audit.record_search("identify", one.identify(toys.sample("ann")))
        assert gallery.revision() == before
        other.records.update("ann", name="anne")
    assert gallery.revision() != before
