"""This file's site and settings, the sites that it has heard of, and what they have delivered."""

from __future__ import annotations

import secrets
from collections.abc import Mapping

from biofuse.storage.queries import Transaction


def own(db: Transaction) -> str:
    return db.execute("SELECT site FROM state").fetchone()[0]


def claim(db: Transaction, inode: int, stem: str) -> None:
    """Before a write. A new site is named after its file, unless that has kept its name."""
    site, known_inode, known_stem = db.execute("SELECT site, inode, stem FROM state").fetchone()
    if known_inode != str(inode):
        stem, new = stem.encode(errors="replace").decode(), secrets.token_hex(4)
        add(db, {new: names(db).get(site, stem) if stem == known_stem else stem})
        db.execute("UPDATE state SET site = ?, inode = ?, stem = ?", (new, str(inode), stem))


def give_up(db: Transaction) -> None:
    """The next write takes a new site."""
    db.execute("UPDATE state SET inode = ''")


def names(db: Transaction) -> dict[str, str]:
    return dict(db.execute("SELECT id, name FROM sites").fetchall())


def add(db: Transaction, named: Mapping[str, str], *, replace: bool = False) -> None:
    query = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO sites VALUES (?, ?)"
    db.executemany(query, named.items())


def described(db: Transaction, site: str) -> str | None:
    row = db.execute("SELECT name FROM sites WHERE id = ?", (site,)).fetchone()
    return f"{row[0]} ({site})" if row else site or None


def keeps_images(db: Transaction) -> bool:
    return bool(db.execute("SELECT keep_images FROM state").fetchone()[0])


def set_keep_images(db: Transaction, keep: bool) -> None:
    db.execute("UPDATE state SET keep_images = ?", (keep,))


def header(db: Transaction) -> str | None:
    """None unless this is a file of changes."""
    return db.execute("SELECT delivery FROM state").fetchone()[0]


def set_header(db: Transaction, text: str) -> None:
    db.execute("UPDATE state SET delivery = ?", (text,))


def deliveries(db: Transaction) -> list[tuple[str, str]]:
    return db.execute("SELECT since, until FROM deliveries").fetchall()


def add_delivery(db: Transaction, since: str, until: str) -> None:
    db.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (since, until))
