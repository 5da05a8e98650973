"""Which of a probe's samples is compared with which of a gallery's traits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biofuse.contract.traits import comparable
from biofuse.engine.adaptive import worth_guiding
from biofuse.engine.parameters import SUPPORT_FMR, SUPPORT_FMR_IF_SLOW
from biofuse.engine.table import Cell, Guess, Samples, Witness
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.registry import Spec, registry
from biofuse.search.probe import ProbeSample

Pairs = list[tuple[ProbeSample, ModalityIndex]]


def pairs_of(snapshot: Snapshot, samples: Sequence[ProbeSample], *, relabelled: bool) -> Pairs:
    """Each sample with each modality that it may be of. One that names no trait may be of any.

    The trait of a `relabelled` sample may have been named wrongly, so its templates decide.
    """
    traits, declared = snapshot.traits, registry().traits
    return [
        (sample, snapshot.index(modality))
        for sample in samples
        for modality in snapshot.modalities
        if (
            sample.template(modality.spec)
            if relabelled
            else not sample.trait
            or comparable(
                traits.get(sample.trait) or declared.of(sample.trait), traits[modality.trait]
            )
        )
    ]


@dataclass(frozen=True)
class Pairing:
    """The samples that gave a template, then their other readings, and the table's cells."""

    samples: list[ProbeSample]
    witnesses: list[Witness]
    #: The matchers of each cell, without their refiners.
    cells: dict[Cell, list[ModalityIndex]]
    guesses: dict[str, list[Guess]]

    @classmethod
    def of(cls, snapshot: Snapshot, pairs: Pairs, *, relabelled: bool, readings: bool) -> Pairing:
        """After extraction. A matcher that awaits calibration does not stop the others."""
        pairs = [(sample, index) for sample, index in pairs if sample.template(index.modality.spec)]
        pairs = [(sample, index) for sample, index in pairs if index.calibrated] or pairs
        pairing = cls([], [], {}, {})
        pairing._add(snapshot, pairs, relabelled)
        others = [
            (one, index)
            for sample, index in (pairs if readings else ())
            for one in sample.readings(index.runner)
            if one.sample is None or sample is _read_again(pairs, index.modality.spec)
        ]
        pairing._add(snapshot, others, relabelled)
        return pairing

    def _add(self, snapshot: Snapshot, pairs: Pairs, relabelled: bool) -> None:
        grouped: dict[tuple[str, str], dict[str, Samples]] = {}
        for sample, index in pairs:
            trait = index.modality.trait
            if sample not in self.samples:
                self.samples.append(sample)
                self.witnesses.append(_witness(sample, snapshot.traits[trait].kind, index))
            place = self.samples.index(sample)
            self.cells.setdefault((place, trait), []).append(index)
            # Samples are tried together as named, or with the hands swapped; and otherwise singly.
            swapped = relabelled and trait == _other_hand(sample.trait or "")
            way = "as named" if trait == sample.trait else "hands swapped" if swapped else trait
            guess = grouped.setdefault((self.witnesses[place].kind, way), {})
            guess[trait] = guess.get(trait, frozenset()) | {place}
        for (kind, _), guess in sorted(grouped.items(), key=lambda item: item[0][1] != "as named"):
            self.guesses.setdefault(kind, []).append(guess)

    def fused(self, samples: Samples) -> list[list[Cell]]:
        """The sets of these samples' cells that a search fuses. Each has a guess of every kind."""
        by_kind = [[*_turns(guesses, samples)] for guesses in self.guesses.values()]
        return [
            [cell for turns in by_kind if turns for cell in turns[at % len(turns)]]
            for at in range(max(map(len, by_kind)))
        ]


def _turns(guesses: Sequence[Guess], samples: Samples) -> Iterator[list[Cell]]:
    """Samples of one trait are not independent, so they take turns. A trait with fewer repeats."""
    for guess in guesses:
        own = {
            trait: sorted(places & samples) for trait, places in guess.items() if places & samples
        }
        for turn in range(max(map(len, own.values()), default=0)):
            yield [(places[turn % len(places)], trait) for trait, places in own.items()]


def _read_again(pairs: Pairs, spec: Spec) -> ProbeSample | None:
    """A wrong resolution is the scanner's. So most samples show it, and the best can prove it."""
    own = dict.fromkeys(sample for sample, index in pairs if index.modality.spec == spec)
    doubted = [one for one in own if one.extractions[spec].other_resolutions]
    return max(doubted, key=lambda one: one.quality or 0) if 2 * len(doubted) >= len(own) else None


def _witness(sample: ProbeSample, kind: str, index: ModalityIndex) -> Witness:
    slow = not index.first_stage and worth_guiding(index.members.count, index.cost, screened=False)
    declared = registry().traits.find(sample.trait)
    return Witness(
        kind=kind,
        trait=sample.trait,
        single=declared.single if declared else None if sample.trait else False,
        poor=sample.poor,
        support_fmr=SUPPORT_FMR_IF_SLOW if slow else SUPPORT_FMR,
        reading=sample.reads is not None,
    )


def _other_hand(trait: str) -> str | None:
    hand, _, finger = trait.partition("_")
    other = {"left": "right", "right": "left"}.get(hand)
    return other and f"{other}_{finger}"
