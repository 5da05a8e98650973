"""Sequential identification: one sample at a time, until the answer is clear."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from biofuse.contract.sample import check_dpi
from biofuse.contract.traits import trait_name
from biofuse.errors import InputError, SampleError
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.registry import registry
from biofuse.models.calibration import information
from biofuse.samples.attempts import SampleLike, attempt_of
from biofuse.search import parameters
from biofuse.search.answers import Identification
from biofuse.search.identify import Claimant
from biofuse.search.options import Options
from biofuse.search.pairing import Pairing, as_named
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Step:
    decision: Literal["match", "no_match", "present_another"]
    person: str | None = None
    #: The trait that would tell the most, if another is wanted.
    next_trait: str | None = None
    #: All that may be presented now.
    wanted: tuple[str, ...] = ()
    presented: tuple[str, ...] = ()
    #: Of all samples so far; its counts are the whole exchange's. "failed" if the last sample did.
    identification: Identification | None = None

    def __bool__(self) -> bool:
        """True only for a match."""
        return self.decision == "match"

    def as_dict(self) -> dict[str, Any]:
        answer = self.identification
        return {**vars(self), "identification": None if answer is None else answer.as_dict()}


class Exchange:
    """One claimant's identification, a sample at a time. `step` says which trait to present.

    Each step is one more chance to accept a stranger, so the steps share the FPIR. A fifth is kept
    for up to three retries of poor samples. Of the rest, half is kept for the last step, where most
    is known, and the others split what is left.
    """

    def __init__(
        self, snapshot: Callable[[], Snapshot], options: Options, most_samples: int | None
    ) -> None:
        if most_samples is not None and most_samples < 1:
            raise InputError("an exchange needs room for at least one sample")
        self._snapshot, self._options, self._lock = snapshot, options, threading.Lock()
        self._claimant = Claimant(Probe("exchange", []))
        traits = len(snapshot().traits)
        self._steps, self._retries = min(traits, most_samples or traits), 0
        self._failures: Counter[str] = Counter()
        #: Of the samples so far.
        self._answer: Identification | None = None
        self.step = self._ask((), None) if self._steps else Step(decision="no_match")

    def present(self, trait: str, sample: SampleLike, *, dpi: float | None = None) -> Step:
        """Any trait not yet given will do. A sample that fails, or is poor, may be given again."""
        check_dpi(dpi)
        with self._lock:
            self.step = self._advance(trait, sample, dpi)
            return self.step

    def skip(self) -> Step:
        """The claimant cannot give the trait that was asked for."""
        return self._skip([self.step.next_trait or ""])

    def finish(self) -> Step:
        """End with the samples so far. Unless they have told, the cause is "uncertain"."""
        return self._skip(self._snapshot().traits)

    def _skip(self, traits: Iterable[str]) -> Step:
        with self._lock:
            if self.step.decision != "present_another":
                raise InputError("this exchange has ended; start another")
            self._failures.update(dict.fromkeys(traits, 1 + parameters.MOST_RETRIES))
            self.step = self._ask(self.step.presented, self._answer)
            return self.step

    def _advance(self, trait: str, sample: SampleLike, dpi: float | None) -> Step:
        snapshot, presented = self._snapshot(), self.step.presented
        trait = registry().traits.spelled_as(trait_name(trait), snapshot.traits)
        if self.step.decision != "present_another":
            raise InputError("this exchange has ended; start another")
        wanted = self._new_traits(presented) + self._retriable()
        if not wanted:
            return replace(self.step, decision="no_match", next_trait=None, wanted=())
        if trait not in wanted:
            raise InputError(f"{trait} is not wanted now; present one of {', '.join(wanted)}")
        options = self._share_of_fpir(trait, presented)

        probe = Probe.of(attempt_of({trait: sample}), snapshot, dpi)
        # A step takes one sample, also from a file that holds several.
        probe.samples[:] = [one for one in probe.samples if one.trait == trait][:1]
        if not (probe.samples or probe.failures):
            missing = SampleError(f"it holds no {trait}", cause="wrong_kind")
            probe.failures.append((probe.label, missing))
        if not Pairing(snapshot, as_named(snapshot, probe.samples)).samples:
            return self._failed(trait, Claimant(probe).answer(snapshot, options).answer)
        (new,), samples = probe.samples, self._claimant.probe.samples
        before = samples[:]
        samples[:] = [*(earlier for earlier in before if earlier.trait != trait), new]
        answer = self._claimant.answer_now(self._snapshot, options)
        if answer.decision == "failed":
            samples[:] = before
            return self._failed(trait, answer)
        self._retries, self._answer = self._retries + (trait in presented), answer

        presented = tuple(dict.fromkeys((*presented, trait)))
        if answer.decision == "match" or answer.cause == "conflict":
            return Step(
                decision=answer.decision,
                person=answer.person,
                presented=presented,
                identification=answer,
            )
        return self._ask(presented, answer)

    def _failed(self, trait: str, answer: Identification) -> Step:
        """A trait that keeps failing is no longer asked for, so that every exchange ends."""
        self._failures[trait] += 1
        if self._failures[trait] <= parameters.MOST_RETRIES:
            return replace(self.step, identification=answer)
        return self._ask(self.step.presented, answer)

    def _new_traits(self, presented: tuple[str, ...]) -> list[str]:
        traits = self._snapshot().traits if len(presented) < self._steps else []
        return [trait for trait in traits if trait not in presented]

    def _retriable(self) -> list[str]:
        samples = self._claimant.probe.samples if self._retries < parameters.MOST_RETRIES else []
        return [sample.trait for sample in samples if sample.poor and sample.trait]

    def _worth_asking(self, presented: tuple[str, ...]) -> list[str]:
        new, again = (
            [trait for trait in traits if self._failures[trait] <= parameters.MOST_RETRIES]
            for traits in (self._new_traits(presented), self._retriable())
        )
        return new or again

    def _share_of_fpir(self, trait: str, presented: tuple[str, ...]) -> Options:
        if self._options.threshold is not None:
            return self._options
        if trait in presented:
            share = parameters.RETRY_SHARE / parameters.MOST_RETRIES
        else:
            last = len(presented) + 1 >= self._steps or len(self._new_traits(presented)) == 1
            share = 1.0 if self._steps == 1 else 0.5 if last else 0.5 / (self._steps - 1)
            share *= 1 - parameters.RETRY_SHARE
        return replace(self._options, fpir=share * (self._options.fpir or DEFAULT_FPIR))

    def _ask(self, presented: tuple[str, ...], answer: Identification | None) -> Step:
        """Ask for the trait that is most accurate, weighted by who has enrolled it.

        A required trait comes first, and a poor one is asked for again only after all the others.
        """
        snapshot, wanted = self._snapshot(), self._worth_asking(presented)
        likely = {c.id: c.posterior for c in (() if answer is None else answer.candidates) if c.id}
        worth: dict[str, float] = {}
        for modality in snapshot.modalities:
            members, trait = snapshot.members(modality), modality.trait
            if trait in wanted:
                reach = sum(chance for id_, chance in likely.items() if len(members.of_person(id_)))
                share = members.holders / snapshot.holders(snapshot.modalities)
                reach += (1 - sum(likely.values())) * share
                worth[trait] = max(worth.get(trait, 0.0), reach * information(modality.error_rate))
        if (
            answer is not None
            and answer.cause == "stranger"
            and not worth
            and self._new_traits(presented)
        ):
            reason = "nobody matches so far, but not every trait that could tell was given"
            answer = replace(answer, cause="uncertain", reason=reason)
        return Step(
            decision="present_another" if worth else "no_match",
            wanted=tuple(self._new_traits(presented) + self._retriable()) if worth else (),
            next_trait=max(
                worth, key=lambda t: (t in self._options.require, worth[t]), default=None
            ),
            presented=presented,
            identification=answer,
        )
