"""Reading the gallery that a restore replaces, and carrying its tokens, trail and ids over."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from biofuse.errors import DamagedGallery, InputError, WrongKey
from biofuse.storage import audit, connection
from biofuse.storage.queries import IN_LIST, Transaction, format_of, listed
from biofuse.storage.schema import APPLICATION_ID, FORMAT

_CHANGES = (
    *("enroll", "calibrate", "set", "rename", "merge", "review"),
    *("reextract", "drop", "restore", "sync"),
)
_KEPT = ("tokens", "erasures", "audit trail", "ids in use")
#: Each one's record, its site, and whether it is erased.
Uids = dict[str, tuple[int, str, bool]]


class Replaced:
    """Today's gallery, of any format, as far as it can be read. It may be damaged or gone."""

    def __init__(self, path: Path, key: str | None) -> None:
        """A file that may only lack its key is refused, as is a busy, foreign or newer one."""
        self._path = path
        self._db: Transaction | None = None
        self._failed: set[str] = set()
        #: The entries that its audit trail and the backup's start with.
        self._common = 0
        if not (path.exists() and path.stat().st_size):
            return
        try:
            with suppress(DamagedGallery), connection.translated(path):
                self._db = connection.connect(path, key)[0]
                self._refuse_another_format(self._db)
        except WrongKey as error:
            with path.open("rb") as file:
                start = file.read(2**16)
            # Encrypted pages do not compress.
            if len(zlib.compress(start)) > len(start):
                raise WrongKey(f"{error}; if it is damaged instead, delete it first") from None

    def _refuse_another_format(self, db: Transaction) -> None:
        is_ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
        if not is_ours or format_of(db) > FORMAT:
            self.close()
            what = "a newer biofuse's gallery" if is_ours else "no biofuse gallery"
            raise InputError(f"{self._path} is {what}; restore under another name, or delete it")

    def close(self) -> None:
        if self._db:
            self._db.close()

    @contextmanager
    def part(self, *names: str) -> Iterator[None]:
        """If this part is damaged, the rest goes on. Any other error ends the restore."""
        try:
            with connection.translated(self._path):
                yield
        except DamagedGallery:
            self._failed.update(names)

    @property
    def not_carried(self) -> tuple[str, ...]:
        return tuple(name for name in _KEPT if name in self._failed)

    def relate_to(self, db: Transaction, backup: Path) -> None:
        """Find where the two trails part. Unrelated galleries share no entry, and are refused."""
        low, high = 0, audit.head(db)[0]
        query = "SELECT hash FROM audit WHERE number = ?"
        related = not (high and self._rows(query, 1))
        while low < high:
            middle = (low + high + 1) // 2
            same = self._rows(query, middle) == db.execute(query, (middle,)).fetchall()
            low, high = (middle, high) if same else (low, middle - 1)
        if not (low or related):
            raise InputError(f"{backup} is a copy of another gallery; restore it under a new name")
        self._common = low

    def later_changes(self) -> dict[str, int]:
        query = f"SELECT action, count(*) FROM audit WHERE number > ? AND action {IN_LIST}"
        return dict(self._rows(f"{query} GROUP BY 1", self._common, *listed(_CHANGES)))

    def names(self) -> dict[int, str]:
        rows = self._rows("SELECT id, CAST(name AS BLOB) FROM people", since_format=1)
        return {id_: (name or b"").decode(errors="replace") for id_, name in rows}

    def samples(self) -> dict[int, int]:
        """Each one's person."""
        return dict(self._rows("SELECT id, person FROM samples", since_format=1))

    def samples_of(self, person: int) -> list[tuple[bytes, str]]:
        """Each one's digest and trait."""
        query = "SELECT digest, trait FROM samples WHERE person = ?"
        return self._rows(query, person, since_format=1)

    def uids(self) -> Uids:
        rows = self._rows("SELECT uid, person, site, erased FROM uids", since_format=3)
        return {uid: tuple(rest) for uid, *rest in rows}

    def removed_samples(self) -> list[tuple[str, str, int]]:
        """Each one's uid and key, and the least generation that may come back."""
        return self._rows("SELECT uid, key, generation FROM removed", since_format=3)

    def erased_by_trail(self) -> tuple[set[int], set[int]]:
        """The ids that users have erased since the backup, and those that they erased samples of.

        Before format 3, the trail was the only record of that. An erasure also reaches the records
        that had been merged into the erased one, unless a restore has undone the merge.
        """
        found: dict[str, set[int]] = {"remove": set(), "remove_samples": set()}
        reached: dict[str, set[int]] = {action: set() for action in found}
        query = """SELECT action, person, other FROM audit WHERE number > ?
                   AND action IN ('remove', 'remove_samples', 'merge', 'restore')
                   AND result != 'erased those left with no template' ORDER BY number DESC"""
        for action, person, other in self._rows(query, self._common):
            for kind, ids in reached.items():
                if action == "restore":
                    ids.clear()
                elif action == kind or (action == "merge" and person in ids):
                    ids.add(erased := person if action == kind else other)
                    found[kind].add(erased)
        return found["remove"], found["remove_samples"]

    def carry_ids(self, db: Transaction) -> None:
        with self.part("ids in use"):
            for name, last in self._rows("SELECT name, seq FROM sqlite_sequence"):
                query = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
                if not db.execute(query, (last, name)).rowcount:
                    db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))

    def check_trail(self) -> None:
        """So that damage to it is known before anyone is asked to agree."""
        with self.part("audit trail"):
            self._rows("SELECT audit_entries, audit_hash FROM state")
            self._rows("SELECT sum(length(result)) FROM audit")

    def carry_tokens(self, db: Transaction) -> None:
        with self.part("tokens"):
            self._copy("tokens", db)

    def carry_the_rest(self, db: Transaction) -> None:
        """A service's writes wait from here on, and then go to the restored file."""
        with self.part():
            if self._db:
                self._db.execute("BEGIN IMMEDIATE")
        self.carry_tokens(db)
        self.carry_ids(db)
        with self.part("audit trail"):
            if self._rows("SELECT 1 FROM audit WHERE number > ? LIMIT 1", self._common):
                (head,) = self._rows("SELECT audit_entries, audit_hash FROM state")
                self._copy("audit", db)
                db.execute("UPDATE state SET audit_entries = ?, audit_hash = ?", head)
        with self.part():
            self._copy("drafts", db, since_format=3)
            if self._rows("SELECT 1 FROM state WHERE numeric_names", since_format=4):
                db.execute("UPDATE state SET numeric_names = 1")

    def _rows(self, query: str, *values: object, since_format: int = 2) -> list[Any]:
        """None in a format that had no such table."""
        if self._db is None:
            raise DamagedGallery("it cannot be opened")
        has_it = format_of(self._db) >= since_format
        return self._db.execute(query, values).fetchall() if has_it else []

    def _copy(self, table: str, db: Transaction, since_format: int = 2) -> None:
        rows = self._rows(f"SELECT * FROM {table}", since_format=since_format)
        db.execute(f"DELETE FROM {table}")
        if rows:
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
