"""Reading and checking the audit trail, and adding searches to it."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from biofuse.errors import DamagedRecord, GalleryError, InputError, NotFound
from biofuse.index.state import GalleryState
from biofuse.records import parameters
from biofuse.records.paging import Page, check_page
from biofuse.samples.names import folded, is_text
from biofuse.search.answers import Identification
from biofuse.storage import audit, people, times, tokens, uids
from biofuse.storage.audit import AuditRow
from biofuse.storage.people import Person, require_person
from biofuse.storage.queries import Transaction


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
    #: A token's name, also if it is revoked; and the names of those whose records are still there.
    actor_name: str | None = None
    person_name: str | None = None
    other_name: str | None = None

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

    def entries(self, *, after: int = 0, **filters: Any) -> Iterator[AuditEntry]:
        """Oldest first, from the number `after` on.

        `person` also takes in the records that were merged into theirs. An erased person is given
        by their id or uid. `actor` is a user or a token's name, `action` is as an entry has it, and
        `since` and `until` are dates or times in ISO 8601.
        """
        check_page(after, None)
        with self._state.store.reading() as db:
            only = _filter(db, **filters)
        return chain.from_iterable(map(self._described, self._rows(after, only)))

    def page(self, *, offset: int = 0, limit: int = 50, **filters: Any) -> Page[AuditEntry]:
        """Newest first, with the filters of `entries`."""
        check_page(offset, limit)
        with self._state.store.reading() as db:
            rows, total = audit.latest(db, _filter(db, **filters), offset, limit)
        return Page(tuple(self._described(rows)), total)

    def verify(self, head: str | None = None) -> AuditCheck:
        """Follow the hash chain.

        Someone who can write the file can also write a whole new chain. To notice that, keep the
        `head` of one check elsewhere, and give it to a later one.
        """
        with self._state.store.reading() as db:
            count, last = audit.head(db)
        wanted, number, previous, problem = (head or "").strip().lower(), 0, b"", None
        for row in chain.from_iterable(self._rows(0, None)):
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
        self, action: str, answer: Identification, claimed: Person | None = None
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

    def _rows(self, after: int, only: audit.Filter | None) -> Iterator[list[AuditRow]]:
        while True:
            with self._state.store.reading() as db:
                rows = audit.read(db, after=after, limit=parameters.READ_TOGETHER, only=only)
            if not rows:
                return
            yield rows
            after = rows[-1].number

    def _described(self, rows: list[AuditRow]) -> list[AuditEntry]:
        names: dict[Any, str] = {}
        with self._state.store.reading() as db, suppress(DamagedRecord):
            names |= {f"token {one.id}": one.name for one in tokens.read_all(db)}
            ids = {id_ for row in rows for id_ in (row.person, row.other) if isinstance(id_, int)}
            names |= people.names(db, ids, enrolled=False)
        return [_entry(row, names) for row in rows]


def _entry(row: AuditRow, names: dict[Any, str]) -> AuditEntry:
    hash_ = row.hash.hex() if isinstance(row.hash, bytes) else ""
    shown: dict[str, Any] = {"time": times.as_text(row.time), "hash": hash_}
    return AuditEntry(
        **row._asdict() | shown,
        actor_name=names.get(row.actor),
        person_name=names.get(row.person),
        other_name=names.get(row.other),
    )


def _filter(
    db: Transaction,
    *,
    person: Person | None = None,
    actor: str | None = None,
    action: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> audit.Filter:
    if not all(is_text(text) for text in (actor, action) if text):
        raise InputError("a filter must be valid text")
    actors = None
    if actor:
        named = (f"token {t.id}" for t in tokens.read_all(db) if folded(t.name) == folded(actor))
        actors = [actor.strip().lower(), f"user {actor.strip().lower()}", *named]
    return audit.Filter(
        people=None if person is None else _records_of(db, person),
        actors=actors,
        action=action.strip().lower().replace(" ", "_") if action else None,
        since=times.parse(since) if since else None,
        until=times.parse(until, end=True) if until else None,
    )


def _records_of(db: Transaction, person: Person) -> list[int]:
    """Their own and those merged into it."""
    if isinstance(person, str) and not people.named(db, person):
        # The number may be the name of someone who has been erased or renamed.
        if person.isdecimal() and people.has_had_numeric_names(db):
            raise NotFound(f"nobody is named {person}; the record with that id is #{person}")
        if (digits := person.removeprefix("#")).isdecimal() and len(digits) < 32:
            person = int(digits[:19])
        elif people.is_uid(person):
            person = next(iter(uids.holders(db, [person.lower()])), person)
    id_ = min(max(person, 0), 2**63 - 1) if isinstance(person, int) else require_person(db, person)
    return [id_, *audit.merged(db, id_)]
