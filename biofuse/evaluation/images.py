"""From a folder of samples to all of their scores."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Floats
from biofuse.errors import InputError, MatcherError, SampleError
from biofuse.evaluation import parameters
from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality, choose_people
from biofuse.gallery.planning import Plan
from biofuse.matchers import starting
from biofuse.matchers.faults import Fault
from biofuse.matchers.parameters import UNMEASURED_SCORE_SECONDS
from biofuse.matchers.runner import Extraction, Runner, Runners
from biofuse.samples.sample import SampleSource, load, name_of
from biofuse.storage.cache import Cache
from biofuse.text import plural


@dataclass(frozen=True)
class Images:
    """`files[trait][sample, person]`, and each trait's matchers."""

    people: list[str]
    files: dict[str, dict[tuple[int, int], SampleSource]]
    runners: dict[str, list[Runner]]
    dpi: float | None
    notes: list[str]

    @classmethod
    def of(
        cls,
        plan: Plan,
        dpi: float | None,
        most_people: int,
        seed: int,
        traits: Collection[str] = (),
    ) -> Images:
        """Only `traits`, if any are given."""
        by_trait: dict[str, dict[str, list[SampleSource]]] = {}
        for planned in plan.samples:
            if planned.trait in traits or not traits:
                by_person = by_trait.setdefault(planned.trait, {})
                by_person.setdefault(planned.person, []).append(planned.sample)
        lists = [item for by_person in by_trait.values() for item in by_person.items()]
        if not any(len(files) > 1 for _, files in lists):
            raise InputError(
                "nobody has two samples of a trait, so there is nothing to probe with; "
                "check --pattern, as in '{person}_{sample}.png'"
            )
        notes: list[str] = []
        if any(len(files) > parameters.MOST_SAMPLES for _, files in lists):
            notes.append(
                f"Only a person's first {parameters.MOST_SAMPLES} samples of a trait were used."
            )
        people = choose_people(list({person for person, _ in lists}), most_people, seed, notes)
        files = {
            trait: {
                (number, at): file
                for at, person in enumerate(people)
                for number, file in enumerate(by_person.get(person, [])[: parameters.MOST_SAMPLES])
            }
            for trait, by_person in sorted(by_trait.items())
        }
        runners = Runners()
        return cls(
            people, files, {t: [runners[s] for s in plan.specs[t]] for t in files}, dpi, notes
        )


class Scoring:
    def __init__(self, images: Images, cache: Cache, executor: Executor | None) -> None:
        self._images, self._cache, self._executor = images, cache, executor
        self._shape = (
            1 + max(n for files in images.files.values() for n, _ in files),
            len(images.people),
        )
        self._notes = list(images.notes)
        self.failures: list[str] = []

    def corpus(self) -> Corpus:
        modalities = [
            self._modality(
                trait,
                runner,
                f"#{n + 1}" if len({r.spec.name for r in runners}) < len(runners) else "",
            )
            for trait, runners in self._images.runners.items()
            for n, runner in enumerate(runners)
        ]
        return Corpus(self._images.people, modalities, True, self._notes)

    def _modality(self, trait: str, runner: Runner, suffix: str) -> Modality:
        name = f"{trait}/{runner.spec.name}{suffix}"
        templates = self._extract(name, trait, runner)
        offered, acquired = np.zeros((2, *self._shape), dtype=bool)
        for place in self._images.files[trait]:
            offered[place], acquired[place] = (
                place not in templates or templates[place] != b"",
                bool(templates.get(place)),
            )
        tables = self._score(
            name, runner, {place: data for place, data in templates.items() if data}
        )
        stored = self._cache.get(self._key(runner, "cost"))
        return Modality(
            name=name,
            family=trait,
            scores=tables[0],
            offered=offered,
            acquired=acquired,
            seconds_per_score=runner.matcher.cost or float(stored or UNMEASURED_SCORE_SECONDS),
            sign=runner.sign,
            version=runner.version,
            start=starting.starting_model(runner),
            screen=tables[1] if runner.matcher.screen else None,
        )

    def _extract(self, name: str, trait: str, runner: Runner) -> dict[tuple[int, int], bytes]:
        """Failed samples are absent. A copy of an earlier file is empty: it would match itself."""
        files, seen, templates = self._images.files[trait], set(), {}

        def jobs() -> Iterator[tuple[tuple[tuple[int, int], bytes], list[Future[Extraction]]]]:
            for place, file in files.items():
                try:
                    sample = load(file, self._images.dpi)
                except SampleError as error:
                    yield (place, b""), [workers.done(Extraction(None, str(error)))]
                    continue
                key = self._key(runner, hashlib.sha256(sample.data).digest(), self._images.dpi)
                kept = b"" if key in seen else self._cache.get(key)
                if sample.data:
                    seen.add(key)
                fresh = kept is None
                job = (
                    runner.submit(sample, self._executor)
                    if fresh
                    else workers.done(Extraction(kept))
                )
                yield (place, key if fresh else b""), [job]

        with progress.bar(f"Extracting {name}", len(files), "samples") as bar:
            for (place, key), (extraction,) in workers.in_order(
                jobs(), workers.ahead(self._executor)
            ):
                bar.update()
                if extraction.template is None:
                    self.failures.append(f"{name_of(files[place])}: {extraction.failure}")
                    continue
                templates[place] = extraction.template
                if key:
                    self._cache.put(key, extraction.template, template=True)
        if copies := sum(not template for template in templates.values()):
            self._notes.append(f"Left out of {name} as copies of others: {plural(copies, 'file')}.")
        return templates

    def _score(self, name: str, runner: Runner, templates: dict[tuple[int, int], bytes]) -> Floats:
        """Scores and screen values, of every sample against every first sample."""
        enrolled = [person for number, person in templates if number == TEMPLATE]
        gallery = [templates[TEMPLATE, person] for person in enrolled]
        screen = runner.matcher.screen
        context = (hashlib.sha256(b"".join(gallery)).digest(), screen and screen.version)
        places, shared = list(templates), workers.share(self._executor, gallery)
        tables = np.full((1 + bool(screen), *self._shape, self._shape[1]), np.nan, np.float32)

        def jobs() -> Iterator[tuple[tuple[int, bytes], list[Future[tuple[Floats, float]]]]]:
            for start in range(0, len(places) if gallery else 0, parameters.PROBES_A_TASK):
                probes = [
                    templates[place] for place in places[start : start + parameters.PROBES_A_TASK]
                ]
                key = self._key(runner, context, hashlib.sha256(b"".join(probes)).digest())
                if kept := self._cache.get(key):
                    yield (start, b""), [workers.done((np.frombuffer(kept, "<f4"), math.inf))]
                else:
                    yield (
                        (start, key),
                        [workers.call(self._executor, score_rows, runner, probes, shared)],
                    )

        cost = math.inf
        with progress.bar(f"Scoring {name}", len(places), "probes") as bar:
            for (start, key), ((rows, seconds),) in workers.in_order(
                jobs(), workers.ahead(self._executor, locally=0)
            ):
                if key:
                    self._cache.put(key, rows.astype("<f4").tobytes())
                for place, row in zip(
                    places[start:], rows.reshape(-1, len(tables), len(gallery)), strict=False
                ):
                    tables[:, place[0], place[1], enrolled] = row
                    bar.update()
                cost = min(cost, seconds)
        if math.isfinite(cost) and not self._cache.get(self._key(runner, "cost")):
            # One figure, so that noise in the timing seldom changes what the search does.
            self._cache.put(self._key(runner, "cost"), f"{cost:.0e}".encode())
        return tables

    @staticmethod
    def _key(runner: Runner, *parts: object) -> bytes:
        return Cache.key(str(runner.spec), runner.version, *parts)


def score_rows(runner: Runner, probes: list[bytes], gallery: list[bytes]) -> tuple[Floats, float]:
    """For each probe its scores and any screen values; and the least seconds a score."""
    templates = [runner.load(data) for data in gallery]
    batch = runner.batch(templates)
    sketches = runner.matcher.screen and runner.pack_sketches(list(map(runner.sketch, templates)))
    own = [runner.load(data) for data in probes]
    prepared = [runner.start(runner.prepare, template) for template in own]
    rows, cost = [], math.inf
    faults: list[Fault] = []
    for template, probe in zip(own, [future.result() for future in prepared], strict=True):
        started = time.perf_counter()
        scores = runner.scores(probe, batch)
        cost = min(cost, (time.perf_counter() - started) / len(gallery))
        results = [scores, runner.screen(template, sketches)] if sketches else [scores]
        rows.append([result.values for result in results])
        if scores.fault:
            faults += [scores.fault] * scores.raised
    if 2 * len(faults) > len(probes) * len(gallery):
        raise MatcherError(f"{runner.spec.name} fails on most pairs: {faults[0].description}")
    return np.array(rows, dtype=np.float32), cost
