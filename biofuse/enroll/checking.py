"""Checking a person's new samples before they are stored."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from biofuse.contract.traits import comparable
from biofuse.engine.parameters import RARITY_MARGIN
from biofuse.enroll import parameters
from biofuse.enroll.duplicates import request_for_duplicates, without_own
from biofuse.enroll.results import Suspect
from biofuse.errors import BiofuseError, GalleryBusy
from biofuse.index.state import GalleryState
from biofuse.matchers.registry import registry
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import Probe, ProbeSample, stored_samples
from biofuse.search.scoring import PairScorer
from biofuse.search.search import Search


@dataclass
class Findings:
    suspects: list[Suspect] = field(default_factory=list)
    #: Why the check is not complete, if it is not.
    gap: str | None = None


class SampleCheck:
    """For one run, of this many people and samples."""

    def __init__(self, state: GalleryState, people: int, samples: int) -> None:
        self._state = state
        self._fpir = min(DEFAULT_FPIR, parameters.FALSE_SUSPECT_CHANCE / max(people, 1))
        quick = samples > parameters.CHECKED_IN_FULL
        refined = parameters.CHECK_REFINED if quick else math.inf
        self._request = replace(
            request_for_duplicates(self._fpir), most_refined=refined, quick=quick
        )

    def run(self, name: str, samples: list[ProbeSample], replaced: Sequence[int]) -> Findings:
        """`replaced` are stored samples that these take the place of."""
        findings = Findings()
        try:
            snapshot = self._state.snapshot()
            person = snapshot.person(name)
            request = without_own(snapshot, self._request, person)
            best_first = sorted(samples, key=lambda sample: -(sample.quality or 0))
            answer = (
                Search(Probe("new", best_first)).of_current(self._state.snapshot, request).answer
            )
            findings.gap = answer.reason if answer.cause == "matcher_error" else None
            for other in answer.also[: parameters.MOST_SUSPECTS]:
                reason = f"{name}'s samples match those of {other.person}"
                findings.suspects.append(
                    Suspect(person=name, cause="duplicate", other=other.person, reason=reason)
                )
            stored = stored_samples(snapshot.stored_samples(person) if person else ())
            held = [sample for id_, sample in stored.items() if id_ not in replaced]
            if len(held) + len(samples) > 1:
                specs = dict.fromkeys(spec for sample in samples for spec in sample.extractions)
                models = {m.spec: m.model.scores for m in self._state.modalities() if m.model}
                pairs = PairScorer([self._state.runners[spec] for spec in specs], models)
                findings.suspects += _mismatches(name, samples, held, pairs)
                findings.suspects += _same_fingers(name, samples, held, pairs, self._fpir)
        except GalleryBusy:
            raise
        except BiofuseError as error:
            findings.gap = str(error)
        return findings


def _mismatches(
    name: str, samples: list[ProbeSample], held: list[ProbeSample], pairs: PairScorer
) -> Iterator[Suspect]:
    """Samples of one trait must match. A poor one often does not, so it is nothing to go by."""

    def belongs(sample: ProbeSample, others: list[ProbeSample]) -> bool:
        level = math.log(len(others) / parameters.OWN_FMR)
        weighed = (
            pairs.weigh(pairs.scores(sample, one, refined=r))
            for r in (False, True)
            for one in others
        )
        return any(not e or max(e.neg_log_fmr, e.ratio + RARITY_MARGIN) >= level for e in weighed)

    for trait in dict.fromkeys(sample.trait or "" for sample in samples):
        new = [sample for sample in samples if sample.trait == trait]
        group = [sample for sample in held if sample.trait == trait and not sample.poor]
        if not group:
            # A new person's unnamed fingerprints may well be of different fingers.
            declared = registry().traits.find(trait)
            new = [one for one in new if not one.poor and (declared is None or declared.single)]
            group, new = new[:1], new[1:]
        # One that matches none of the group yet may match a later member of it.
        for _ in range(2):
            left: list[ProbeSample] = []
            for sample in new:
                (group if belongs(sample, group[-parameters.OWN_COMPARED :]) else left).append(
                    sample
                )
            new = left
        if new:
            reason = (
                f"{new[0].name} matches no other {trait} sample of {name}; it may be "
                f"someone else's{', or too poor to tell' * new[0].poor}"
            )
            yield Suspect(person=name, cause="mismatch", reason=reason)


def _same_fingers(
    name: str, new: list[ProbeSample], held: list[ProbeSample], pairs: PairScorer, fpir: float
) -> Iterator[Suspect]:
    """Samples of two traits must not match. `fpir` is the share of people suspected wrongly."""
    every = held + new
    distinct = [
        (sample, other)
        for at, sample in enumerate(new, len(held))
        for other in every[:at]
        if _must_differ(sample.trait or "", other.trait or "")
    ]
    level = math.log(max(len(distinct), 1) / fpir) + parameters.SAME_PERSON_MARGIN
    found = set()
    for sample, other in distinct[-parameters.MOST_OWN_PAIRS :]:
        traits = frozenset([sample.trait, other.trait])
        evidence = None if traits in found else pairs.weigh(pairs.scores(sample, other))
        if evidence and evidence.neg_log_fmr >= level:
            found.add(traits)
            reason = f"{name}'s {other.trait} and {sample.trait} are one and the same"
            yield Suspect(person=name, cause="same_finger", reason=reason)


def _must_differ(first: str, second: str) -> bool:
    """A trait that is named after its kind, such as "face", may be what any other name means."""
    one, two = map(registry().traits.of, (first, second))
    return not (comparable(one, two) or one.name == one.kind or two.name == two.kind)
