"""The methods that search a gallery."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import Executor

from biofuse.contract.sample import check_dpi
from biofuse.enroll.assignment import Assignment
from biofuse.enroll.duplicates import DuplicateSearch, Watch, refit_after_pairs
from biofuse.enroll.parameters import DUPLICATES_MISS_BUDGET
from biofuse.enroll.results import Duplicates
from biofuse.gallery.base import GalleryBase
from biofuse.matchers.registry import registry
from biofuse.matchers.unpacking import each_face
from biofuse.samples.attempts import (
    Attempt,
    Samples,
    attempt_of,
    one_or_several,
    read_inputs,
)
from biofuse.samples.delimited import Frame
from biofuse.samples.folders import Remark
from biofuse.search.answers import Answers, Identification
from biofuse.search.exchange import Exchange
from biofuse.search.find_all import find_all
from biofuse.search.identify import Claimant, answer_each
from biofuse.search.options import DEFAULT_OPTIONS, Options, wanted_by
from biofuse.search.probe import Probe, enrolled_samples
from biofuse.storage.people import Person


class Searching(GalleryBase):
    def identify(
        self, samples: Samples, options: Options = DEFAULT_OPTIONS, *, dpi: float | None = None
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
        return next(self._answers([attempt_of(samples)], options, None, dpi))

    def identify_all(
        self,
        inputs: Samples | Frame | Iterable[Samples | Frame],
        options: Options = DEFAULT_OPTIONS,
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

        A generator is read as the answers are, a few items ahead. It may reuse one array, buffer or
        file, as a camera's loop does.
        """
        suffixes = Assignment([], self._state.modalities()).suffixes()
        given, passed_over = one_or_several(inputs), list[Remark]()
        attempts: Iterable[Attempt] = (
            attempt.with_trait(trait)
            for attempt in read_inputs(given, pattern, suffixes, registry().traits, passed_over)
        )
        count = len(attempts := list(attempts)) if isinstance(given, Sized) else None
        answers = self._answers(
            each_face(attempts) if all_faces else attempts, options, claimed, dpi, executor
        )
        return Answers(answers, count, passed_over)

    def identify_faces(
        self, photo: Samples, options: Options = DEFAULT_OPTIONS, *, claimed: str | None = None
    ) -> list[Identification]:
        """One answer for each face in a photo, with its `box`. Each face is an attempt of its own.

        A photo with no face gives one "failed" answer.
        """
        return list(self._answers(each_face([attempt_of(photo)]), options, claimed, None))

    def verify(
        self,
        person: Person,
        samples: Samples,
        options: Options = DEFAULT_OPTIONS,
        *,
        dpi: float | None = None,
    ) -> Identification:
        """Whether the claimant is this person. Here `options.fpir` is the false-match rate.

        A sample that does not support them is searched for, and is a conflict if it is another's.
        """
        claimed = self.records.claimed(person)
        return next(self._answers([attempt_of(samples)], options, claimed, dpi))

    def exchange(
        self, options: Options = DEFAULT_OPTIONS, *, most_samples: int | None = None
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
        return pairs

    def warm_up(self) -> None:
        """Start the matchers and load the indexes now, and not during the first search."""
        snapshot = self._state.snapshot()
        for modality in snapshot.modalities:
            if snapshot.opened(modality).calibrated:
                person = int(snapshot.members(modality).rows.people[0])
                samples = enrolled_samples(snapshot, person).values()
                own = [sample for sample in samples if sample.trait == modality.trait][:1]
                Claimant(Probe("enrolled", own)).answer(snapshot, DEFAULT_OPTIONS)
                # Without their own templates the probe is a stranger, so the refiners run too.
                find_all(snapshot, own, wanted_by(DEFAULT_OPTIONS), [person])
        # So much loading makes a full collection due, which takes as long as several searches.
        gc.collect()

    def _answers(
        self,
        attempts: Iterable[Attempt],
        options: Options,
        claimed: Person | None,
        dpi: float | None,
        executor: Executor | None = None,
    ) -> Iterator[Identification]:
        check_dpi(dpi)
        return answer_each(
            self._state.snapshot,
            attempts,
            options,
            claimed=None if claimed is None else self.records.claimed(claimed),
            dpi=dpi,
            executor=executor,
            cluster=self._cluster,
        )
