"""People and their samples."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from biofuse.errors import AmbiguousName, DamagedRecord, NotFound
from biofuse.samples.names import folded, is_text, person_name
from biofuse.storage import contents, sites, times, uids, versions
from biofuse.storage.queries import IN_LIST, Transaction, listed

#: A name, a uid, or an id. "#12" is the id 12.
Person = str | int
#: A condition on the table `people`: those who can be identified.
ENROLLED = "EXISTS (SELECT 1 FROM samples WHERE person = people.id AND enrolled)"
# Those who are more than a calibration, even if they cannot be identified at present.
_MEMBER = """(EXISTS (SELECT 1 FROM sample_rows WHERE person = people.id
    AND (enrolled OR id IN held)) OR id IN (SELECT person FROM emptied WHERE member))"""


@dataclass(frozen=True)
class StoredSample:
    id: int
    person: str
    trait: str
    #: False if it only calibrates.
    enrolled: bool
    digest: bytes
    #: None if it was given as bytes.
    path: Path | None
    #: As the user gave it.
    dpi: float | None
    person_id: int
    #: True while it waits for review. It is then not enrolled, and does not calibrate.
    held: bool
    #: The uid that it was enrolled under, and how often its like had been removed by then.
    owner: str
    generation: int
    created: int | None

    @property
    def key(self) -> str:
        return uids.sample_key(self.digest, self.trait)

    @property
    def name(self) -> str:
        return str(self.path) if self.path else f"an uploaded or synced sample of {self.person}"


def names(
    db: Transaction, among: Iterable[int] | None = None, *, enrolled: bool = True
) -> dict[int, str]:
    """By id: of everyone who can be identified, or also of those who only calibrate."""
    which = ENROLLED if enrolled else "1"
    only = (which,) if among is None else (f"id {IN_LIST} AND {which}", *listed(among))
    return {row[0]: _checked_name(*row) for row in _name_rows(db, *only)}


def emptied(db: Transaction) -> list[str]:
    """The names of the members who have no sample left."""
    rows = _name_rows(db, "id IN (SELECT person FROM emptied WHERE member)")
    return sorted(_checked_name(*row) for row in rows)


def named(db: Transaction, name: str) -> dict[int, bool]:
    """The ids of everyone with this name, and whether each is a member."""
    if not is_text(name):
        return {}
    query = f"SELECT id, {_MEMBER} FROM people WHERE bucket = ? AND name = ? ORDER BY id"
    return dict(db.execute(query, (contents.name_bucket(name), name)).fetchall())


def maybe_taken(db: Transaction, names: Iterable[str]) -> list[str]:
    """Each of them that someone has, and any other that shares its hash with someone's."""
    buckets = {name: contents.name_bucket(name) for name in names}
    query = f"SELECT DISTINCT bucket FROM person_rows WHERE bucket {IN_LIST}"
    used = {bucket for (bucket,) in db.execute(query, listed(buckets.values()))}
    return [name for name, bucket in buckets.items() if bucket in used]


def exists(db: Transaction, person: int) -> bool:
    query = "SELECT 1 FROM people WHERE id = ?"
    return 0 < person < 2**63 and db.execute(query, (person,)).fetchone() is not None


def is_member(db: Transaction, person: int) -> bool:
    """False if they have only ever calibrated, or have no record."""
    return bool(
        db.execute(f"SELECT 1 FROM people WHERE id = ? AND {_MEMBER}", (person,)).fetchone()
    )


def has_had_numeric_names(db: Transaction) -> bool:
    return bool(db.execute("SELECT numeric_names FROM state").fetchone()[0])


def named_alike(db: Transaction, name: str) -> dict[int, str]:
    """Everyone whose name is this one, or differs from it only in case or accents."""
    query = "SELECT id, CAST(name AS BLOB) FROM people WHERE bucket = ?"
    rows = db.execute(query, (contents.name_bucket(name),))
    found = {id_: (data or b"").decode(errors="replace") for id_, data in rows}
    return {id_: other for id_, other in found.items() if folded(other) == folded(name)}


def name_of(db: Transaction, person: int) -> str | None:
    """It raises `DamagedRecord` for a name that is not as it was stored."""
    return next((_checked_name(*row) for row in _name_rows(db, "id = ?", person)), None)


def described(db: Transaction, person: int) -> str:
    """For a message about damage, which may have reached the name too."""
    try:
        return f"{name_of(db, person) or 'someone'} (#{person})"
    except DamagedRecord:
        return f"#{person}"


def damaged_names(db: Transaction) -> Iterator[str]:
    for row in _name_rows(db, "1"):
        try:
            _checked_name(*row)
        except DamagedRecord as error:
            yield str(error)


def damaged_samples(db: Transaction, among: list[int] | None = None) -> Iterator[str]:
    """Those that no longer have the person, the trait or the digest that they were stored with."""
    query = "SELECT id, person, trait, digest, checksum FROM samples"
    rows = (
        db.execute(query)
        if among is None
        else db.execute(f"{query} WHERE id {IN_LIST}", listed(among))
    )
    for id_, person, trait, digest, stored in rows:
        if not contents.is_sound(digest, stored, contents.sample_label(person, trait)):
            yield (
                f"sample {id_}, which is listed under {described(db, person)}, is damaged; "
                "restore the gallery from a backup, or remove that sample and enroll it again"
            )


def refuse_damaged_samples(db: Transaction, samples: list[int]) -> None:
    if damage := next(damaged_samples(db, samples), None):
        raise DamagedRecord(damage)


def _name_rows(
    db: Transaction, condition: str, *values: object
) -> Iterator[tuple[int, bytes, object, int | None]]:
    return db.execute(
        f"SELECT id, CAST(name AS BLOB), checksum, bucket FROM people WHERE {condition}", values
    )


def _checked_name(person: int, data: bytes, stored: object, bucket: int | None) -> str:
    name = (data or b"").decode(errors="replace")
    if contents.is_sound(data, stored, bucket):
        return name
    raise DamagedRecord(
        f"the name of #{person} is damaged, and now reads {name!r}; restore the gallery from a "
        f"backup, or put it right with `biofuse rename GALLERY '#{person}' NAME`"
    )


def count(db: Transaction) -> tuple[int, int]:
    """People who are enrolled, and samples that only calibrate."""
    return db.execute(
        f"""SELECT (SELECT count(*) FROM person_rows) - (SELECT count(*) FROM people
                    WHERE id IN (SELECT person FROM sample_rows WHERE NOT enrolled
                                 UNION SELECT person FROM emptied) AND NOT {ENROLLED}),
                   (SELECT count(*) FROM sample_rows WHERE NOT enrolled AND id NOT IN held)"""
    ).fetchone()


def samples_with_digest(db: Transaction, digest: bytes) -> list[StoredSample]:
    return _read(db, "WHERE s.bucket = ? AND s.digest = ?", contents.digest_bucket(digest), digest)


def samples_of(db: Transaction, person: int) -> list[StoredSample]:
    return _read(db, "WHERE s.person = ?", person)


def sample_ids(db: Transaction) -> set[int]:
    return {id_ for (id_,) in db.execute("SELECT id FROM sample_rows")}


def samples_with_ids(db: Transaction, ids: Iterable[int]) -> list[StoredSample]:
    return _read(db, f"WHERE s.id {IN_LIST}", *listed(ids))


def samples_lacking(db: Transaction, *, having: list[int], lacking: int) -> list[StoredSample]:
    """Those with a template in any of some modalities, and none in another."""
    return _read(
        db,
        f"""WHERE s.id IN (SELECT sample FROM templates WHERE modality {IN_LIST})
           AND s.id NOT IN (SELECT sample FROM templates WHERE modality = ?)""",
        *listed(having),
        lacking,
    )


def add(db: Transaction, name: str, uid: str | None = None, id_: int | None = None) -> int:
    """Without `uid`, the record starts at this site. Without `id_`, it gets a new one."""
    bucket, now, own = contents.name_bucket(name), times.now(), uid or secrets.token_hex(16)
    added = db.execute(
        """INSERT INTO person_rows (id, name, bucket, created, changed, uid)
           VALUES (?, ?, ?, ?, ?, ?)""",
        (id_, _put_name(db, name, bucket), bucket, now, now, own),
    )
    if uid is None:
        uids.assign(db, added.lastrowid or 0, {own: sites.own(db)})
    return added.lastrowid or 0


def rename(db: Transaction, person: int, name: str) -> None:
    """The old name is erased, also from the samples' paths."""
    with suppress(DamagedRecord):
        if folded(old := name_of(db, person) or "") not in folded(name):
            forget_name_in_paths(db, person, old)
    bucket = contents.name_bucket(name)
    row = (_put_name(db, name, bucket), bucket, times.now(), person)
    db.execute("UPDATE person_rows SET name = ?, bucket = ?, changed = ? WHERE id = ?", row)
    versions.advance(db, person, [versions.NAME], named_uid(db, person))


def named_uid(db: Transaction, person: int) -> str:
    """Of a merged record's uids, the one that was kept. It is the same at every site."""
    with suppress(DamagedRecord):
        return versions.read(db, person, [versions.NAME])[versions.NAME].owner
    return uids.founder(db, person) or ""


def _put_name(db: Transaction, name: str, bucket: int) -> int | None:
    if name.isdecimal():
        db.execute("UPDATE state SET numeric_names = 1 WHERE NOT numeric_names")
    return contents.put(db, name.encode(), bucket)


def mark_changed(db: Transaction, person: int) -> None:
    db.execute("UPDATE person_rows SET changed = ? WHERE id = ?", (times.now(), person))


def add_sample(
    db: Transaction,
    person: int,
    trait: str,
    *,
    enrolled: bool,
    digest: bytes,
    path: Path | None,
    dpi: float | None,
) -> int:
    """Returns its id."""
    source = os.fsencode(path.absolute()) if path else None
    stored = (
        contents.put(db, digest, contents.sample_label(person, trait)),
        contents.put(db, source),
    )
    removed = uids.removed(db, person).items()
    generation = max((n for (_, k), n in removed if k == uids.sample_key(digest, trait)), default=0)
    bucket = contents.digest_bucket(digest)
    added = db.execute(
        """INSERT INTO sample_rows (person, trait, enrolled, digest, source, dpi, bucket,
           generation, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (person, trait, enrolled, *stored, dpi, bucket, generation, times.now()),
    )
    return added.lastrowid or 0


def set_origin(db: Transaction, sample: int, like: StoredSample) -> None:
    query = "UPDATE sample_rows SET uid = ?, generation = ?, created = ? WHERE id = ?"
    db.execute(query, (like.owner, like.generation, like.created, sample))


def move_sample(db: Transaction, sample: StoredSample, person: int) -> None:
    digest = contents.put(db, sample.digest, contents.sample_label(person, sample.trait))
    db.execute(
        "UPDATE sample_rows SET person = ?, digest = ?, uid = ? WHERE id = ?",
        (person, digest, sample.owner, sample.id),
    )


def mark_enrolled(db: Transaction, sample: int) -> None:
    db.execute("UPDATE sample_rows SET enrolled = 1 WHERE id = ?", (sample,))
    db.execute("DELETE FROM held WHERE sample = ?", (sample,))


def hold(db: Transaction, sample: int) -> None:
    db.execute("INSERT OR IGNORE INTO held VALUES (?)", (sample,))


def forget_name_in_paths(db: Transaction, person: int, name: str) -> None:
    """A sample's path often has its person's name. Only a file name without it is kept then."""
    words = re.findall(r"[^\W_]+", folded(name)) or [folded(name)]
    for sample in samples_of(db, person):
        if sample.path and any(word in folded(str(sample.path)) for word in words):
            named = any(word in folded(sample.path.name) for word in words)
            set_path(db, sample.id, None if named else Path(sample.path.name))


def set_path(db: Transaction, sample: int, path: Path | None) -> None:
    source = contents.put(db, os.fsencode(path) if path else None)
    db.execute("UPDATE sample_rows SET source = ? WHERE id = ?", (source, sample))


def _read(db: Transaction, condition: str, *values: object) -> list[StoredSample]:
    rows = db.execute(
        f"""SELECT s.id, CAST(p.name AS BLOB), s.trait, s.enrolled, s.digest, s.source, s.dpi,
                   s.person, s.id IN held, coalesce(r.uid, o.uid), r.generation, r.created
            FROM samples s JOIN people p ON p.id = s.person JOIN sample_rows r ON r.id = s.id
            JOIN person_rows o ON o.id = s.person {condition} ORDER BY s.id""",
        values,
    )
    return [
        StoredSample(
            id_,
            name.decode(errors="replace"),
            trait,
            bool(enrolled),
            digest,
            path and Path(os.fsdecode(path)),
            dpi,
            person,
            bool(held),
            *rest,
        )
        for id_, name, trait, enrolled, digest, path, dpi, person, held, *rest in rows
    ]


def count_only_in(db: Transaction, modalities: list[int]) -> int:
    """Samples that have a template in these modalities and in no other."""
    return db.execute(
        f"""SELECT count(*) FROM samples WHERE id NOT IN
            (SELECT sample FROM templates WHERE modality NOT {IN_LIST}
             AND modality IN (SELECT id FROM modalities WHERE replaces IS NULL))""",
        listed(modalities),
    ).fetchone()[0]


def owners(db: Transaction, samples: list[int]) -> list[tuple[int, str]]:
    """The id of each of these samples that is still there, and whose it is."""
    query = f"SELECT id, person FROM samples WHERE id {IN_LIST} ORDER BY id"
    rows = db.execute(query, listed(samples)).fetchall()
    return [(sample, name_of(db, person) or "") for sample, person in rows]


def is_uid(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{32}", text))


def meant_by(db: Transaction, person: Person) -> list[int]:
    """Everyone whom it may mean. One who only calibrates gives way to one who is enrolled."""
    if isinstance(person, int):
        return [person] * exists(db, person)
    own = named(db, person_name(person))
    found = [id_ for id_, is_a_member in own.items() if is_a_member] or list(own)
    by_id = meant_by(db, int(person[1:])) if re.fullmatch(r"#[0-9]{1,19}", person) else []
    by_uid = uids.holders(db, [person.lower()]) if is_uid(person) else []
    return sorted({*found, *by_id, *(id_ for id_ in by_uid if exists(db, id_))})


def find_person(db: Transaction, person: Person) -> int | None:
    if len(found := meant_by(db, person)) > 1:
        listed_ids = " or ".join(f"#{id_} ({name_of(db, id_)})" for id_ in found)
        error = AmbiguousName(
            f"{person} may be {listed_ids}; give an id or a name that means only one"
        )
        error.records = tuple(found)
        raise error
    return next(iter(found), None)


def require_person(db: Transaction, person: Person) -> int:
    if (found := find_person(db, person)) is None:
        shown = person if isinstance(person, str) else f"#{person}"
        raise NotFound(f"{shown} is not in the gallery; `biofuse people` lists who is")
    return found
