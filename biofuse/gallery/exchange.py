"""Sequential identification: one sample at a time, until the answer is clear."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from biofuse.engine.adaptive import MISS_BUDGET, information
from biofuse.errors import InputError
from biofuse.gallery.acquisition import Probe, acquire
from biofuse.gallery.identification import Claim
from biofuse.gallery.options import DEFAULT_FPIR, Options
from biofuse.gallery.results import Identification
from biofuse.gallery.snapshot import Snapshot
from biofuse.samples.attempts import SampleLike, attempt_of
from biofuse.samples.names import trait_name
from biofuse.samples.sample import check_dpi


@dataclass(frozen=True, kw_only=True)
class Step:
    decision: Literal["match", "no_match", "present_another"]
    person: str | None = None
    #: The trait that would tell the most, if another is wanted.
    next_trait: str | None = None
    presented: tuple[str, ...] = ()
    #: Of all samples so far; its counts are the whole exchange's. "failed" if the last sample did.
    identification: Identification | None = None

    def as_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "identification": self.identification and self.identification.as_dict(),
        }


class Exchange:
    """One claimant's dialogue. `step` is where it stands, and says which trait to present.

    Each step is one more chance to accept a stranger, so the steps share the FPIR: half is kept
    for the last, where most is known, and the others split the rest. A trait is taken once.
    """

    def __init__(
        self, snapshot: Callable[[], Snapshot], options: Options, most_samples: int | None
    ) -> None:
        if most_samples is not None and most_samples < 1:
            raise InputError("an exchange needs room for at least one sample")
        self._current, self._options, self._lock = snapshot, options, threading.Lock()
        self._snapshot, self._probe = snapshot(), Probe("exchange")
        self._claim = Claim(self._snapshot, self._probe)
        self._steps = min(len(self._traits()), most_samples or len(self._traits()))
        self.step = self._ask((), None) if self._steps else Step(decision="no_match")

    def present(self, trait: str, sample: SampleLike, *, dpi: float | None = None) -> Step:
        """Any trait not yet given will do. A sample that fails may be tried again."""
        check_dpi(dpi)
        with self._lock:
            self._refresh()
            self.step = self._advance(trait_name(trait), sample, dpi)
            return self.step

    def _advance(self, trait: str, sample: SampleLike, dpi: float | None) -> Step:
        presented = self.step.presented
        if self.step.decision != "present_another":
            raise InputError("this exchange has ended; start another")
        if set(presented) >= set(self._traits()):
            return replace(self.step, decision="no_match", next_trait=None)
        if trait in presented or trait not in self._traits():
            wanted = ", ".join(t for t in self._traits() if t not in presented)
            raise InputError(f"{trait} is not wanted now; present one of {wanted}")
        (new,) = acquire(self._snapshot, [attempt_of({trait: sample})], dpi, preload=True)
        if not new.templates:
            return replace(
                self.step, identification=Claim(self._snapshot, new).identify(self._options)
            )
        shelves = self._snapshot.shelves
        self._probe.absorb(new, [s.modality.name for s in shelves if s.modality.trait == trait])
        presented = (*presented, trait)
        last = len(presented) >= self._steps or set(presented) >= set(self._traits())
        answer = self._claim.identify(self._share(last))
        if answer.decision == "match":
            return Step(
                decision="match", person=answer.person, presented=presented, identification=answer
            )
        miss_budget = (
            MISS_BUDGET if self._options.miss_budget is None else self._options.miss_budget
        )
        if last or self._claim.membership() < miss_budget:
            return Step(decision="no_match", presented=presented, identification=answer)
        return self._ask(presented, answer)

    def _refresh(self) -> None:
        """Someone removed in the middle of an exchange must not be named at its end."""
        if (snapshot := self._current()) is not self._snapshot:
            self._snapshot, self._claim = snapshot, self._claim.moved_to(snapshot)

    def _share(self, last: bool) -> Options:
        if self._options.threshold is not None or self._steps == 1:
            return self._options
        fpir = (self._options.fpir or DEFAULT_FPIR) / 2
        return replace(self._options, fpir=fpir if last else fpir / (self._steps - 1))

    def _traits(self) -> list[str]:
        return list(dict.fromkeys(shelf.modality.trait for shelf in self._snapshot.shelves))

    def _ask(self, presented: tuple[str, ...], answer: Identification | None) -> Step:
        """A trait tells as much as it is accurate, and only about people who have enrolled it."""
        places = self._snapshot.places
        suspects = {places[c.person]: c.posterior for c in answer.candidates} if answer else {}
        worth: dict[str, float] = {}
        for shelf in self._snapshot.shelves:
            enrolled, trait = shelf.roster.enrolled, shelf.modality.trait
            if trait not in presented:
                reach = sum(chance for person, chance in suspects.items() if enrolled[person])
                reach += (1 - sum(suspects.values())) * enrolled.mean()
                worth[trait] = max(worth.get(trait, 0.0), reach * information(shelf.error_rate))
        return Step(
            decision="present_another",
            next_trait=max(worth, key=worth.__getitem__),
            presented=presented,
            identification=answer,
        )
