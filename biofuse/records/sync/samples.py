"""Bringing a sample's templates and image from one gallery into another."""

from __future__ import annotations

from collections import Counter
from functools import cache

from biofuse.contract.matcher import Quality
from biofuse.errors import DamagedRecord, MatcherError
from biofuse.matchers.extraction import Extraction
from biofuse.matchers.faults import usable
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runner, Runners
from biofuse.storage import images, modalities, people, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.people import StoredSample
from biofuse.storage.queries import Transaction


class SampleCopier:
    """Everything, as it is, and with no matcher. That is how a file of changes is written."""

    def __init__(self, db: Transaction, other: Transaction) -> None:
        #: Samples that could not be brought, by the reason.
        self.left_out: Counter[str] = Counter()
        self.go_on(db, other)

    def go_on(self, db: Transaction, other: Transaction) -> None:
        """In these transactions. An earlier one may have been rolled back."""
        self._db, self._other = db, other
        self._theirs = {modality.id: modality for modality in modalities.read_all(other)}

    def can_bring(self, sample: StoredSample) -> bool:
        return True

    def add(self, sample: StoredSample, person: int) -> int:
        id_ = people.add_sample(
            self._db,
            person,
            self._trait(sample),
            enrolled=sample.enrolled,
            digest=sample.digest,
            path=None,
            dpi=sample.dpi,
        )
        if sample.held:
            people.hold(self._db, id_)
        self._add_templates(sample, id_)
        self._add_image(sample, id_)
        return id_

    def complete(self, sample: StoredSample, id_: int) -> bool:
        """Give a sample that is here what it lacks. Returns whether that was anything."""
        return self._add_image(sample, id_)

    def _trait(self, sample: StoredSample) -> str:
        return sample.trait

    def _add_templates(self, sample: StoredSample, id_: int) -> None:
        for modality, extraction in self._templates(sample):
            templates.add(self._db, id_, modalities.find_or_copy(self._db, modality), extraction)

    def _add_image(self, sample: StoredSample, id_: int) -> bool:
        if images.has(self._db, id_) or not (image := images.read(self._other, sample.id)):
            return False
        images.write(self._db, id_, image)
        return True

    def _templates(self, sample: StoredSample) -> list[tuple[Modality, Extraction]]:
        return [
            (self._theirs[one.modality], Extraction(one.data, quality=quality))
            for one in templates.all_of_sample(self._other, sample.id)
            if one.modality in self._theirs
            for quality in [None if one.quality is None else Quality(one.quality)]
        ]


class SampleImporter(SampleCopier):
    """Under the matchers that the trait has here. A sample that has none of them brings its own."""

    def __init__(self, db: Transaction, other: Transaction, runners: Runners) -> None:
        super().__init__(db, other)
        self._runners, self._ours = runners, [m for m in modalities.read_all(db) if not m.empty]
        self._traits = list(dict.fromkeys(modality.trait for modality in self._ours))
        self._chosen: dict[int, dict[Runner, Extraction]] = {}
        self._start = cache(self._started)

    def go_on(self, db: Transaction, other: Transaction) -> None:
        super().go_on(db, other)
        self._target = cache(self._modality)

    def can_bring(self, sample: StoredSample) -> bool:
        trait, found, problem = self._trait(sample), {}, "it has no template"
        held = {m.spec for m in self._ours if m.trait == trait}
        offered = self._templates(sample)
        shared = any(m.spec in held and not m.is_refiner for m, _ in offered)
        for modality, extraction in (one for one in offered if one[0].spec in held or not shared):
            if isinstance(runner := self._start(modality.spec), str):
                problem = runner
            elif runner.version == modality.version:
                found[runner] = extraction
            elif not modality.is_refiner and (image := images.read(self._other, sample.id)):
                found[runner] = again = runner.extractor.extract(image)
                problem = again.failure
            else:
                problem = (
                    f"they were made by {modality.spec.name} {modality.version}, and this site has "
                    f"{runner.version}; run `biofuse reextract` where their files are"
                )
        self._chosen[sample.id] = found = {r: one for r, one in found.items() if one.template}
        if any(not runner.matcher.refines for runner in found):
            return True
        self.left_out[problem] += 1
        return False

    def complete(self, sample: StoredSample, id_: int) -> bool:
        have, added = templates.modalities_of(self._db, id_), super().complete(sample, id_)
        trait = self._trait(sample)
        lacking = {(m.spec, m.version) for m in self._ours if m.trait == trait and m.id not in have}
        for modality, extraction in self._templates(sample) if lacking else ():
            if (modality.spec, modality.version) in lacking:
                self._store(id_, trait, modality.runner(self._runners), extraction)
                added = True
        return added

    def _trait(self, sample: StoredSample) -> str:
        if (trait := registry().traits.spelled_as(sample.trait, self._traits)) not in self._traits:
            self._traits.append(trait)
        return trait

    def _add_templates(self, sample: StoredSample, id_: int) -> None:
        for runner, extraction in self._chosen.pop(sample.id).items():
            self._store(id_, self._trait(sample), runner, extraction)

    def _store(self, sample: int, trait: str, runner: Runner, extraction: Extraction) -> None:
        if not usable(template := runner.load(extraction.template)):
            raise DamagedRecord(f"a template of {runner.spec.name} cannot be read")
        modality, sketch = self._target(trait, runner), None
        if runner.sketcher.version and runner.sketcher.version == modality.screen_version:
            sketch = (
                made if isinstance(made := runner.sketcher.stored_sketch(template), bytes) else None
            )
        templates.add(self._db, sample, modality.id, extraction, sketch or None)
        if runner.sketcher.version and not sketch:
            modalities.mark_stale(self._db, modality.id)

    def _started(self, spec: Spec) -> Runner | str:
        """Or why it cannot start."""
        try:
            return self._runners[spec]
        except MatcherError as error:
            return str(error)

    def _modality(self, trait: str, runner: Runner) -> Modality:
        for modality in self._ours:
            if (modality.trait, modality.spec) == (trait, runner.spec):
                modality.runner(self._runners)  # It refuses a matcher that has changed.
        return modalities.read_all(self._db, modalities.find_or_add(self._db, trait, runner))[0]
