"""What is recorded of a person beside their samples, and joining two records."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from biofuse.errors import DamagedRecord
from biofuse.samples.names import folded
from biofuse.storage import (
    contents,
    erasure,
    modalities,
    people,
    reviews,
    sites,
    times,
    uids,
    versions,
)
from biofuse.storage.queries import IN_LIST, Transaction, listed


def read_times(db: Transaction, person: int) -> tuple[str | None, str | None]:
    """When they were created and last changed. Both are unknown for anyone from format 1."""
    row = db.execute("SELECT created, changed FROM person_rows WHERE id = ?", (person,)).fetchone()
    return times.if_known(row[0]), times.if_known(row[1])


def read_fields(db: Transaction, person: int) -> dict[str, str]:
    rows = _field_rows(db, "AND r.id = ?", person)
    return next((_checked_fields(db, *row) for row in rows), {})


def all_fields(db: Transaction, among: Iterable[int] | None = None) -> dict[int, dict[str, str]]:
    """By id, of those who have any."""
    rows = (
        _field_rows(db) if among is None else _field_rows(db, f"AND r.id {IN_LIST}", *listed(among))
    )
    return {row[0]: _checked_fields(db, *row) for row in rows}


def damaged_fields(db: Transaction) -> Iterator[str]:
    for row in _field_rows(db):
        try:
            _checked_fields(db, *row)
        except DamagedRecord as error:
            yield str(error)


def write_fields(db: Transaction, person: int, fields: Mapping[str, str]) -> None:
    try:
        before = read_fields(db, person)
    except DamagedRecord:
        before = {}
    changed = {folded(title) for title, _ in before.items() ^ fields.items()}
    versions.advance(db, person, sorted(changed), uids.founder(db, person) or "")
    data = json.dumps(dict(fields), ensure_ascii=False).encode() if fields else None
    row = (contents.put(db, data, person), times.now(), person)
    db.execute("UPDATE person_rows SET fields = ?, changed = ? WHERE id = ?", row)


def merge(db: Transaction, keep: int, other: int, fields: Mapping[str, str]) -> None:
    """Move the other's samples and reviews, and erase the rest of them. `fields` are of both."""
    is_member = people.is_member(db, keep) or people.is_member(db, other)
    joined = _merged_versions(db, keep, other, fields)
    write_fields(db, keep, fields)
    versions.write(db, keep, joined)
    if (name := people.name_of(db, other) or "") != people.name_of(db, keep):
        people.forget_name_in_paths(db, other, name)
    # Two sites may each have enrolled one file.
    held = {sample.key for sample in people.samples_of(db, keep) if sample.enrolled}
    move_samples(db, moved := people.samples_of(db, other), keep)
    reviews.move(db, other, keep)
    uids.join(db, keep, other)
    take_creation(db, keep, read_creation(db, other))
    people.mark_changed(db, keep)
    erasure.delete_here(db, [other])
    erasure.delete_samples(db, [sample.id for sample in moved if sample.key in held])
    erasure.review_if_empty(db, keep, is_member=is_member)


def move_samples(db: Transaction, samples: Iterable[people.StoredSample], person: int) -> None:
    for sample in samples:
        people.move_sample(db, sample, person)
        modalities.mark_trait_stale(db, sample.trait)
    # Their scores against each other were taken for impostors'.
    own = "(SELECT t.id FROM samples s JOIN templates t ON t.sample = s.id WHERE s.person = ?1)"
    db.execute(f"DELETE FROM shortlists WHERE probe IN {own} AND template IN {own}", (person,))


def read_creation(db: Transaction, person: int) -> int | None:
    return db.execute("SELECT created FROM person_rows WHERE id = ?", (person,)).fetchone()[0]


def take_creation(db: Transaction, person: int, created: int | None) -> None:
    """The earlier counts. None is from format 1, and so earlier than any."""
    query = "UPDATE person_rows SET created = min(created, ?) WHERE id = ?"
    db.execute(query, (created, person))


def _merged_versions(
    db: Transaction, keep: int, other: int, fields: Mapping[str, str]
) -> dict[str, versions.Version]:
    """Each value stays the data of the uid that it came from, in case the merge is undone."""
    kept, moved, both = (
        {folded(title): text for title, text in own.items()}
        for own in (read_fields(db, keep), read_fields(db, other), fields)
    )
    ours = versions.read(db, keep, [*kept, versions.NAME])
    theirs = versions.read(db, other, [*moved, versions.NAME])
    sources = {text: theirs[key].owner for key, text in moved.items()}
    joined, site = dict(ours), sites.own(db)
    for key in theirs.keys() | both.keys() - kept.keys():
        earlier = ours.get(key) or theirs.get(key) or versions.Version(0, "", "", {})
        owner = sources[both[key]] if key in both and key not in kept else earlier.owner
        joined[key] = earlier.having_seen(theirs.get(key, earlier)).next(site, owner)
    return joined


def _field_rows(
    db: Transaction, condition: str = "", *values: object
) -> Iterator[tuple[int, bytes, object]]:
    return db.execute(
        f"""SELECT r.id, c.data, c.checksum FROM person_rows r
            LEFT JOIN contents c ON c.id = r.fields WHERE r.fields IS NOT NULL {condition}""",
        values,
    )


def _checked_fields(db: Transaction, person: int, data: bytes, stored: object) -> dict[str, str]:
    if contents.is_sound(data, stored, person):
        return json.loads(data)
    raise DamagedRecord(
        f"the fields of {people.described(db, person)} are damaged; restore the gallery from a "
        f"backup, or write them again with `biofuse set GALLERY '#{person}' --clear`"
    )
