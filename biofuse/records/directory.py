"""Everyone's name and fields in memory, in order, for listing and searching."""

from __future__ import annotations

import re
import threading
from bisect import insort
from typing import NamedTuple

from biofuse.records import parameters
from biofuse.samples.names import folded
from biofuse.storage import audit, people, records
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store

_PUNCTUATION = re.compile("['`´ʼ‘.,‐-]")


class Entry(NamedTuple):
    #: The name without case or accents.
    key: str
    name: str
    id: int
    #: The key and the fields' values, folded likewise, and also without their punctuation.
    text: str


class Directory:
    """The audit trail says whose records have changed, so that only those are read again."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._revision: str | None = None
        self._head: tuple[int, bytes] = 0, b""
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._revision is not None

    def find(self, store: Store, search: str) -> list[Entry]:
        """Those whose name or fields hold every word."""
        found = self.follow(store)
        for word in _plain(search).split():
            found = [entry for entry in found if word in entry.text]
        return found

    def named_like(self, store: Store, name: str) -> list[Entry]:
        wanted = _letters(name)
        return [
            entry for entry in self.find(store, name) if wanted and _letters(entry.key) == wanted
        ]

    def follow(self, store: Store) -> list[Entry]:
        with self._lock:
            with store.reading() as db:
                if (revision := store.revision_in(db)) == self._revision:
                    return self._entries
                head, changed = audit.head(db), self._changed(db)
                names, fields = (
                    people.names(db, changed, enrolled=False),
                    records.all_fields(db, changed),
                )
            new = [_entry(id_, name, fields.get(id_)) for id_, name in names.items()]
            if changed is None:
                entries = sorted(new)
            else:
                entries = [entry for entry in self._entries if entry.id not in changed]
                for entry in new:
                    insort(entries, entry)
            self._entries, self._revision, self._head = entries, revision, head
            return entries

    def _changed(self, db: Transaction) -> set[int] | None:
        """None if the trail cannot say: it is another one, or has too many new entries or none."""
        number, last = self._head
        rows = audit.read(db, after=number - 1, limit=parameters.READ_TOGETHER) if number else []
        if not 1 < len(rows) < parameters.READ_TOGETHER or rows[0].hash != last:
            return None
        if any(row.action in ("drop", "reextract", "restore") for row in rows[1:]):
            return None
        return {id_ for row in rows[1:] for id_ in (row.person, row.other) if id_}


def _entry(id_: int, name: str, fields: dict[str, str] | None) -> Entry:
    key = folded(name)
    text = f"{key} {folded(' '.join(fields.values()))}" if fields else key
    return Entry(
        key, name, id_, text if (plain := _PUNCTUATION.sub("", text)) == text else f"{text} {plain}"
    )


def _plain(text: str) -> str:
    """A search that is all punctuation stays as it is."""
    return _PUNCTUATION.sub("", folded(text)).strip() or folded(text)


def _letters(name: str) -> str:
    return _PUNCTUATION.sub("", folded(name)).replace(" ", "")
