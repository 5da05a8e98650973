"""Putting a backup in a gallery's place, with what must outlast that carried over."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from biofuse.errors import DamagedGallery, GalleryError, InputError, WrongKey
from biofuse.storage import (
    audit,
    connection,
    copies,
    erasure,
    files,
    modalities,
    parameters,
    people,
    sites,
    uids,
)
from biofuse.storage.queries import Transaction, format_of
from biofuse.storage.schema import APPLICATION_ID
from biofuse.storage.store import Store

_CHANGES = (
    "'enroll', 'calibrate', 'set', 'rename', 'merge', 'review', 'reextract', 'restore', 'sync'"
)
_KEPT = ("tokens", "erasures", "audit trail", "ids in use")


@dataclass(frozen=True, kw_only=True)
class Restoration:
    #: In the restored gallery.
    people: int
    #: Those who were enrolled after the backup was made, and will be lost.
    lost_people: tuple[str, ...] = ()
    #: By action, the later entries of the audit trail whose changes will be lost.
    lost_changes: dict[str, int]
    #: People of the backup who have been erased since, and stay so.
    erased: int = 0
    #: What could not be read from the gallery, and so is as the backup has it.
    not_carried: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def restore(
    path: Path,
    backup: Path,
    key: str | None,
    backup_key: str | None,
    confirm: Callable[[Restoration], object],
) -> Restoration:
    """All or nothing. `confirm` is told what will happen, and may raise to prevent it."""
    with files.locked(path, parameters.WRITER_WAIT_SECONDS), ExitStack() as stack:
        with connection.translated(backup):
            probe, encrypted = connection.connect(backup, backup_key)
            probe.close()
        if today := _opened(path, key, key_is_known=encrypted and backup_key == key):
            stack.callback(today.close)
        if encrypted and not key:
            raise InputError(f"{backup} is encrypted, so also give the key for {path}")
        draft = stack.enter_context(files.drafted(path))
        with (
            connection.translated(backup, written=path),
            closing(connection.with_key(backup, backup_key if encrypted else None)) as source,
        ):
            _require_gallery(source, backup)
            copies.export(source, draft, key)
        with closing(Store(draft, key=key)) as store:
            with store.writing() as db:
                copies.refuse_damage(db, backup, "nothing was restored")
                carrier = _Carrier(today, db, path)
                report = carrier.erase_and_compare(backup)
                sites.give_up(db)
            confirm(report)
            with store.writing() as db:
                report = replace(report, not_carried=carrier.copy_tables())
                lacking = "; without today's " + ", ".join(report.not_carried)
                audit.record(db, "restore", "restored" + lacking * bool(report.not_carried))
        # SQLite would play the old file's journal back into the new one.
        Path(f"{path.resolve()}-journal").unlink(missing_ok=True)
    return report


def is_another_gallery(store: Store, path: Path) -> bool:
    """Whether it opens as a gallery whose history is not this one's."""
    with suppress(GalleryError), connection.translated(path), closing(store.connect_to(path)) as db:
        first = audit.read(db, after=0, limit=1)
        with store.reading() as own:
            return bool(first) and first != audit.read(own, after=0, limit=1)
    return False


def _require_gallery(db: Transaction, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise GalleryError(f"{path} is not a biofuse gallery")


def _opened(path: Path, key: str | None, *, key_is_known: bool) -> Transaction | None:
    """None if it is gone or cannot be opened. One that may only lack its key is refused."""
    if not (path.exists() and path.stat().st_size):
        return None
    try:
        with connection.translated(path):
            return connection.connect(path, key)[0]
    except WrongKey as error:
        with path.open("rb") as file:
            start = file.read(2**16)
        if not key_is_known and len(zlib.compress(start)) > len(start):
            raise WrongKey(f"{error}; if it is damaged instead, delete it first") from None
    except DamagedGallery:
        pass
    return None


class _Carrier:
    """From today's gallery, as far as that can be read, into the backup's copy."""

    def __init__(self, today: Transaction | None, db: Transaction, path: Path) -> None:
        self._today, self._db, self._path = today, db, path
        self._failed: set[str] = set()
        self._later_trail = False

    def erase_and_compare(self, backup: Path) -> Restoration:
        db, lost, changes = self._db, list[str](), dict[str, int]()
        held = people.count(db)[0]
        with self._part("erasures", "audit trail"):
            common = self._common_entries(backup)
            self._later_trail = bool(
                self._rows("SELECT 1 FROM audit WHERE number > ? LIMIT 1", common)
            )
            self._erase(common)
            query = (
                f"SELECT action, count(*) FROM audit WHERE number > ? AND action IN ({_CHANGES})"
            )
            changes = dict(self._rows(f"{query} GROUP BY 1", common))
        with self._part():
            known = people.names(db, enrolled=False)
            last = db.execute(
                "SELECT seq FROM sqlite_sequence WHERE name = 'person_rows'"
            ).fetchone()
            later = self._rows("SELECT id, name FROM people WHERE id > ?", last[0] if last else 0)
            lost = [name for id_, name in later if id_ not in known]
        with self._part("tokens"):
            self._rows("SELECT * FROM tokens")
        with self._part("ids in use"):
            self._rows("SELECT * FROM sqlite_sequence")
        return Restoration(
            people=(kept := people.count(db)[0]),
            lost_people=tuple(lost),
            lost_changes=changes,
            erased=held - kept,
            not_carried=self._not_carried(),
        )

    def copy_tables(self) -> tuple[str, ...]:
        """A service's writes wait from here on, and then go to the restored file."""
        db = self._db
        with suppress(DamagedGallery), connection.translated(self._path):
            if self._today:
                self._today.execute("BEGIN IMMEDIATE")
        with self._part("tokens"):
            self._copy("tokens")
        with self._part("audit trail"):
            head = self._rows("SELECT audit_entries, audit_hash FROM state")
            if head and (self._later_trail or head[0][0] > audit.head(db)[0]):
                self._copy("audit")
                db.execute("UPDATE state SET audit_entries = ?, audit_hash = ?", head[0])
        with self._part("ids in use"):
            for name, last in self._rows("SELECT name, seq FROM sqlite_sequence"):
                query = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
                if not db.execute(query, (last, name)).rowcount:
                    db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
        with self._part():
            self._copy("drafts")
        return self._not_carried()

    def _common_entries(self, backup: Path) -> int:
        """How many entries the two audit trails start with. Unrelated galleries share none."""
        low, high = 0, audit.head(self._db)[0]
        query = "SELECT hash FROM audit WHERE number = ?"
        related = not (high and self._rows(query, 1))
        while low < high:
            middle = (low + high + 1) // 2
            same = self._rows(query, middle) == self._db.execute(query, (middle,)).fetchall()
            low, high = (middle, high) if same else (low, middle - 1)
        if not (low or related):
            raise InputError(f"{backup} is a copy of another gallery; restore it under a new name")
        return low

    def _erase(self, after: int) -> None:
        """An erasure also reaches the records that had been merged into the erased one."""
        db, erased, in_part = self._db, set[int](), set[int]()
        query = """SELECT action, person, other FROM audit WHERE number > ? AND action IN
                   ('remove', 'remove_samples', 'merge', 'drop') ORDER BY number DESC"""
        entries = self._rows(query, after)
        for action, person, other in entries:
            if action == "remove":
                erased.add(person)
            elif action == "remove_samples":
                in_part.add(person)
            for group in (erased, in_part) if action == "merge" else ():
                group.update([other] * (person in group))
        if self._today and format_of(self._today) > 2:
            self._erase_uids()
        else:
            erasure.delete_people(db, erased)
        for person in in_part:
            own = [sample.id for sample in people.samples_of(db, person)]
            query = "SELECT 1 FROM samples WHERE id = ?"
            erasure.remove_samples(db, [id_ for id_ in own if not self._rows(query, id_)])
        if any(action == "drop" for action, _, _ in entries):
            kept = {name for (name,) in self._rows("SELECT name FROM modalities")}
            for modality in modalities.read_all(db):
                if modality.name not in kept:
                    modalities.delete(db, modality.id)
                    modalities.mark_trait_stale(db, modality.trait)
            erasure.delete_samples_without_templates(db)

    def _erase_uids(self) -> None:
        """Also of those whom the backup never had, so that no sync brings them back."""
        db = self._db
        rows = self._rows("SELECT * FROM removed")
        uids.add_removed(db, {(uid, key): generation for uid, key, generation in rows})
        for uid, person in self._rows("SELECT uid, person FROM uids WHERE erased"):
            if not uids.erased_among(db, [uid]):
                erasure.delete_here(db, uids.holders(db, [uid]))
                uids.erase(db, person, [uid])

    def _rows(self, query: str, *values: object) -> list[Any]:
        """Format 1 had no trail and no tokens."""
        if self._today is None:
            raise DamagedGallery("it cannot be opened")
        return self._today.execute(query, values).fetchall() if format_of(self._today) > 1 else []

    def _copy(self, table: str) -> None:
        rows = self._rows(f"SELECT * FROM {table}")
        self._db.execute(f"DELETE FROM {table}")
        if rows:
            self._db.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows
            )

    @contextmanager
    def _part(self, *names: str) -> Iterator[None]:
        """If it cannot be read, the rest goes on."""
        try:
            with connection.translated(self._path):
                yield
        except DamagedGallery:
            self._failed.update(names)

    def _not_carried(self) -> tuple[str, ...]:
        return tuple(name for name in _KEPT if name in self._failed)
