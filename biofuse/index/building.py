"""Bringing a modality's stored index up to date with its templates. Any step can be resumed."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from biofuse.arrays import Bools, Floats, Ints, positions
from biofuse.index import parameters
from biofuse.index.members import even_sample
from biofuse.index.pivot_scores import PivotScorer
from biofuse.matchers.faults import Fault
from biofuse.matchers.parameters import CHEAP_SCORE_SECONDS
from biofuse.matchers.runner import Runner
from biofuse.models.parameters import IMPOSTORS_IN_BULK
from biofuse.models.pivot_choice import draw_pivots, search_pivots, threshold_pivots
from biofuse.storage import modalities, scores, segments, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store
from biofuse.storage.templates import TemplateRows


def searches_by_pivots(seconds_per_score: float | None, *, screened: bool) -> bool:
    """Whether the default search reads every template's pivot scores."""
    return not screened and (seconds_per_score or math.inf) > CHEAP_SCORE_SECONDS


class IndexBuilder:
    """Makes each sketch and pivot score that is missing, also one that failed in an earlier run."""

    def __init__(self, store: Store, modality: Modality, runner: Runner) -> None:
        self._store, self._modality, self._runner = store, modality, runner
        self._scorer = PivotScorer(store, modality, runner)
        with store.reading() as db:
            self._pivots = scores.read_pivots(db, modality.id)
        self._missing_sketches = 0
        self._sketch_fault: Fault | None = None
        self._scores_between_templates = True

    def update(self) -> list[str]:
        """All of the index. Returns a warning for each part that is still incomplete."""
        self._sketch()
        with self._store.reading() as db:
            gallery = segments.read_enrolled(db, self._modality.id)
            labelled = templates.read_labelled(db, self._modality.id)
            scored = np.isin(gallery.ids, scores.with_vectors(db, self._modality.id))
        width = self._width(gallery, scored)
        self._add_pivots(gallery, width)
        self._score_gallery(gallery, scored, width)
        if not self._scores_between_templates and len(labelled.ids):
            # Calibration samples then give all the impostor scores that there are.
            width = max(width, min(len(gallery.ids), IMPOSTORS_IN_BULK // len(labelled.ids)))
            self._add_pivots(gallery, width)
        width = min(len(self._pivots), max(width, parameters.CALIBRATION_PIVOTS))
        self._score_labelled(gallery, labelled, width)
        cost = self._runner.matcher.cost or self._scorer.cost
        if math.isfinite(cost) and cost != self._modality.seconds_per_score:
            with self._store.writing() as db:
                modalities.set_cost(db, self._modality.id, cost)
        return list(self._warnings())

    def add(self, rows: TemplateRows, size: int) -> list[str]:
        """Only these new templates' pivot scores, in a gallery of this size."""
        width = min(len(self._pivots), search_pivots(size, screened=False))
        self._scorer.complete(rows, self._pivots, width, self._save)
        return list(self._warnings())

    def _warnings(self) -> Iterator[str]:
        name, again = self._modality.name, "the next `biofuse enroll` or `reextract` tries again"
        if self._sketch_fault:
            yield (
                f"the screen of {name} failed on {self._missing_sketches} templates: "
                f"{self._sketch_fault.description}; {again}"
            )
        if self._scorer.fault:
            yield (
                f"{name} gave no score for {self._scorer.missing} pairs: "
                f"{self._scorer.fault.description}; {again}"
            )
        elif self._scorer.missing and not self._scores_between_templates:
            yield (
                f"{name} gives no scores between enrolled templates, "
                "so it is searched without pivots"
            )
        elif self._scorer.missing:
            yield f"{name} gave no score for {self._scorer.missing} pairs"

    def _sketch(self) -> None:
        with self._store.writing() as db:
            if self._runner.sketcher.version != self._modality.screen_version:
                templates.reset_sketches(db, self._modality.id, self._runner)
            if self._runner.sketcher.version is None:
                return
            ids = templates.lacking_sketches(db, self._modality.id)
        for chunk in self._scorer.chunks("Sketching", len(ids), parameters.CHUNK):
            made = []
            for id_, template in zip(
                ids[chunk].tolist(), self._scorer.load(ids[chunk]), strict=True
            ):
                sketch = self._runner.sketcher.stored_sketch(template)
                if isinstance(sketch, Fault):
                    self._sketch_fault = self._sketch_fault or sketch
                    self._missing_sketches += 1
                elif sketch:
                    made.append((id_, sketch))
            with self._store.writing() as db:
                templates.add_sketches(db, made)

    def _width(self, gallery: TemplateRows, scored: Bools) -> int:
        """How many pivots every template needs scores against.

        A small gallery's search needs too few to give a threshold, so it is scored against more.
        That is repeated only when the gallery has about doubled.
        """
        if self._runner.matcher.refines:
            return 0
        size = len(gallery.ids)
        screened = self._runner.matcher.screen is not None
        width = self._runner.fixed_pivots or search_pivots(size, screened=screened)
        for_threshold = threshold_pivots(size, in_bulk=self._runner.in_bulk)
        if for_threshold <= width:
            return width
        with self._store.reading() as db:
            held = int(scores.vector_lengths(db, gallery.ids[scored]).sum())
        return for_threshold if 4 * held <= for_threshold * size else width

    def _add_pivots(self, gallery: TemplateRows, width: int) -> None:
        if len(self._pivots) >= width:
            return
        # Matchers of one trait draw alike, so that their impostor scores are of the same pairs.
        rng = np.random.default_rng([len(self._pivots), *self._modality.trait.encode()])
        taken = positions(gallery.ids, self._pivots)
        self._pivots = gallery.ids[draw_pivots(gallery.people, taken, width, rng)]
        with self._store.writing() as db:
            scores.add_pivots(db, self._pivots[len(taken) :])

    def _score_gallery(self, gallery: TemplateRows, scored: Bools, width: int) -> None:
        """A sample gives the threshold, and the cost. The rest are scored if searches need them."""
        if not width:
            return
        size = len(gallery.ids)
        wanted = max(parameters.FEWEST_SAMPLED, size * parameters.SAMPLED_SHARE)
        # By sample, so that the matchers of one trait score the same pairs.
        sampled = scored | even_sample(gallery.samples, min(wanted, parameters.MOST_FITTED) / size)
        sampled[positions(gallery.ids, self._pivots)] = True
        vectors = self._scorer.complete(gallery.take(sampled), self._pivots, width, self._save)
        self._scores_between_templates = not self._scorer.missing or bool(
            np.isfinite(vectors).any()
        )
        cost = self._runner.matcher.cost or self._scorer.cost
        if searches_by_pivots(cost, screened=self._runner.sketcher.version is not None):
            self._scorer.complete(gallery.take(~sampled), self._pivots, width, self._save)

    def _score_labelled(self, gallery: TemplateRows, labelled: TemplateRows, width: int) -> None:
        """Each calibration sample against the pivots, as a probe is, and against its mates."""
        ids, scorer = labelled.ids, self._scorer
        vectors, lengths, due, _ = scorer.vectors(labelled, self._pivots, width)
        with self._store.reading() as db:
            paired = scores.fully_paired(db)
        mates = [_mates(gallery, labelled, row) for row in range(len(ids))]
        unpaired = [len(own) > 0 and id_ not in paired for id_, own in zip(ids, mates, strict=True)]
        pending = np.flatnonzero(due.any(axis=1) | np.array(unpaired, dtype=bool))
        pivots = scorer.load(self._pivots[: vectors.shape[1] if len(pending) else 0])
        for chunk in scorer.chunks("Calibrating", len(pending), parameters.CALIBRATION_CHUNK):
            rows, pairs = pending[chunk], []
            for row, probe in zip(rows, scorer.prepare(ids[rows]), strict=True):
                wanted, own = np.flatnonzero(due[row]), mates[row]
                vectors[row, wanted] = scorer.scores(probe, pivots, wanted)
                genuine = scorer.scores(probe, scorer.load(own), np.arange(len(own)))
                pairs += [
                    (int(ids[row]), *p) for p in zip(own.tolist(), genuine.tolist(), strict=True)
                ]
            with self._store.writing() as db:
                scores.save_vectors(db, ((int(ids[r]), vectors[r, : lengths[r]]) for r in rows))
                scores.save_pairs(db, pairs)

    def _save(self, vectors: list[tuple[int, Floats]]) -> None:
        with self._store.writing() as db:
            scores.save_vectors(db, vectors)


def _mates(gallery: TemplateRows, labelled: TemplateRows, row: int) -> Ints:
    """The person's enrolled templates; for someone not enrolled, their first labelled one."""
    person = labelled.people[row]
    start, stop = np.searchsorted(gallery.people, [person, person + 1])
    if stop > start:
        return gallery.ids[start:stop][: parameters.MOST_MATES]
    first = np.searchsorted(labelled.people, person)
    return labelled.ids[first:row][:1]
