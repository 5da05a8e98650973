"""Reading and checking the audit trail, and adding searches to it."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from biofuse.errors import GalleryError, InputError
from biofuse.index.state import GalleryState
from biofuse.records import parameters
from biofuse.records.paging import check_page
from biofuse.samples.names import is_text
from biofuse.search.answers import Identification
from biofuse.storage import audit, people, times
from biofuse.storage.audit import AuditRow
from biofuse.storage.people import Person, require_person


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    number: int
    time: str
    #: Such as "user ada" or "token 3".
    actor: str
    action: str
    #: People's ids. `other` is the one merged, suspected, or nearly matched.
    person: int | None
    other: int | None
    result: str
    hash: str

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class AuditCheck:
    intact: bool
    #: The entries that were found sound, and the hash of the last of them.
    entries: int
    head: str
    problem: str | None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class AuditTrail:
    """`Gallery.audit`. Every change is recorded in the transaction that makes it."""

    def __init__(self, state: GalleryState) -> None:
        self._state = state

    def count(self) -> int:
        with self._state.store.reading() as db:
            return audit.head(db)[0]

    def entries(self, *, person: Person | None = None, after: int = 0) -> Iterator[AuditEntry]:
        """Oldest first, from the number `after` on. An erased person is given by their id."""
        check_page(after, None)
        if isinstance(person, str):
            with self._state.store.reading() as db:
                erased = (
                    person[:1] == "#" and person[1:].isdecimal() and not people.named(db, person)
                )
                person = int(person[1:20]) if erased else require_person(db, person)
        about = None if person is None else min(max(person, 0), 2**63 - 1)
        return map(_described, self._rows(after, about))

    def verify(self, head: str | None = None) -> AuditCheck:
        """Follow the hash chain.

        Someone who can write the file can also write a whole new chain. To notice that, keep the
        `head` of one check elsewhere, and give it to a later one.
        """
        with self._state.store.reading() as db:
            count, last = audit.head(db)
        wanted, number, previous, problem = (head or "").strip().lower(), 0, b"", None
        for row in self._rows(0, None):
            if row.number != number + 1:
                problem = f"entry {number + 1} is missing"
            elif row.hash != row.hash_after(previous) or (row.number == count and row.hash != last):
                problem = f"entry {row.number} has been changed"
            if problem:
                break
            number, previous = row.number, row.hash
            wanted = "" if wanted == previous.hex() else wanted
        with self._state.store.reading() as db:
            if not problem and number > audit.head(db)[0]:
                problem = f"entry {number} was not made by biofuse"
        if not problem and number < count:
            problem = f"the entries after {number} are missing"
        if not problem and wanted:
            problem = "no entry has that hash, so the trail has been rewritten or cut short"
        return AuditCheck(intact=not problem, entries=number, head=previous.hex(), problem=problem)

    @contextmanager
    def acting_as(self, actor: str) -> Iterator[None]:
        """Record this block's work under `actor`, and not under the process's user."""
        if not actor or not is_text(actor):
            raise InputError("an actor needs a name, in valid text")
        earlier = audit.ACTOR.set(actor)
        try:
            yield
        finally:
            audit.ACTOR.reset(earlier)

    def record_search(
        self, action: str, answer: Identification, claimed: str | None = None
    ) -> None:
        """The service calls this for each answer. It does nothing in a read-only gallery."""
        if not self._state.store.writable:
            return
        with self._state.store.recording() as db:
            person = people.find_person(db, claimed) if claimed else answer.id
            close = answer.cause in ("uncertain", "conflict") and answer.candidates and not person
            other = answer.candidates[0].id if close else None
            result = f"{answer.decision}: {answer.cause}" if answer.cause else answer.decision
            audit.record(db, action, result, person, other)

    def check_writable(self) -> None:
        """Raise if the next entry would fail, as on a full disk. A read-only gallery takes none."""
        if not (store := self._state.store).writable:
            return
        with store.reading():
            store.refuse_plain_text()
        if store.recording_fails:
            with store.recording() as db:
                audit.record(db, "serve", "can be written again")
        if shutil.disk_usage(store.path.parent).free < parameters.LEAST_FREE_BYTES:
            raise GalleryError(f"the disk of {store.path} is full")

    def start(self) -> bool:
        """Record that a service has started. False if the gallery is read-only."""
        if writable := self._state.store.writable:
            with self._state.store.recording() as db:
                audit.record(db, "serve", "started")
        return writable

    def _rows(self, after: int, person: int | None) -> Iterator[AuditRow]:
        while True:
            with self._state.store.reading() as db:
                rows = audit.read(db, after=after, limit=parameters.READ_TOGETHER, person=person)
            if not rows:
                return
            yield from rows
            after = rows[-1].number


def _described(row: AuditRow) -> AuditEntry:
    hash_ = row.hash.hex() if isinstance(row.hash, bytes) else ""
    shown: dict[str, Any] = {"time": times.as_text(row.time), "hash": hash_}
    return AuditEntry(**row._asdict() | shown)
