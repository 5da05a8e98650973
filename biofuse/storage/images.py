"""The originals that a gallery keeps, if it is set to."""

from __future__ import annotations

import os
from collections.abc import Iterator

import cbor2

from biofuse.contract.sample import Sample
from biofuse.errors import DamagedRecord
from biofuse.storage import contents
from biofuse.storage.queries import Transaction


def write(db: Transaction, sample: int, image: Sample) -> None:
    stored = contents.put(db, cbor2.dumps([image.data, image.stated_dpi]), sample)
    db.execute("UPDATE sample_rows SET image = ? WHERE id = ?", (stored, sample))


def has(db: Transaction, sample: int) -> bool:
    query = "SELECT 1 FROM sample_rows WHERE id = ? AND image IS NOT NULL"
    return db.execute(query, (sample,)).fetchone() is not None


def read(db: Transaction, sample: int) -> Sample | None:
    row = db.execute("SELECT image, dpi FROM sample_rows WHERE id = ?", (sample,)).fetchone()
    if not (stored := row and contents.get(db, row[0], sample, f"the image of sample {sample}")):
        return None
    data, stated = cbor2.loads(stored)
    image = Sample(data, f"sample {sample}", dpi=row[1])
    image.stated_dpi = stated and tuple(stated)
    return image


def damaged(db: Transaction) -> Iterator[str]:
    for (sample,) in db.execute("SELECT id FROM sample_rows WHERE image IS NOT NULL").fetchall():
        try:
            read(db, sample)
        except DamagedRecord as error:
            yield str(error)


def people_without(db: Transaction, most_looked_for: int) -> tuple[int, int | None]:
    """Those with a sample whose image is not kept; and of them, those with one whose file is gone.

    The second is None if there are too many files to look for.
    """
    lacking = "FROM sample_rows WHERE enrolled AND image IS NULL"
    people, files = db.execute(f"SELECT count(DISTINCT person), count(source) {lacking}").fetchone()
    if files > most_looked_for:
        return people, None
    rows = db.execute(f"SELECT person, source FROM samples WHERE id IN (SELECT id {lacking})")
    return people, len({one for one, path in rows if not (path and os.path.isfile(path))})  # noqa: PTH113 - it never raises
