"""The gallery as programs and the command line use it."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from biofuse import cluster
from biofuse.contract.sample import check_dpi
from biofuse.contract.traits import Trait
from biofuse.engine.parameters import FEWEST_FOR_REFERENCE, FEWEST_GENUINE
from biofuse.enroll.arrivals import check_arrivals
from biofuse.enroll.assignment import Assignment
from biofuse.enroll.dropping import drop_modalities
from biofuse.enroll.duplicates import DuplicateSearch, Watch, refit_after_pairs
from biofuse.enroll.parameters import DUPLICATES_MISS_BUDGET
from biofuse.enroll.planning import Plan
from biofuse.enroll.reextract import Reextractor
from biofuse.enroll.results import Duplicates, Enrollment
from biofuse.enroll.run import Enroller
from biofuse.errors import GalleryBusy, GalleryError, InputError
from biofuse.index.cluster_shards import ClusterShards
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date
from biofuse.matchers.registry import registry
from biofuse.matchers.unpacking import each_face
from biofuse.records.audit import AuditTrail
from biofuse.records.export import Export, Exporter
from biofuse.records.fields import changed
from biofuse.records.inventory import GalleryInfo, read_info
from biofuse.records.people import Records
from biofuse.records.review import ReviewQueue
from biofuse.records.settings import configure
from biofuse.records.sync.deliveries import Changes, Sync, bring_in, write_changes
from biofuse.records.tokens import Tokens
from biofuse.samples.attempts import (
    Attempt,
    Samples,
    attempt_of,
    labelled_samples,
    one_or_several,
    read_inputs,
)
from biofuse.samples.delimited import Frame
from biofuse.samples.folders import Listing, list_samples
from biofuse.samples.names import person_name
from biofuse.samples.patterns import RECORD, Reference, Who
from biofuse.search.answers import Answers, Identification
from biofuse.search.examining import Examiner
from biofuse.search.exchange import Exchange
from biofuse.search.options import Options, Request
from biofuse.search.probe import Probe, enrolled_probe
from biofuse.search.search import (
    Search,
    answer_each,
)
from biofuse.storage import audit, copies, erasure, people, restoring, templates
from biofuse.storage.connection import checked_key, given_key
from biofuse.storage.people import Person, find_person
from biofuse.storage.restoring import Restoration
from biofuse.text import plural

PathLike = str | os.PathLike[str]
#: By name, or by a record's id.
ByPerson = Mapping[Any, Samples | list[Samples]]
_DEFAULTS = Options()
_log = logging.getLogger(__name__)


class Gallery:
    """One gallery file. Threads may share it, and it sees other processes' changes at once.

    With `create`, a file that does not exist is made when it is first needed.
    Matchers start on first use; in a process forked after that, it raises an error.

    With the address of a Dask `scheduler`, its workers extract the samples, and hold and search
    the gallery's index until the gallery is closed.

    `key` opens an encrypted gallery, and encrypts a new one. By default it is `BIOFUSE_KEY`.
    `records`, `review`, `audit` and `tokens` are the gallery's registry. `examine` shows and
    compares samples.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        create: bool = False,
        scheduler: str | None = None,
        key: str | None = None,
    ) -> None:
        self.path, self._connections = Path(path), ExitStack()
        if os.fspath(path) in ("", ":memory:"):
            raise InputError("a gallery is a file; for a passing one, use a temporary folder")
        state = self._state = GalleryState(self.path, create=create, key=given_key(key))
        self.records, self.review = Records(state), ReviewQueue(state)
        self.audit, self.tokens = AuditTrail(state), Tokens(state)
        self.examine = Examiner(state)
        try:
            state.modalities()
            self._cluster = self._connections.enter_context(cluster.connected(scheduler))
            if self._cluster:
                state.shards = ClusterShards(self._cluster)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, *raised: Any) -> None:
        try:
            self._connections.__exit__(*raised)
        finally:
            self.close()

    def close(self) -> None:
        try:
            self._connections.close()
        finally:
            self._state.close()

    def enroll(
        self,
        samples: PathLike | Frame | ByPerson,
        *,
        pattern: str | None = None,
        matchers: Sequence[str] = (),
        dpi: float | None = None,
        dry_run: bool = False,
        executor: Executor | None = None,
        strict: bool = False,
        check: bool | None = None,
        fields: Mapping[str, Mapping[str, str]] | None = None,
        trait: str | None = None,
        replace: bool = False,
        correct: bool = True,
        min_quality: int = 0,
        keep_images: bool = False,
    ) -> Enrollment:
        """Add the samples in a folder or a manifest, or in a mapping from names or records' ids.

        Each person is first searched for, and their samples are compared with each other. What
        may be wrong is listed in the result's `suspects`, and queued for review. With `strict`,
        such a person is refused whole instead. `check=False` leaves the search out. A run of over
        5,000 samples is searched at its end, unless it is strict.

        `fields` are free text, by person and field. Without `correct`, a record that exists keeps
        its own. `trait` is that of the files that name none.
        With `replace`, files that the gallery has are read again at `dpi`.
        A sample whose quality is below `min_quality` fails. `keep_images` turns that setting on.

        A sample that contradicts its record is held, and not searched until a review accepts it.

        Files that fail are reported, and the rest go on. A matcher is written
        `[TRAIT=]NAME[:KEY=VALUE,...]`. Extraction runs on all cores, or on `executor`. An
        interrupted run is finished by running it again.
        """
        check_dpi(dpi)
        if not 0 <= min_quality <= 100:
            raise InputError(f"--min-quality must be from 0 to 100, not {min_quality}")
        if strict and check is False:
            raise InputError("--strict needs the check; leave out --no-check")
        if replace and dpi is None and not isinstance(samples, Mapping):
            raise InputError(
                "--replace reads files again at another resolution; give it with --dpi"
            )
        given = {person_name(name): changed({}, own) for name, own in (fields or {}).items()}
        requests = [matchers] if isinstance(matchers, str) else matchers
        assignment = Assignment(requests, self._state.modalities())
        listing = self._listing(samples, pattern, assignment).with_trait(trait)
        plan = Plan.of(listing.samples, assignment, self._state.runners, dpi, self._stored_trait)
        if dry_run:
            report = dataclasses.replace(plan.preview(), passed_over=tuple(listing.passed_over))
        else:
            if keep_images:
                self.configure(keep_images=True)
            for who in dict.fromkeys(
                one.label.who for one in listing.samples if one.label.person in given
            ):
                listing.fields.setdefault(who, {}).update(given[who.name])
            enroller = Enroller(
                self._state,
                plan,
                dpi,
                executor or self._cluster,
                strict=strict,
                check=check,
                fields=listing.fields,
                replace=replace,
                correct=correct,
                min_quality=min_quality,
            )
            report = self._add(enroller, listing)
        return dataclasses.replace(
            report, warnings=(*listing.warnings, *assignment.warnings, *report.warnings)
        )

    def calibrate(
        self,
        samples: PathLike | Frame | ByPerson,
        *,
        pattern: str | None = None,
        dpi: float | None = None,
    ) -> Enrollment:
        """Refine the calibration from further labelled samples, which are kept but not searched.

        They are of enrolled people, or of others who have two or more of a trait. It raises
        `MatcherError`, and stores nothing, if a matcher gives them no scores or ranks them wrongly.
        """
        check_dpi(dpi)
        held = [modality for modality in self._state.modalities() if not modality.empty]
        assignment = Assignment([], held)
        listing = self._listing(samples, pattern, assignment)
        plan = Plan.of(
            listing.samples, assignment, self._state.runners, dpi, self._stored_trait
        ).only({m.trait for m in held}, listing.passed_over)
        report = self._add(Enroller(self._state, plan, dpi, self._cluster, enrolled=False), listing)
        unchanged = [
            f"{modality.name} has {modality.model.genuine_pairs} genuine pairs and keeps its "
            f"starting calibration; it takes {FEWEST_GENUINE} new samples of people with a mate"
            for modality in self._state.modalities()
            if modality.trait in plan.specs and modality.model and not modality.is_refiner
            if modality.model.genuine_pairs < FEWEST_GENUINE
        ]
        return dataclasses.replace(report, warnings=(*report.warnings, *unchanged))

    def identify(
        self, samples: Samples, options: Options = _DEFAULTS, *, dpi: float | None = None
    ) -> Identification:
        """Say who presented a sample, or that it is nobody.

        `samples` is one sample of any trait, or a mapping from traits to a sample or a list of
        them. A sample is a path, bytes, an open file, a PIL image, a grey or RGB array, or a
        `Sample`. `options` sets the false-positive rate and the search, and
        `dpi` overrides the files' resolution.
        It costs one extraction a sample, and then few scores.

        The result's `decision` is "match", "no_match" or "failed", and its `cause` says why it is
        no match. `samples` has what each sample says, and `also` other records that match too.
        A sample that gives no template is left out with a warning. If none is left, or a matcher
        is broken, the decision is "failed", with a `reason`. It raises `GalleryError` if the
        gallery cannot be read or has no calibration, and `MatcherError` if a matcher cannot start.

            answer = gallery.identify({"right_index": "finger.png"}, Options(fpir=1e-4))
            print(answer.decision, answer.person)
        """
        return next(self._answers([attempt_of(samples)], Request.of(options), dpi))

    def identify_all(
        self,
        inputs: Samples | Frame | Iterable[Samples | Frame],
        options: Options = _DEFAULTS,
        *,
        pattern: str | None = None,
        dpi: float | None = None,
        claimed: str | None = None,
        executor: Executor | None = None,
        trait: str | None = None,
        all_faces: bool = False,
    ) -> Answers:
        """One answer for each attempt in samples, folders, manifests and `TRAIT=FILE` strings.

        With `claimed`, each attempt is verified against that person alone. Each answer is of the
        gallery as it is when the iteration reaches it. `trait` is that of the files that name none.
        With `all_faces`, each face of a photo is an attempt, and its answer has a `box`.
        """
        suffixes = Assignment([], self._state.modalities()).suffixes()
        attempts, passed_over = read_inputs(
            one_or_several(inputs), pattern, suffixes, registry().traits
        )
        request = Request.of(options, None if claimed is None else self.records.claimed(claimed))
        named = [attempt.with_trait(trait) for attempt in attempts]
        answers = self._answers(each_face(named) if all_faces else named, request, dpi, executor)
        return Answers(answers, len(attempts), tuple(passed_over))

    def identify_faces(
        self, photo: Samples, options: Options = _DEFAULTS, *, claimed: str | None = None
    ) -> list[Identification]:
        """One answer for each face in a photo, with its `box`. Each face is an attempt of its own.

        A photo with no face gives one "failed" answer.
        """
        request = Request.of(options, None if claimed is None else self.records.claimed(claimed))
        return list(self._answers(each_face([attempt_of(photo)]), request, None))

    def verify(
        self,
        person: Person,
        samples: Samples,
        options: Options = _DEFAULTS,
        *,
        dpi: float | None = None,
    ) -> Identification:
        """Whether the claimant is this person. Here `options.fpir` is the false-match rate.

        A sample that does not support them is searched for, and is a conflict if it is another's.
        """
        request = Request.of(options, self.records.claimed(person))
        return next(self._answers([attempt_of(samples)], request, dpi))

    def exchange(
        self, options: Options = _DEFAULTS, *, most_samples: int | None = None
    ) -> Exchange:
        """Start identifying one claimant step by step. The FPIR holds over all of its steps."""
        return Exchange(self._state.snapshot, options, most_samples)

    def duplicates(
        self,
        *,
        fpir: float | None = None,
        miss_budget: float = DUPLICATES_MISS_BUDGET,
        again: bool = False,
        watch: Watch | None = None,
    ) -> Duplicates:
        """People enrolled twice, also under different traits. The pairs are queued for review.

        Those whom a review has found to be different people are left out. Each person is searched
        for as `identify` would, so one in a thousand may get a false pair. `fpir` sets instead the
        chance of even one in the whole gallery. It raises `MatcherError` if a matcher fails in most
        searches.

        The gallery keeps what has been done, so a later call searches only for those whose samples
        have changed, unless it has other settings, or `again`. It still returns every pair.
        `watch` is told how many people are done, of how many, and may raise to end the run.
        """
        Options(fpir=fpir, miss_budget=miss_budget)
        pairs = DuplicateSearch(self._state, fpir, miss_budget).run(watch, again=again)
        pairs.warnings += refit_after_pairs(self._state.store, self._state.runners) if pairs else ()
        if split := self._state.snapshot().split_traits():
            pairs.warnings += (
                f"people who have no matcher of {', '.join(split)} in common were not compared; "
                "`biofuse reextract --matcher` gives everyone the same",
            )
        return pairs

    def warm_up(self) -> None:
        """Start the matchers and load the indexes now, and not during the first search."""
        snapshot = self._state.snapshot()
        for modality in snapshot.modalities:
            if snapshot.index(modality).calibrated:
                person = int(snapshot.members(modality).rows.people[0])
                probe = enrolled_probe(snapshot, person)
                own = [sample for sample in probe.samples if sample.trait == modality.trait]
                search = Search(Probe(probe.label, own[:1]))
                # Without their own templates the probe is a stranger, so the refiners run too.
                for excluded in ((), (person,)):
                    search.run(
                        snapshot, dataclasses.replace(Request.of(_DEFAULTS), excluded=excluded)
                    )

    def ping(self) -> None:
        """Raise `GalleryError` if the file is gone, or has been replaced by an unusable one."""
        self._state.store.ping()

    def check_ready(self) -> None:
        """Raise unless a search could run now: the file opens, and so do its matchers.

        A served search also needs room for its audit entry, and any cluster a worker.
        """
        self.audit.check_writable()
        if self._cluster and not self._cluster.workers():
            raise GalleryError("the cluster has no worker")
        snapshot = self._state.snapshot()
        indexes = [snapshot.index(modality) for modality in snapshot.modalities]
        if indexes and not any(index.calibrated for index in indexes):
            raise GalleryError("the gallery cannot identify until `biofuse calibrate` has run")

    def __contains__(self, person: str) -> bool:
        with self._state.store.reading() as db:
            return bool(people.names(db, people.meant_by(db, person)))

    def remove(self, *people: Person) -> list[str]:
        """Erase everything about these people for good. Returns those that were there, as given."""
        with self._state.changing() as db:
            found = {id_: person for person in people if (id_ := find_person(db, person))}
            erasure.delete_people(db, found)
            for id_ in found:
                audit.record(db, "remove", "erased", id_)
        _log.info("erased %d people", len(found))
        return [person_name(one) if isinstance(one, str) else f"#{one}" for one in found.values()]

    def reextract(
        self,
        *,
        moved_to: PathLike | None = None,
        drop_missing: bool = False,
        matchers: Sequence[str] = (),
    ) -> Enrollment:
        """Make templates again from the recorded files, for each matcher whose version changed.

        Files that have moved are looked for in `moved_to`, by content. Unless `drop_missing` is
        set, a modality keeps its old templates until all of them have been made again.
        `matchers`, written as for `enroll`, are added to the traits that they can serve.
        """
        store, folder = self._state.store, Path(moved_to) if moved_to else None
        with store.sole_writer():
            held = [modality for modality in self._state.modalities() if not modality.empty]
            assignment = Assignment([matchers] if isinstance(matchers, str) else matchers, held)
            added = assignment.named_by_trait()
            report = Reextractor(store, self._state.runners, folder, drop_missing).run(added)
            warnings = bring_up_to_date(store, self._state.runners)
        return dataclasses.replace(
            report, warnings=(*assignment.warnings, *report.warnings, *warnings)
        )

    def drop(self, name: str, *, with_samples: bool = False) -> list[str]:
        """Erase a modality, such as "face/lbp", or a matcher's for every trait, with its refiners.

        It raises `InputError` if a sample would be left with no template, unless `with_samples`
        says to erase those too. Returns the names of the modalities.
        """
        with self._state.changing() as db:
            dropped = drop_modalities(db, name, with_samples=with_samples)
            audit.record(db, "drop", f"erased {plural(len(dropped), 'modality', 'modalities')}")
        return dropped

    def sync(self, other: PathLike, *, key: str | None = None, dry_run: bool = False) -> Sync:
        """Bring in another gallery's changes, or a file of them, all or nothing.

        Any order and any repetition end in the same state. New people are then searched for, and
        duplicates are queued. `key` is that of `other`, if it is not this gallery's.
        """
        report = bring_in(self._state, Path(other), key or self._key, dry_run=dry_run)
        if dry_run:
            return report
        checked = check_arrivals(self._state)
        warnings = checked.warnings + [
            f"{name} cannot identify until `biofuse calibrate` has run"
            for name in self.uncalibrated()
        ]
        return dataclasses.replace(
            report, duplicates=len(checked.suspects), warnings=tuple(warnings)
        )

    def changes(
        self,
        path: PathLike,
        *,
        since: str | None = None,
        key: str | None = None,
        plain: bool = False,
    ) -> Changes:
        """Write what is new since an earlier result's `mark`, or everything, for `sync` elsewhere.

        The file is encrypted under `key`, or else the gallery's, unless it is to be `plain`.
        """
        if plain and key:
            raise InputError("give a key for the file, or --plain, but not both")
        if not (plain or (key := key or self._key)):
            raise InputError(
                "the file needs a key; give one with --changes-key-file, or write it in the "
                "clear with --plain"
            )
        return write_changes(self._state, Path(path), since, key and checked_key(key))

    def configure(self, *, site: str | None = None, keep_images: bool | None = None) -> None:
        """Name this site, or say whether originals are stored from now on. Stored ones stay."""
        configure(self._state.store, site, keep_images)

    def backup(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Copy the gallery as it is now, under the same key, also while others use it.

        Every record of the copy is checked. If any is damaged it raises `GalleryError`, names
        whose it is, and leaves `path` as it was.
        """
        path = Path(path)
        if path.is_dir() or (path.exists() and path.samefile(self.path)):
            raise InputError(f"{path} is a folder, or the gallery itself; name a file for the copy")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; name a new file, or replace it with --force")
        if path.exists() and restoring.is_another_gallery(self._state.store, path):
            raise InputError(
                f"{path} is another gallery, and no backup of this one; name a new file"
            )
        copies.back_up(self._state.store, path)
        self._state.record_reading("backup", "checked and written")

    def backup_file(self) -> BinaryIO:
        """What `backup` would write, as an open file that is gone once it is closed."""
        file = copies.backup_file(self._state.store)
        self._state.record_reading("backup", "checked and written")
        return file

    def export(self, folder: PathLike, *, format: str = "iso") -> Export:
        """Write `manifest.csv` and everyone's templates into a new folder, which `enroll` reads.

        `format` is "iso" (ISO 19794-2) or "ansi" (ANSI 378). Templates that have no such form,
        and all with "biofuse", are written in biofuse's own. Nothing in the folder is encrypted.
        """
        return Exporter(self._state, format).into_folder(Path(folder))

    def exported_files(self, *, format: str = "iso") -> Iterator[tuple[str, bytes]]:
        """What `export` would write: each file's relative path and content."""
        return Exporter(self._state, format).files()

    @property
    def encrypted(self) -> bool:
        with (store := self._state.store).reading():
            return store.encrypted

    def encrypt(self, key: str) -> None:
        """Encrypt the gallery, or change its key, all or nothing. A lost key cannot be replaced."""
        result = "changed the key" if self.encrypted else "encrypted"
        copies.change_key(
            self._state.store, checked_key(key), lambda db: audit.record(db, "encrypt", result)
        )

    def decrypt(self) -> None:
        if not self.encrypted:
            raise InputError(f"{self.path} is not encrypted")
        copies.change_key(
            self._state.store, None, lambda db: audit.record(db, "decrypt", "decrypted")
        )

    def people(self) -> list[str]:
        with self._state.store.reading() as db:
            return sorted(people.names(db).values())

    def traits(self) -> list[str]:
        """Those that the gallery has a matcher for."""
        return list(dict.fromkeys(modality.trait for modality in self._state.modalities()))

    def known_traits(self) -> list[Trait]:
        """Those that plugins declare, and then the gallery's own that none does."""
        declared = registry().traits
        own = {m.trait: declared.of(m.trait, m.kind) for m in self._state.modalities()}
        return [*declared, *(trait for name, trait in own.items() if not declared.find(name))]

    def uncalibrated(self) -> list[str]:
        """The modalities that cannot identify until `calibrate` has run."""
        return [m.name for m in self._state.modalities() if m.model is None and not m.empty]

    def count(self) -> int:
        """The people who are enrolled. Unlike `info`, it is quick in a large gallery."""
        with self._state.store.reading() as db:
            return people.count(db)[0]

    def revision(self) -> str:
        """It changes whenever people, their records or their samples do. It is quick."""
        return self._state.store.revision()

    def info(self) -> GalleryInfo:
        with self._state.store.reading() as db:
            return read_info(db, encrypted=self._state.store.encrypted)

    @property
    def _key(self) -> str | None:
        return self._state.opened.key if self._state.opened else self._state.key

    @contextmanager
    def _passing_file(self) -> Iterator[Path]:
        """A name for the service's own use. Its file is deleted afterwards, also after a kill."""
        with copies.drafting(self._state.store, copies.beside(self._state.store)) as draft:
            draft.mkdir(0o700)
            yield draft / "changes.db"

    def _stored_trait(self, digest: bytes) -> str | None:
        if self._state.opened is None:
            return None
        with self._state.store.reading() as db:
            return next((stored.trait for stored in people.samples_with_digest(db, digest)), None)

    def _add(self, enroller: Enroller, listing: Listing) -> Enrollment:
        if self._state.opened is None:
            # A matcher that cannot start should leave no empty gallery behind.
            for specs in enroller.plan.specs.values():
                for spec in specs:
                    self._state.runners[spec]
        store = self._state.store
        with store.sole_writer():
            with store.reading() as db:
                last_template = templates.last_id(db)
            report = enroller.run()
            warnings = bring_up_to_date(store, self._state.runners, last_template)
        if enroller.checks:
            checked = check_arrivals(self._state)
            report = dataclasses.replace(
                report,
                suspects=(*report.suspects, *checked.suspects),
                warnings=(*report.warnings, *checked.warnings),
                unchecked=report.unchecked + checked.unchecked,
            )
        held = [modality for modality in self._state.modalities() if not modality.empty]
        warnings += [
            f"{modality.name} cannot identify until it is calibrated; run `biofuse calibrate` "
            "with further samples of at least five people"
            + f", once {FEWEST_FOR_REFERENCE} samples are enrolled"
            * modality.is_refiner
            for modality in held
            if modality.model is None
        ]
        traits = {modality.trait for modality in held if modality.kind == "fingerprint"}
        if "fingerprint" in traits and len(traits) > 1:
            warnings.append(
                "some fingerprints name their finger and some do not; an attempt's named "
                "fingers are compared with the unnamed ones singly, which finds fewer people"
            )
        return dataclasses.replace(
            report, passed_over=tuple(listing.passed_over), warnings=(*report.warnings, *warnings)
        )

    def _answers(
        self,
        attempts: Iterable[Attempt],
        request: Request,
        dpi: float | None,
        executor: Executor | None = None,
    ) -> Iterator[Identification]:
        check_dpi(dpi)
        return answer_each(self._state.snapshot, attempts, request, dpi, executor, self._cluster)

    def _listing(
        self, samples: PathLike | Frame | ByPerson, pattern: str | None, assignment: Assignment
    ) -> Listing:
        if not isinstance(samples, Mapping):
            return list_samples(samples, pattern, assignment.suffixes(), registry().traits)
        listed = []
        for person, own in samples.items():
            who = Who(person) if isinstance(person, str) else person
            if isinstance(who, int):
                who = Who(self.records.show(who).name, Reference(RECORD, str(who)))
            listed += labelled_samples(who, own)
        return Listing(listed, [])


def restore(
    path: PathLike,
    backup: PathLike,
    *,
    key: str | None = None,
    backup_key: str | None = None,
    confirm: Callable[[Restoration], object] = lambda _: None,
) -> Restoration:
    """Put a backup in a gallery's place, all or nothing, also while others use the gallery.

    Today's tokens, erasures, encryption and audit trail are kept, as far as they can be read. The
    gallery may be damaged or gone. `backup_key` is for a backup under an earlier key. `confirm` is
    first told what will be lost, and may raise to leave everything as it is.
    """
    path, backup, key = Path(path), Path(backup), given_key(key)
    if not backup.is_file() or path.is_dir() or (path.exists() and path.samefile(backup)):
        raise InputError(f"name the gallery's file, and then that of its backup; {backup} is none")
    report = restoring.restore(path, backup, key and checked_key(key), backup_key or key, confirm)
    state = GalleryState(path, create=False, key=key)
    with closing(state), suppress(GalleryBusy), state.changing():
        _log.info("restored %d people", report.people)
    return report
