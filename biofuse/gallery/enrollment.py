"""Turning samples into stored templates."""

from __future__ import annotations

import hashlib
import os
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from biofuse import progress, workers
from biofuse.errors import InputError, SampleError
from biofuse.gallery.assignment import Assignment
from biofuse.gallery.erasure import delete_samples
from biofuse.gallery.modalities import modality_id, read_modalities
from biofuse.gallery.results import Enrollment
from biofuse.gallery.store import Store
from biofuse.matchers.registry import Spec
from biofuse.matchers.runner import Extraction, Runner, Runners
from biofuse.samples.folders import Entry, Remark
from biofuse.samples.sample import load, name_of

# An interrupted run loses about this much work.
_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class Plan:
    """Each entry with its trait, a person's side by side, and each trait's matchers."""

    entries: list[tuple[Entry, str]]
    specs: dict[str, list[Spec]]

    @classmethod
    def of(cls, entries: Sequence[Entry], assignment: Assignment) -> Plan:
        unnamed = "" if all(e.label.trait for e in entries) else assignment.unnamed_trait()
        first_seen = {
            person: n for n, person in enumerate(dict.fromkeys(e.label.person for e in entries))
        }
        ordered = sorted(entries, key=lambda entry: first_seen[entry.label.person])
        traits = [entry.label.trait or unnamed for entry in ordered]
        assignment.check_traits(set(traits))
        specs = {trait: assignment.specs(trait) for trait in dict.fromkeys(traits)}
        return cls(list(zip(ordered, traits, strict=True)), specs)

    def only(self, traits: Collection[str], passed_over: list[Remark]) -> Plan:
        """Without the entries of other traits, which are added to `passed_over`."""
        kept = [(entry, trait) for entry, trait in self.entries if trait in traits]
        if not kept:
            raise InputError(
                f"the samples are of {', '.join(self.specs)}, but the gallery has "
                f"{', '.join(traits) or 'nobody'}; name the trait with {{trait}} in --pattern"
            )
        passed_over += [
            Remark(name_of(entry.source), f"nobody has enrolled {trait}")
            for entry, trait in self.entries
            if trait not in traits
        ]
        return Plan(kept, {trait: specs for trait, specs in self.specs.items() if trait in traits})

    def preview(self) -> Enrollment:
        counts = Counter(f"{t}/{spec.name}" for _, t in self.entries for spec in self.specs[t])
        people = {entry.label.person for entry, _ in self.entries}
        first = tuple((name_of(e.source), e.label.person, trait) for e, trait in self.entries[:8])
        return Enrollment(
            added=len(self.entries), people=len(people), modalities=dict(counts), preview=first
        )


@dataclass(frozen=True)
class _Job:
    entry: Entry
    trait: str
    digest: bytes
    runners: list[Runner]
    #: The stored sample that this one adds templates to, or takes the place of.
    extends: int | None = None
    replaces: int | None = None
    #: That of the stored sample, if this run gives none.
    dpi: float | None = None


@dataclass
class Enroller:
    """One run. With `enrolled` false the samples only calibrate, and are never searched."""

    store: Store
    runners: Runners
    dpi: float | None = None
    enrolled: bool = True
    executor: Executor | None = None
    _owners: dict[bytes, str] = field(default_factory=dict)
    _seen: set[tuple[bytes, str]] = field(default_factory=set)
    _people: set[str] = field(default_factory=set)
    _counts: Counter[str] = field(default_factory=Counter)
    _failures: list[Remark] = field(default_factory=list)
    _notes: list[Remark] = field(default_factory=list)
    _added: int = 0
    _known: int = 0

    def run(self, plan: Plan) -> Enrollment:
        with self.store.reading() as db:
            for modality in read_modalities(db):
                if modality.trait in plan.specs:
                    modality.runner(self.runners)
        finished: list[tuple[_Job, list[Extraction]]] = []
        committed = time.monotonic()
        for job, extractions in workers.in_order(self._jobs(plan), workers.ahead(self.executor)):
            # Commits fall between people, so that no search sees half of one.
            between = finished and finished[-1][0].entry.label.person != job.entry.label.person
            if between and time.monotonic() - committed > _COMMIT_SECONDS:
                self._commit(finished)
                finished, committed = [], time.monotonic()
            finished.append((job, extractions))
        self._commit(finished)
        return Enrollment(
            added=self._added,
            people=len(self._people),
            known=self._known,
            modalities=dict(self._counts),
            failures=tuple(self._failures),
            notes=tuple(self._notes),
        )

    def _jobs(self, plan: Plan) -> Iterator[tuple[_Job, list[Future[Extraction]]]]:
        with progress.bar("Extracting", len(plan.entries), "samples") as bar:
            for entry, trait in plan.entries:
                bar.update()
                try:
                    sample = load(entry.source, self.dpi)
                    if not sample.data:
                        raise SampleError("the file is empty")
                    digest = hashlib.sha256(sample.data).digest()
                    job = self._job(entry, trait, digest, plan.specs[trait])
                except SampleError as error:
                    self._failures.append(Remark(name_of(entry.source), str(error)))
                    continue
                if job:
                    sample.given_dpi = sample.given_dpi or job.dpi
                    yield job, [runner.submit(sample, self.executor) for runner in job.runners]
                else:
                    self._known += 1

    def _job(self, entry: Entry, trait: str, digest: bytes, specs: list[Spec]) -> _Job | None:
        """What there is to do for one file; None if the gallery has it already."""
        with self.store.reading() as db:
            stored = db.execute(
                """SELECT p.name, s.trait, s.id, s.enrolled, s.dpi, m.matcher, m.settings
                   FROM samples s JOIN people p ON p.id = s.person
                   JOIN templates t ON t.sample = s.id JOIN modalities m ON m.id = t.modality
                   WHERE s.digest = ?""",
                (digest,),
            ).fetchall()
        owner = self._owners.setdefault(digest, stored[0][0] if stored else entry.label.person)
        if owner != entry.label.person:
            raise SampleError(f"the same image as a sample of {owner}; one of the names is wrong")
        if (digest, trait) in self._seen:
            return None
        self._seen.add((digest, trait))
        same = [row[2:] for row in stored if row[1] == trait]
        if not same:
            return _Job(entry, trait, digest, [self.runners[spec] for spec in specs])
        sample, enrolled, dpi = same[0][:3]
        if enrolled and not self.enrolled:
            return None
        if self.dpi not in (None, dpi):
            return _Job(entry, trait, digest, [self.runners[s] for s in specs], replaces=sample)
        have = {row[3:] for row in same}
        lacking = [self.runners[s] for s in specs if (s.name, s.settings_json) not in have]
        if not lacking and enrolled == self.enrolled:
            return None
        return _Job(entry, trait, digest, lacking, extends=sample, dpi=dpi)

    def _commit(self, finished: list[tuple[_Job, list[Extraction]]]) -> None:
        usable = []
        for job, extractions in finished:
            path = name_of(job.entry.source)
            failures = dict.fromkeys(e.failure for e in extractions if e.template is None)
            self._failures += [Remark(path, failure) for failure in failures]
            self._notes += [Remark(path, note) for e in extractions for note in e.notes]
            templates = [
                (runner, extraction.template)
                for runner, extraction in zip(job.runners, extractions, strict=True)
                if extraction.template is not None
            ]
            # A stored sample gives way only to one that is whole.
            if not failures or (templates and not job.replaces):
                usable.append((job, templates))
        if usable:
            with self.store.writing() as db:
                delete_samples(db, [job.replaces for job, _ in usable if job.replaces])
                for job, templates in usable:
                    self._insert(db, job, templates)

    def _insert(self, db: Connection, job: _Job, templates: list[tuple[Runner, bytes]]) -> None:
        person, source = job.entry.label.person, job.entry.source
        sample = job.extends
        if sample is None:
            db.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (person,))
            path = os.fsencode(source.absolute()) if isinstance(source, Path) else None
            sample = db.execute(
                """INSERT INTO samples (person, trait, enrolled, digest, source, dpi)
                   SELECT id, ?, ?, ?, ?, ? FROM people WHERE name = ?""",
                (job.trait, self.enrolled, job.digest, path, self.dpi, person),
            ).lastrowid
        elif self.enrolled:
            # A calibration sample that is enrolled keeps the genuine pairs that it is in.
            db.execute("UPDATE samples SET enrolled = 1 WHERE id = ?", (sample,))
            db.execute("UPDATE modalities SET stale = 1 WHERE trait = ?", (job.trait,))
        for runner, template in templates:
            modality = modality_id(db, job.trait, runner)
            db.execute(
                "INSERT INTO templates (sample, modality, data) VALUES (?, ?, ?)",
                (sample, modality, template),
            )
            db.execute("UPDATE modalities SET stale = 1 WHERE id = ? AND NOT stale", (modality,))
            self._counts[f"{job.trait}/{runner.spec.name}"] += 1
        self._added += 1
        self._people.add(person)
