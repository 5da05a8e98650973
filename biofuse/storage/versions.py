"""A logical clock for each record's name, and for each of its fields. No site's time is used."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from biofuse.storage import contents, sites
from biofuse.storage.queries import Transaction

#: The key of the name. A field's is its title, folded.
NAME = ""


class Version(NamedTuple):
    counter: int
    site: str
    #: The uid whose data it is. It goes when that uid is erased.
    owner: str
    #: By site, the highest counter of this value and of those that it has replaced.
    seen: dict[str, int]

    def follows(self, other: Version) -> bool:
        return self.seen.get(other.site, 0) >= other.counter

    def having_seen(self, other: Version) -> Version:
        both = {site: max(n, self.seen.get(site, 0)) for site, n in other.seen.items()}
        return self._replace(seen=self.seen | both)

    def next(self, site: str, owner: str) -> Version:
        counter = 1 + max(self.seen.values(), default=0)
        return Version(counter, site, owner, self.seen | {site: counter})


def read(db: Transaction, person: int, keys: Iterable[str]) -> dict[str, Version]:
    """Those that are stored, and for any other of `keys` the one that the record began with."""
    query = "SELECT versions, uid, edits FROM person_rows WHERE id = ?"
    stored, uid, edits = db.execute(query, (person,)).fetchone()
    data = contents.get(db, stored, person, f"the record #{person}") or b"{}"
    first = dict.fromkeys(keys, Version(edits, "", uid, {"": edits}))
    return first | {key: Version(*one) for key, one in json.loads(data).items()}


def write(db: Transaction, person: int, versions: Mapping[str, Version]) -> None:
    stored = contents.put(db, json.dumps(dict(versions)).encode(), person)
    db.execute("UPDATE person_rows SET versions = ? WHERE id = ?", (stored, person))


def advance(db: Transaction, person: int, keys: list[str], owner: str) -> None:
    """These have been changed here."""
    if keys:
        known, site = read(db, person, keys), sites.own(db)
        write(db, person, known | {key: known[key].next(site, owner) for key in keys})
