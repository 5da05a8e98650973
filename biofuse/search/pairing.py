"""Which of a probe's samples is compared with which of a gallery's traits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

from biofuse.contract.traits import ANY_KIND, comparable
from biofuse.index.modality import OpenModality
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.registry import registry
from biofuse.search import parameters
from biofuse.search.probe import ProbeSample, extract
from biofuse.search.table import Cell, Guess, Samples, Witness

Pairs = list[tuple[ProbeSample, OpenModality]]


def as_named(snapshot: Snapshot, samples: Sequence[ProbeSample]) -> Pairs:
    """Each sample with each modality that it may be of. One that names no trait may be of any."""
    traits, declared = snapshot.traits, registry().traits
    return [
        (sample, snapshot.opened(modality))
        for sample in samples
        for modality in snapshot.modalities
        if not sample.trait
        or comparable(traits.get(sample.trait) or declared.of(sample.trait), traits[modality.trait])
    ]


def as_any_trait(snapshot: Snapshot, samples: Sequence[ProbeSample]) -> Pairs:
    """For samples whose traits may have been named wrongly.

    Each is paired with every modality of its kind, and with every one that has its matcher.
    """
    traits, declared = snapshot.traits, registry().traits
    return [
        (sample, snapshot.opened(modality))
        for sample in samples
        for own in [traits.get(sample.trait or "") or declared.of(sample.trait or "")]
        for modality in snapshot.modalities
        if sample.template(modality.spec)
        or sample.trait == modality.trait
        or own.kind == traits[modality.trait].kind != ANY_KIND
    ]


def extract_pairs(
    pairs: Iterable[tuple[ProbeSample, OpenModality]], executor: Executor | None = None
) -> None:
    extract(((sample, modality.runner) for sample, modality in pairs), executor)


class Pairing:
    """The samples that gave a template, and the cells of the table. It extracts what is due."""

    def __init__(self, snapshot: Snapshot, pairs: Pairs) -> None:
        extract_pairs(pairs)
        self.snapshot, self.pairs = snapshot, pairs
        self.samples: list[ProbeSample] = []
        self.witnesses: list[Witness] = []
        #: The matchers of each cell, without their refiners.
        self.cells: dict[Cell, list[OpenModality]] = {}
        usable = [
            (sample, modality) for sample, modality in pairs if sample.template(modality.spec)
        ]
        # A matcher that awaits calibration does not stop the others.
        self.compared = [pair for pair in usable if pair[1].calibrated] or usable
        for sample, modality in self.compared:
            if sample not in self.samples:
                self.samples.append(sample)
                self.witnesses.append(
                    _witness(sample, snapshot.traits[modality.trait].kind, modality)
                )
            self.cells.setdefault((self.samples.index(sample), modality.trait), []).append(modality)
        self.guesses = self._guesses()

    def refiners(self, cell: Cell) -> list[OpenModality]:
        own = (self.snapshot.refiners(modality.stored) for modality in self.cells[cell])
        return [refiner for refiners in own for refiner in refiners if refiner.calibrated]

    def holders_by_trait(self) -> dict[str, int]:
        modalities = dict.fromkeys(one for own in self.cells.values() for one in own)
        return {
            trait: self.snapshot.holders(one.stored for one in modalities if one.trait == trait)
            for trait in {trait for _, trait in self.cells}
        }

    def _guesses(self) -> dict[str, list[Guess]]:
        """Samples are tried together as named or with the hands swapped, and else singly."""
        grouped: dict[tuple[str, str], dict[str, Samples]] = {}
        for place, trait in self.cells:
            named = self.samples[place].trait or ""
            way = (
                "as named"
                if trait == named
                else "swapped"
                if trait == _other_hand(named)
                else trait
            )
            guess = grouped.setdefault((self.witnesses[place].kind, way), {})
            guess[trait] = guess.get(trait, frozenset()) | {place}
        guesses: dict[str, list[Guess]] = {}
        for (kind, _), guess in sorted(grouped.items(), key=lambda item: item[0][1] != "as named"):
            guesses.setdefault(kind, []).append(guess)
        return guesses


def _witness(sample: ProbeSample, kind: str, modality: OpenModality) -> Witness:
    is_slow = modality.has_only_pivots
    declared = registry().traits.find(sample.trait)
    return Witness(
        kind=kind,
        trait=sample.trait,
        single=declared.single if declared else None if sample.trait else False,
        poor=sample.poor,
        support_fmr=parameters.SUPPORT_FMR_IF_SLOW if is_slow else parameters.SUPPORT_FMR,
    )


def _other_hand(trait: str) -> str | None:
    hand, _, finger = trait.partition("_")
    other = {"left": "right", "right": "left"}.get(hand)
    return other and f"{other}_{finger}"
