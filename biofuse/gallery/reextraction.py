"""Making templates again after a matcher has changed.

New templates gather under a hidden modality, which takes the old one's place only when it is
whole. So versions are never mixed, and an interrupted run loses neither the old nor the new.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from biofuse import progress, workers
from biofuse.errors import SampleError
from biofuse.gallery.erasure import delete_samples
from biofuse.gallery.modalities import Modality, read_modalities
from biofuse.gallery.results import Enrollment
from biofuse.gallery.store import Store
from biofuse.matchers.runner import Extraction, Runner, Runners
from biofuse.samples.folders import Remark
from biofuse.samples.sample import Sample
from biofuse.text import plural

_COMMIT_EVERY = 32


@dataclass(frozen=True)
class _Stored:
    id: int
    person: str
    digest: bytes
    source: bytes | None
    dpi: float | None

    @property
    def name(self) -> str:
        return os.fsdecode(self.source) if self.source else f"an uploaded sample of {self.person}"


class Reextractor:
    def __init__(self, store: Store, runners: Runners, moved_to: Path | None, drop: bool) -> None:
        self._store, self._runners, self._moved_to, self._drop = store, runners, moved_to, drop

    def run(self) -> Enrollment:
        with self._store.reading() as db:
            modalities = read_modalities(db)
        made: dict[str, list[_Stored]] = {}
        failures, warnings = [], []
        for old in modalities:
            runner = self._runners[old.spec]
            if runner.version == old.version:
                screen = runner.matcher.screen
                if (screen and screen.version) != old.screen_version:
                    with self._store.writing() as db:
                        db.execute("UPDATE modalities SET stale = 1 WHERE id = ?", (old.id,))
                continue
            new = self._successor(old, runner)
            made[old.name], failed = self._fill(old, new, runner)
            failures += failed
            # With no file found at all, the folder has moved, and dropping would lose everyone.
            if failed and not (self._drop and self._has_templates(new)):
                warnings.append(
                    f"{old.name} keeps its old templates; name the files' folder with --from, "
                    "or, if only some are gone, give those up with --drop-missing"
                )
            else:
                self._swap(old, new)
                if failed:
                    warnings.append(f"{old.name} gave up {plural(len(failed), 'sample')}")
        samples = {sample.id: sample.person for own in made.values() for sample in own}
        return Enrollment(
            added=len(samples),
            people=len(set(samples.values())),
            modalities={name: len(own) for name, own in made.items()},
            failures=tuple(failures),
            warnings=tuple(warnings),
        )

    def _has_templates(self, modality: int) -> bool:
        with self._store.reading() as db:
            return bool(
                db.execute("SELECT 1 FROM templates WHERE modality = ?", (modality,)).fetchone()
            )

    def _successor(self, old: Modality, runner: Runner) -> int:
        with self._store.writing() as db:
            db.execute(
                "DELETE FROM modalities WHERE replaces = ? AND version != ?",
                (old.id, runner.version),
            )
            db.execute(
                """INSERT OR IGNORE INTO modalities
                   (name, trait, kind, matcher, settings, version, replaces)
                   SELECT name || ' (next)', trait, kind, matcher, settings, ?, id
                   FROM modalities WHERE id = ?""",
                (runner.version, old.id),
            )
            return db.execute("SELECT id FROM modalities WHERE replaces = ?", (old.id,)).fetchone()[
                0
            ]

    def _fill(self, old: Modality, new: int, runner: Runner) -> tuple[list[_Stored], list[Remark]]:
        with self._store.reading() as db:
            rows = db.execute(
                """SELECT s.id, p.name, s.digest, s.source, s.dpi
                   FROM templates t JOIN samples s ON s.id = t.sample
                   JOIN people p ON p.id = s.person
                   WHERE t.modality = ?
                   AND s.id NOT IN (SELECT sample FROM templates WHERE modality = ?)
                   ORDER BY s.id""",
                (old.id, new),
            ).fetchall()
        made, failures = [], []
        results = workers.in_order(self._jobs([_Stored(*row) for row in rows], runner))
        with progress.bar(f"Extracting {old.name}", len(rows), "samples") as bar:
            while batch := list(islice(results, _COMMIT_EVERY)):
                with self._store.writing() as db:
                    for (sample, path), (extraction,) in batch:
                        if extraction.template is None:
                            failures.append(Remark(sample.name, extraction.failure))
                            continue
                        db.execute(
                            "INSERT INTO templates (sample, modality, data) VALUES (?, ?, ?)",
                            (sample.id, new, extraction.template),
                        )
                        db.execute(
                            "UPDATE samples SET source = ? WHERE id = ?",
                            (os.fsencode(path), sample.id),
                        )
                        made.append(sample)
                bar.update(len(batch))
        return made, failures

    def _jobs(
        self, samples: list[_Stored], runner: Runner
    ) -> Iterator[tuple[tuple[_Stored, str], list[Future[Extraction]]]]:
        for stored in samples:
            sample = _read(Path(stored.name) if stored.source else None, stored)
            if sample := sample or _read(self._moved.get(stored.digest), stored):
                yield (stored, sample.name), [runner.submit(sample)]
            else:
                gone = Extraction(None, "the file is gone or has changed")
                yield (stored, ""), [workers.done(gone)]

    @cached_property
    def _moved(self) -> dict[bytes, Path]:
        found = {}
        for path in self._moved_to.absolute().rglob("*") if self._moved_to else ():
            with suppress(SampleError):
                if path.is_file():
                    found[hashlib.sha256(Sample.read(path).data).digest()] = path
        return found

    def _swap(self, old: Modality, new: int) -> None:
        with self._store.writing() as db:
            db.execute("UPDATE modalities SET replaces = NULL WHERE id = ?", (new,))
            db.execute("DELETE FROM modalities WHERE id = ?", (old.id,))
            db.execute("UPDATE modalities SET name = ? WHERE id = ?", (old.name, new))
            bare = db.execute(
                "SELECT id FROM samples WHERE id NOT IN (SELECT sample FROM templates)"
            )
            delete_samples(db, [id_ for (id_,) in bare])


def _read(path: Path | None, stored: _Stored) -> Sample | None:
    """None unless the file is the very one that was enrolled."""
    try:
        sample = Sample.read(path, dpi=stored.dpi) if path else None
    except SampleError:
        return None
    return sample if sample and hashlib.sha256(sample.data).digest() == stored.digest else None
