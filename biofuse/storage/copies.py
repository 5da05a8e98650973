"""Copies of a whole gallery: a backup, and one under another key."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from biofuse.errors import DamagedRecord, GalleryError
from biofuse.storage import connection, files, modalities, parameters, people, records, templates
from biofuse.storage.queries import Transaction, format_of
from biofuse.storage.schema import APPLICATION_ID
from biofuse.storage.store import Store
from biofuse.text import plural


def back_up(store: Store, path: Path) -> None:
    """Under the same key. The copy is checked, and is kept only if it is sound."""
    with (
        files.locked(path, parameters.WRITER_WAIT_SECONDS),
        files.drafted(path) as draft,
        connection.translated(path),
        closing(store.connect_alike(draft)) as copy,
    ):
        with store.reading() as db, connection.translated(store.path):
            db.backup(copy)
        connection.configure(copy)
        with connection.translated(store.path):
            damage = list(_damage(copy))
        if damage:
            raise DamagedRecord(
                f"no backup was made; {store.path} has {plural(len(damage), 'damaged part')}: "
                + ". ".join(damage[: parameters.DAMAGE_NAMED])
            )


def change_key(store: Store, key: str | None, finish: Callable[[Transaction], None]) -> None:
    """Replace the gallery with a copy under `key`, or a plain one. `finish` may add to the copy."""
    with (
        store.sole_writer(),
        store.replaced(key) as old_key,
        connection.translated(store.path),
        closing(connection.with_key(store.path, old_key)) as db,
        files.drafted(store.path) as draft,
    ):
        connection.configure(db)
        db.execute("PRAGMA foreign_keys = OFF")
        # The lock is kept until the copy is in place, so that no audit entry goes to the old file.
        db.execute("PRAGMA main.locking_mode = EXCLUSIVE")
        db.execute("ATTACH ? AS copy KEY ?", (str(draft), key or ""))
        if key is None:
            db.execute(f"PRAGMA copy.page_size = {parameters.PAGE_BYTES}")
        db.execute("BEGIN IMMEDIATE")
        db.execute("SELECT sqlcipher_export('copy')")
        db.execute(f"PRAGMA copy.application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA copy.user_version = {format_of(db)}")
        db.execute("COMMIT")
        db.execute("DETACH copy")
        with closing(connection.with_key(draft, key)) as copy:
            if copy.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise GalleryError(f"the copy of {store.path} is not sound; nothing was changed")
            copy.execute("BEGIN IMMEDIATE")
            finish(copy)
            copy.execute("COMMIT")


def _damage(db: Transaction) -> Iterator[str]:
    if (problem := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield f"the file's structure is damaged ({problem.splitlines()[-1]})"
        return
    if db.execute("PRAGMA foreign_key_check").fetchone():
        yield "some of its rows belong to nobody"
    modalities.read_all(db)
    yield from chain(
        people.damaged_names(db),
        people.damaged_samples(db),
        records.damaged_fields(db),
        templates.damaged(db),
    )
