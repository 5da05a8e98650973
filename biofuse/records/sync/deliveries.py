"""Bringing another gallery's changes in, and writing one's own to a file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from biofuse.errors import DamagedGallery, InputError, WrongKey
from biofuse.index.state import GalleryState
from biofuse.records.sync import reading
from biofuse.records.sync.marks import Mark, Received
from biofuse.records.sync.samples import SampleCopier, SampleImporter
from biofuse.records.sync.writing import Joiner
from biofuse.storage import audit, copies, files, sites, uids
from biofuse.storage.queries import Transaction
from biofuse.storage.store import Store
from biofuse.text import plural


@dataclass(frozen=True, kw_only=True)
class Sync:
    site: str | None
    #: People.
    added: int = 0
    changed: int = 0
    merged: int = 0
    erased: int = 0
    #: Samples that came, and that another site had removed.
    samples: int = 0
    removed_samples: int = 0
    #: Pairs that another site had settled.
    settled: int = 0
    #: Queued for review: values that lost to another site's, merges that met an erasure, and pairs
    #: of records that seem to be one person.
    lost_values: int = 0
    unmerged: int = 0
    duplicates: int = 0
    #: What has not arrived: deliveries that are missing, and samples that cannot be used here.
    gaps: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Changes:
    #: Give it as `since` the next time.
    mark: str
    people: int
    samples: int
    encrypted: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class _RolledBack(Exception):
    pass


def bring_in(state: GalleryState, path: Path, key: str | None, *, dry_run: bool) -> Sync:
    """All or nothing. The other file is only read."""
    if not path.is_file():
        raise InputError(f"no gallery or file of changes at {path}")
    with state.store.reading() as db:
        if sites.header(db):
            raise InputError(f"{state.store.path} is a file of changes; name the gallery first")
    with closing(_opened(path, key)) as source:
        with source.reading() as other:
            header = _header(other, path)
        if path.samefile(state.store.path):
            raise InputError(f"{path} is the gallery itself; name another")
        with (
            suppress(_RolledBack),
            _trying(state) if dry_run else state.changing() as db,
            source.reading() as other,
        ):
            report = _join(db, other, header, SampleImporter(db, other, state.runners))
    return report


def write_changes(state: GalleryState, path: Path, since: str | None, key: str | None) -> Changes:
    """As a gallery that holds only the records that have changed, each of them whole."""
    store, start = state.store, Mark.parse(since) if since else None
    if start and start.site == "0":
        start = None  # A read-only file of an older format has no history.
    if path.exists():
        raise InputError(f"{path} exists; name a new file")
    with (
        copies.drafting(store, path),
        files.drafted(path) as draft,
        closing(Store(draft, create=True, key=key)) as target,
        target.writing() as db,
        store.reading() as own,
    ):
        if start and not start.is_in(own):
            raise InputError(
                f"{start} is no mark of this gallery, or is later than the backup that it was "
                "restored from; give an earlier one, or none"
            )
        joiner = Joiner(db, own, SampleCopier(db, own))
        joiner.run(uids.changed_since(own, start and start.number))
        marks = str(start or ""), str(Mark.now(own))
        sites.set_header(db, json.dumps([*marks, reading.checksum(db, *marks)]))
    people, samples = joiner.counts["added"], joiner.counts["samples"]
    if store.encrypted or not store.key:
        state.record_reading("changes", f"wrote {plural(people, 'person', 'people')} to {marks[1]}")
    return Changes(mark=marks[1], people=people, samples=samples, encrypted=key is not None)


def _opened(path: Path, key: str | None) -> Store:
    """The advice that fits one's own gallery does not fit another site's file."""
    try:
        return Store(path, key=key, leave=True)
    except WrongKey:
        raise WrongKey(
            f"{path} is encrypted under another key, or is no gallery; give its own key with "
            "--changes-key-file"
        ) from None
    except DamagedGallery:
        raise DamagedGallery(
            f"{path} is damaged or incomplete, or is no gallery; have its site write it again"
        ) from None


@contextmanager
def _trying(state: GalleryState) -> Iterator[Transaction]:
    with state.store.sole_writer(), state.store.writing() as db:
        yield db
        raise _RolledBack


def _header(other: Transaction, path: Path) -> tuple[str, str] | None:
    """The marks of a file of changes, which is checked whole."""
    if (text := sites.header(other)) is None:
        return None
    with suppress(ValueError, TypeError, DamagedGallery):
        since, until, checksum = json.loads(text)
        if checksum == reading.checksum(other, since, until):
            return since, until
    raise DamagedGallery(f"{path} is damaged or has been altered; have its site write it again")


def _join(
    db: Transaction, other: Transaction, header: tuple[str, str] | None, importer: SampleImporter
) -> Sync:
    since, until = header or ("", str(Mark.now(other)))
    site, joiner = Mark.parse(until).site, Joiner(db, other, importer)
    joiner.run(uids.changed_since(other, None if header else Received(db).start_in(other)))
    gaps = [f"{plural(n, 'sample')} did not come: {why}" for why, n in importer.left_out.items()]
    # Samples that were left out are then offered again. An older format has no history.
    if not gaps and (header or sites.own(other)):
        sites.add_delivery(db, since, until)
    received = Received(db)
    for start in sorted({start for start, end in received.after_gaps if end.site == site})[:1]:
        last = received.last_from(start.site)
        gaps.append(
            f"the changes of {sites.described(db, site)} from {last or 'the start'} to {start} "
            f"have not arrived; bring that delivery in, or ask for `biofuse changes"
            f"{f' --since {last}' if last else ''}`"
        )
    counts = joiner.counts
    summary = ", ".join(f"{name} {counts[name]:,}" for name in ("added", "changed", "erased"))
    audit.record(db, "sync", f"up to {until}: {summary}")
    totals: dict[str, Any] = dict(counts)
    return Sync(site=sites.described(db, site) if site != "0" else None, gaps=tuple(gaps), **totals)
