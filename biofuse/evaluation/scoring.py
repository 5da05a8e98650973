"""From an evaluation's samples to all of their scores."""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np

from biofuse import progress, workers
from biofuse.arrays import Bools, Floats
from biofuse.contract.matcher import Matcher, Quality
from biofuse.contract.sample import load, name_of
from biofuse.errors import MatcherError, SampleError
from biofuse.evaluation import parameters
from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality, Refiner
from biofuse.evaluation.images import Images
from biofuse.matchers.faults import Fault
from biofuse.matchers.parameters import UNMEASURED_SCORE_SECONDS
from biofuse.matchers.registry import registry
from biofuse.matchers.runner import Extraction, JoinedSketches, Runner
from biofuse.matchers.starting import as_similarities, screen_as_similarities
from biofuse.search.parameters import SHORTLIST_PER_ROOT
from biofuse.storage.cache import Cache
from biofuse.text import plural

#: A sample's number among a person's, and that person's.
Place = tuple[int, int]


class Scoring:
    def __init__(
        self,
        images: Images,
        cache: Cache,
        executor: Executor | None,
        shortlists: float = parameters.SHORTLIST_MARGIN,
    ) -> None:
        """`shortlists` is how many times a search's shortlist the refiners score."""
        self._shortlists = shortlists
        self._images, self._cache, self._executor = images, cache, executor
        samples = 1 + max(number for files in images.files.values() for number, _ in files)
        self._shape = (samples, len(images.people))
        self._notes = list(images.notes)
        self._code = functools.cache(code_digest)
        self.failures: list[str] = []
        #: Templates and scores that an earlier, stopped run had made.
        self.reused = 0

    def corpus(self) -> Corpus:
        modalities = []
        for trait, runners in self._images.runners.items():
            numbered = len({runner.spec.name for runner in runners}) < len(runners)
            names = {
                r: f"{trait}/{r.spec.name}{f'#{n}' * numbered}" for n, r in enumerate(runners, 1)
            }
            specs = [runner.spec for runner in runners]
            for runner in runners:
                if not runner.matcher.refines:
                    own = [r for r in runners if registry().base_of(r.spec, specs) == runner.spec]
                    modalities.append(self._modality(trait, runner, own, names))
        return Corpus(self._images.people, modalities, True, self._notes)

    def _modality(
        self, trait: str, runner: Runner, refiners: list[Runner], names: dict[Runner, str]
    ) -> Modality:
        extracted = self._extract(names[runner], trait, runner, None)
        templates = {place: e.template for place, e in extracted.items() if e.template}
        offered, quality = np.zeros(self._shape, dtype=bool), np.full(self._shape, np.nan)
        for place in self._images.files[trait]:
            offered[place] = place not in extracted or place in templates
            if place in templates and (measured := extracted[place].quality):
                quality[place] = measured.value
        if copies := len(extracted) - len(templates):
            self._notes.append(
                f"Left out of {names[runner]} as copies of others: {plural(copies, 'file')}."
            )
        thorough = bool(refiners) and len(self._images.runners) == 1
        tables = self._score(names[runner], runner, templates, None, thorough)
        stored = self._cache.get(self._key(runner, "cost"))
        return Modality(
            name=names[runner],
            family=trait,
            scores=tables[0],
            offered=offered,
            acquired=self._mask(templates),
            seconds_per_score=runner.matcher.cost or float(stored or UNMEASURED_SCORE_SECONDS),
            sign=runner.sign,
            version=runner.version,
            kind=runner.matcher.kind,
            calibration=as_similarities(runner.matcher),
            screen_calibration=screen_as_similarities(runner.matcher),
            screen=tables[1] if runner.matcher.screen else None,
            quality=quality if np.isfinite(quality).any() else None,
            refiners=tuple(self._refiner(names[r], trait, r, templates, tables) for r in refiners),
        )

    def _refiner(
        self, name: str, trait: str, runner: Runner, base: dict[Place, bytes], tables: Floats
    ) -> Refiner:
        """It scores each probe's mate, and those that the screen or the matcher ranks highest."""
        extracted = self._extract(name, trait, runner, base)
        templates = {place: e.template for place, e in extracted.items() if e.template}
        people = self._shape[1]
        size = min(runner.matcher.shortlist_size, SHORTLIST_PER_ROOT * people**0.5)
        wanted = np.broadcast_to(np.eye(people, dtype=bool), tables.shape[1:]).copy()
        # Where there is a screen, it chooses most of a search's shortlist.
        for table, share in zip(tables[::-1], (1, 0.25), strict=False):
            count = self._shortlists * size * share
            best = np.argsort(-table, axis=2, kind="stable")[:, :, : 1 + math.ceil(count)]
            np.put_along_axis(wanted, best, True, axis=2)
        return Refiner(
            name=name,
            scores=self._score(name, runner, templates, wanted)[0],
            acquired=self._mask(templates),
            calibration=as_similarities(runner.matcher),
            shortlist_size=runner.matcher.shortlist_size,
        )

    def _mask(self, templates: dict[Place, bytes]) -> Bools:
        mask = np.zeros(self._shape, dtype=bool)
        for place in templates:
            mask[place] = True
        return mask

    def _extract(
        self, name: str, trait: str, runner: Runner, base: dict[Place, bytes] | None
    ) -> dict[Place, Extraction]:
        """Failed samples are absent. A copy of an earlier file is empty: it would match itself."""
        files = {
            p: file for p, file in self._images.files[trait].items() if base is None or p in base
        }
        seen, extracted = set(), {}

        def start(place: Place) -> tuple[bytes | None, Future[Extraction]]:
            """With the key under which to keep it, if it is new."""
            try:
                sample = load(files[place], self._images.dpi)
            except SampleError as error:
                return None, workers.done(Extraction.failed(error))
            template = base[place] if base else None
            key = self._key(
                runner, hashlib.sha256(sample.data + (template or b"")).digest(), self._images.dpi
            )
            if key in seen and sample.data:
                return None, workers.done(Extraction(b""))
            seen.add(key)
            if kept := self._cache.get(key):
                self.reused += 1
                quality = Quality(kept[0]) if kept[0] <= 100 else None
                return None, workers.done(Extraction(kept[1:], quality=quality))
            return key, runner.submit(sample, self._executor, template)

        jobs = (((place, key), [job]) for place in files for key, job in [start(place)])
        with progress.bar(f"Extracting {name}", len(files), "samples") as bar:
            ahead = workers.ahead(self._executor) + runner.matcher.batch_size
            for (place, key), (result,) in workers.in_order(jobs, ahead):
                bar.update()
                if result.template is None:
                    self.failures.append(f"{name_of(files[place])}: {result.failure}")
                    continue
                extracted[place] = result
                if key:
                    self._cache.put(
                        key,
                        bytes([result.quality.value if result.quality else 255]) + result.template,
                    )
        return extracted

    def _score(
        self,
        name: str,
        runner: Runner,
        templates: dict[Place, bytes],
        wanted: Bools | None,
        thorough: bool = False,
    ) -> Floats:
        """Scores and screen values of every sample against every first sample, or as `wanted`."""
        enrolled = [person for number, person in templates if number == TEMPLATE]
        gallery = [templates[TEMPLATE, person] for person in enrolled]
        screen = runner.matcher.screen if wanted is None else None
        context = (hashlib.sha256(b"".join(gallery)).digest(), screen and screen.version, thorough)
        places, shared = list(templates), workers.share(self._executor, gallery)
        tables = np.full((1 + bool(screen), *self._shape, self._shape[1]), np.nan, np.float32)

        def jobs() -> Iterator[
            tuple[tuple[list[Place], bytes], list[Future[tuple[Floats, float]]]]
        ]:
            for start in range(0, len(places) if gallery else 0, parameters.PROBES_A_TASK):
                own = places[start : start + parameters.PROBES_A_TASK]
                probes = [templates[place] for place in own]
                asked = (
                    None if wanted is None else np.array([wanted[place][enrolled] for place in own])
                )
                content = b"".join(probes) + (b"" if asked is None else asked.tobytes())
                key = self._key(runner, context, hashlib.sha256(content).digest())
                if kept := self._cache.get(key):
                    self.reused += len(probes) * len(gallery) if asked is None else int(asked.sum())
                    yield (own, b""), [workers.done((np.frombuffer(kept, "<f4"), math.inf))]
                else:
                    yield (
                        (own, key),
                        [
                            workers.call(
                                self._executor, score_rows, runner, probes, shared, asked, thorough
                            )
                        ],
                    )

        cost, ahead = math.inf, workers.ahead(self._executor, locally=0)
        with progress.bar(f"Scoring {name}", len(places), "probes") as bar:
            for (own, key), ((rows, seconds),) in workers.in_order(jobs(), ahead):
                if key:
                    self._cache.put(key, rows.astype("<f4").tobytes())
                for place, row in zip(
                    own, rows.reshape(-1, len(tables), len(gallery)), strict=True
                ):
                    tables[:, place[0], place[1], enrolled] = row
                    bar.update()
                cost = min(cost, seconds)
        if math.isfinite(cost) and not self._cache.get(self._key(runner, "cost")):
            # One figure, so that noise in the timing seldom changes what the search does.
            self._cache.put(self._key(runner, "cost"), f"{cost:.0e}".encode(), lasting=True)
        return tables

    def _key(self, runner: Runner, *parts: object) -> bytes:
        return Cache.key(str(runner.spec), runner.version, self._code(type(runner.matcher)), *parts)


def code_digest(matcher: type[Matcher]) -> bytes:
    """Of a plugin's source files, since an author edits them without raising its version."""
    files: set[Path] = set()
    for kind in matcher.__mro__:
        if file := getattr(inspect.getmodule(kind), "__file__", None):
            in_package = Path(file).with_name("__init__.py").exists()
            files |= set(Path(file).parent.glob("*.py")) if in_package else {Path(file)}
    return hashlib.sha256(b"".join(f.read_bytes() for f in sorted(files) if f.is_file())).digest()


def score_rows(
    runner: Runner, probes: list[bytes], gallery: list[bytes], wanted: Bools | None, thorough: bool
) -> tuple[Floats, float]:
    """For each probe its scores and any screen values; and the least seconds a score."""
    templates = [runner.load(data) for data in gallery]
    everything = runner.batch(templates)
    screened = runner.matcher.screen and wanted is None
    sketches = (
        runner.pack_sketches(JoinedSketches.of(list(map(runner.sketch, templates))))
        if screened
        else None
    )
    own = [runner.load(data) for data in probes]
    prepared = [runner.start(runner.prepare, template) for template in own]
    rows = np.full((len(probes), 1 + bool(sketches), len(gallery)), np.nan, np.float32)
    cost, asked = math.inf, 0
    faults: list[Fault] = []
    for at, probe in enumerate([future.result() for future in prepared]):
        columns = np.arange(len(gallery)) if wanted is None else np.flatnonzero(wanted[at])
        batch = everything if wanted is None else runner.batch([templates[c] for c in columns])
        started = time.perf_counter()
        scores = runner.scores(probe, batch)
        cost = min(cost, (time.perf_counter() - started) / max(len(columns), 1))
        rows[at, 0, columns], asked = scores.values, asked + len(columns)
        if sketches:
            rows[at, 1] = runner.screen_alone(own[at], sketches, thorough=thorough).values
        if scores.fault:
            faults += [scores.fault] * scores.raised
    if 2 * len(faults) > asked:
        raise MatcherError(f"{runner.spec.name} fails on most pairs: {faults[0].description}")
    return rows, cost
