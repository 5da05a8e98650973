"""Which of a probe's samples is compared with which of a gallery's modalities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from biofuse.gallery.probe import ProbeSample
from biofuse.index.modality import ModalityIndex
from biofuse.index.snapshot import Snapshot
from biofuse.samples.names import KNOWN_TRAITS


@dataclass(frozen=True)
class Comparison:
    sample: ProbeSample
    index: ModalityIndex
    #: Comparisons with equal guesses are fused. The others are alternatives.
    trait_guess: object = None

    @property
    def template(self) -> bytes | None:
        return self.sample.template(self.index.modality.spec)


Pairing = Callable[[Snapshot, Sequence[ProbeSample]], list[Comparison]]


def as_named(snapshot: Snapshot, samples: Sequence[ProbeSample]) -> list[Comparison]:
    """Each sample with the trait that it names.

    Samples of one trait are not independent, so they are alternatives: the first of each trait
    are tried together, then the second of each, and so on. A trait with fewer starts again.
    """
    by_trait: dict[str | None, list[ProbeSample]] = {}
    for sample in samples:
        by_trait.setdefault(sample.trait, []).append(sample)
    return [
        Comparison(own[turn % len(own)], snapshot.index(modality), turn)
        for turn in range(max(map(len, by_trait.values()), default=0))
        for modality in snapshot.modalities
        if (own := by_trait.get(modality.trait))
    ]


def as_presented(snapshot: Snapshot, samples: Sequence[ProbeSample]) -> list[Comparison]:
    """As named, except that a lone trait is also tried as each trait that it could be.

    An unknown one could be any. A "right_index" may have been enrolled as a plain "fingerprint",
    and the other way round. Among several traits, each is also tried alone as those other traits.
    """
    alone = [
        Comparison(sample, snapshot.index(m), (sample, m.trait))
        for sample in samples
        for m in snapshot.modalities
        if sample.trait in (None, m.trait)
        or (m.kind == KNOWN_TRAITS.get(sample.trait or "") and m.kind in (sample.trait, m.trait))
    ]
    if len({sample.trait for sample in samples}) == 1:
        return alone
    renamed = [one for one in alone if one.sample.trait != one.index.modality.trait]
    return as_named(snapshot, samples) + renamed


def across_traits(snapshot: Snapshot, samples: Sequence[ProbeSample]) -> list[Comparison]:
    """For enrolled samples, whose traits may have been named wrongly or differently.

    They are tried together as named, and together with the hands swapped. Each is also tried
    alone as every other trait that shares its matcher. A trait's later samples are tried alone.
    """
    comparisons, first = [], {sample.trait: sample for sample in samples[::-1]}
    for modality in snapshot.modalities:
        for sample in samples:
            if sample.template(modality.spec) is None:
                continue
            guess: object = (sample, modality.trait)
            if sample is first[sample.trait] and modality.trait == sample.trait:
                guess = "as named"
            elif sample is first[sample.trait] and modality.trait == _other_hand(
                sample.trait or ""
            ):
                guess = "hands swapped"
            comparisons.append(Comparison(sample, snapshot.index(modality), guess))
    return sorted(comparisons, key=lambda one: one.trait_guess != "as named")


def _other_hand(trait: str) -> str | None:
    hand, _, finger = trait.partition("_")
    other = {"left": "right", "right": "left"}.get(hand)
    return other and f"{other}_{finger}"
