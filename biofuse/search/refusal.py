"""After a refusal: whether the samples would match if they were read another way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from biofuse.matchers.extraction import Extraction
from biofuse.search.answers import Cause
from biofuse.search.pairing import Pairing, Pairs
from biofuse.search.probe import ProbeSample


@dataclass(frozen=True)
class Reading:
    """Samples in place of the presented ones, and what to answer if they match."""

    pairs: Pairs
    cause: Cause
    reason: str

    @property
    def samples(self) -> list[ProbeSample]:
        return list(dict.fromkeys(sample for sample, _ in self.pairs))


def other_readings(pairing: Pairing) -> Iterator[Reading]:
    """Each is made only when the one before it has not matched."""
    yield from _mirrored(pairing.compared)
    yield from resized(pairing.compared)


def _mirrored(compared: Pairs) -> Iterator[Reading]:
    """Only of samples with a quality, since minutiae records do not come from a scanner."""
    mirrors: dict[ProbeSample, ProbeSample] = {}
    pairs = []
    for sample, modality in compared:
        if modality.runner.mirrors and sample.quality is not None:
            mirror = mirrors.setdefault(sample, ProbeSample(sample.trait, sample.name))
            if modality.spec not in mirror.extractions:
                template = modality.runner.mirror(sample.template(modality.spec) or b"")
                mirror.extractions[modality.spec] = Extraction(template)
            pairs.append((mirror, modality))
    if pairs:
        advice = "if the scanner mirrors its images, flip them and try again"
        yield Reading(pairs, "uncertain", f"its mirror image would match; {advice}")


def resized(compared: Pairs) -> Iterator[Reading]:
    """A wrong resolution is the scanner's. So most samples show it, and the best can prove it."""
    for spec in dict.fromkeys(modality.spec for _, modality in compared):
        own = dict.fromkeys(sample for sample, modality in compared if modality.spec == spec)
        doubted = [one for one in own if one.extractions[spec].other_resolutions]
        if 2 * len(doubted) < len(own):
            continue
        best = max(doubted, key=lambda one: one.quality or 0)
        for across, down in best.extractions[spec].other_resolutions if best.sample else ():
            assert best.sample
            image = best.sample.copy(across)
            image.stated_dpi = across, down
            again = ProbeSample(best.trait, best.name, image)
            yield Reading(
                [
                    (again, modality)
                    for one, modality in compared
                    if one is best and modality.spec == spec
                ],
                "poor_sample",
                f"it would match at about {across:.0f}{f' by {down:.0f}' * (across != down)} dpi, "
                "so it seems to have been resized; use the original, or give --dpi",
            )
