"""Comparing one person's samples with each other: those of a trait must match, and no others."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from biofuse.contract.traits import ANY_KIND
from biofuse.engine.fitting import stated_tail
from biofuse.engine.parameters import SUPPORT_FMR
from biofuse.engine.tails import unchecked
from biofuse.gallery import parameters
from biofuse.gallery.probe import ProbeSample
from biofuse.gallery.results import Suspect
from biofuse.matchers.registry import Spec, registry
from biofuse.matchers.runner import Runners
from biofuse.matchers.starting import starting_model
from biofuse.samples.names import FACE, FINGERPRINT
from biofuse.storage.modalities import Modality


class OwnSamples:
    """`fpir` is the share of people for whom two different fingers may be taken for one."""

    def __init__(
        self, name: str, recorded: Sequence[Modality], runners: Runners, fpir: float
    ) -> None:
        self._name, self._runners, self._fpir = name, runners, fpir
        self._models = {(m.trait, m.spec): m.model.scores for m in recorded if m.model}

    def suspects(self, new: list[ProbeSample], held: list[ProbeSample]) -> Iterator[Suspect]:
        for trait in dict.fromkeys(sample.trait for sample in new):
            yield from self._mismatch(
                *([s for s in own if s.trait == trait] for own in (new, held))
            )
        yield from self._same_finger(new, held)

    def _mismatch(self, new: list[ProbeSample], held: list[ProbeSample]) -> Iterator[Suspect]:
        """A poor sample often fails to match its mate, so it is nothing to compare with."""
        group = [sample for sample in held if not sample.poor][-parameters.OWN_COMPARED :]
        if not group:
            # A new person's unnamed fingerprints may well be of different fingers.
            new = [s for s in new if not s.poor and s.trait not in (FINGERPRINT, "finger")]
            group, new = new[:1], new[1:]
        # One that matches none of the group yet may match a later member of it.
        for _ in range(2):
            left: list[ProbeSample] = []
            for sample in new:
                (group if self._belongs(sample, group) else left).append(sample)
            new = left
        if new:
            reason = (
                f"{new[0].name} matches no other {new[0].trait} sample of {self._name}; it may be "
                f"someone else's{', or too poor to tell' * new[0].poor}"
            )
            yield Suspect(person=self._name, cause="mismatch", reason=reason)

    def _belongs(self, sample: ProbeSample, group: list[ProbeSample]) -> bool:
        """Also if no matcher can tell."""
        others = group[-parameters.OWN_COMPARED :]
        tries = math.log(len(others))
        levels = parameters.OWN_EVIDENCE + tries, tries - math.log(SUPPORT_FMR)
        return any(self._alike(sample, other, *levels) is not False for other in others)

    def _same_finger(self, new: list[ProbeSample], held: list[ProbeSample]) -> Iterator[Suspect]:
        every = held + new
        pairs = [
            (sample, other)
            for at, sample in enumerate(new, len(held))
            for other in every[:at]
            if _must_differ(sample.trait or "", other.trait or "")
        ]
        level = math.log(max(len(pairs), 1) / self._fpir) + parameters.SAME_PERSON_MARGIN
        found = set()
        for sample, other in pairs[-parameters.MOST_OWN_PAIRS :]:
            traits = frozenset([sample.trait, other.trait])
            if traits not in found and self._alike(sample, other, level, level):
                found.add(traits)
                reason = f"{self._name}'s {other.trait} and {sample.trait} are one and the same"
                yield Suspect(person=self._name, cause="same_finger", reason=reason)

    def _alike(
        self, sample: ProbeSample, other: ProbeSample, level: float, refined_level: float
    ) -> bool | None:
        """Whether a matcher's log-likelihood ratio reaches `level`, or a refiner's −log FMR
        `refined_level`. None if no matcher gives the pair a calibrated score."""
        shared = [
            spec for spec in sample.extractions if sample.template(spec) and other.template(spec)
        ]
        ratios: dict[Spec, float] = {}
        for spec in sorted(shared, key=registry().is_refiner):
            base = registry().base_of(spec, ratios)
            if (registry().is_refiner(spec) and not base) or math.isnan(
                ratio := self._ratio(spec, sample, other)
            ):
                continue
            if base:
                start = starting_model(self._runners[spec])
                joint = (1 - start.base_weight) * ratio + start.base_weight * ratios[base]
                if unchecked(stated_tail(start)).neg_log_fmr(joint) >= refined_level:
                    return True
            elif ratio >= level:
                return True
            else:
                ratios[spec] = ratio
        return False if ratios else None

    def _ratio(self, spec: Spec, sample: ProbeSample, other: ProbeSample) -> float:
        runner = self._runners[spec]
        model = self._models.get((other.trait or "", spec)) or starting_model(runner).scores
        if model is None:
            return math.nan
        batch = runner.batch([other.loaded(runner).template])
        return float(model.ratio(runner.scores(sample.loaded(runner).prepared(), batch).values[0]))


def _must_differ(first: str, second: str) -> bool:
    """Not if one may be another name for the other, as "index" is for "right_index"."""
    one, two = (
        set(trait.replace("pinky", "little").split("_")) - {"finger", FINGERPRINT, ANY_KIND}
        for trait in (first, second)
    )
    return not (one <= two or two <= one or FACE in one | two)
