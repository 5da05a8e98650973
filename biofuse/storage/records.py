"""What is recorded of a person beside their samples, and joining two records."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from biofuse.errors import DamagedRecord
from biofuse.storage import contents, modalities, people, reviews, times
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
    data = json.dumps(dict(fields), ensure_ascii=False).encode() if fields else None
    row = (contents.put(db, data, person), times.now(), person)
    db.execute("UPDATE person_rows SET fields = ?, changed = ? WHERE id = ?", row)


def merge(db: Transaction, keep: int, other: int) -> None:
    """Move the other's samples and reviews, and erase the rest of them."""
    if (name := people.name_of(db, other) or "") != people.name_of(db, keep):
        people.forget_name_in_paths(db, other, name)
    for sample in people.samples_of(db, other):
        people.move_sample(db, sample, keep)
        modalities.mark_trait_stale(db, sample.trait)
    # Their scores against each other were taken for impostors'.
    own = "(SELECT t.id FROM samples s JOIN templates t ON t.sample = s.id WHERE s.person = ?1)"
    db.execute(f"DELETE FROM shortlists WHERE probe IN {own} AND template IN {own}", (keep,))
    reviews.move(db, other, keep)
    db.execute(
        """UPDATE person_rows SET changed = ?1,
           created = min(created, (SELECT created FROM person_rows WHERE id = ?3)) WHERE id = ?2""",
        (times.now(), keep, other),
    )
    db.execute("DELETE FROM person_rows WHERE id = ?", (other,))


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
