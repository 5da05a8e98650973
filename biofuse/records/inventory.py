"""What a gallery holds, read without starting any matcher."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

from biofuse.matchers.registry import registry
from biofuse.matchers.starting import starting_model
from biofuse.models.parameters import FEWEST_GENUINE, POOR_QUALITY, RARITY_MARGIN
from biofuse.models.pivot_choice import search_pivots
from biofuse.records import parameters
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.storage import images, modalities, people, reviews, scores, segments, sites, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction, format_of


@dataclass(frozen=True, kw_only=True)
class ModalityInfo:
    name: str
    trait: str
    matcher: str
    version: str
    settings: dict[str, str]
    templates: int
    pivots: int
    screen: bool
    calibration: Literal["none", "starting", "labelled"]
    genuine_pairs: int
    impostor_pairs: int
    seconds_per_score: float | None
    #: The name of the modality that it refines, if it is a refiner.
    refines: str | None = None
    mean_quality: float | None = None
    poor_samples: int = 0
    #: The score at which one sample alone matches at the default FPIR, in the matcher's own units.
    threshold: float | None = None
    #: Set if that is far from what the matcher's own calibration implies.
    threshold_warning: str | None = None


@dataclass(frozen=True, kw_only=True)
class DegenerateSample:
    """One that scores like a mate against several other people, and so will rarely match."""

    #: Both are None for a caller of the service who may only search.
    person: str | None
    sample: int | None
    trait: str
    modality: str


@dataclass(frozen=True, kw_only=True)
class GalleryInfo:
    people: int
    #: Without the refiners'.
    templates: int
    calibration_samples: int
    format: int
    modalities: tuple[ModalityInfo, ...]
    encrypted: bool = False
    #: Entries that wait in the review queue.
    reviews: int = 0
    degenerate: tuple[DegenerateSample, ...] = ()
    site: str | None = None
    keep_images: bool = False
    #: People with a sample whose image is not kept; and of them, those whose file is gone too, so
    #: that they could not be extracted again. None if there are too many files to look for.
    without_images: int = 0
    not_extractable: int | None = 0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def read_info(db: Transaction, *, encrypted: bool) -> GalleryInfo:
    recorded = modalities.read_all(db)
    described = tuple(_describe(db, m, recorded) for m in recorded)
    enrolled, calibration_samples = people.count(db)
    without_images, not_extractable = images.people_without(db, parameters.MOST_FILES_LOOKED_FOR)
    return GalleryInfo(
        site=sites.described(db, sites.own(db)),
        keep_images=sites.keeps_images(db),
        without_images=without_images,
        not_extractable=not_extractable,
        people=enrolled,
        templates=sum(modality.templates for modality in described if not modality.refines),
        calibration_samples=calibration_samples,
        format=format_of(db),
        modalities=described,
        encrypted=encrypted,
        reviews=reviews.pending(db, 0, 0)[1],
        degenerate=tuple(
            DegenerateSample(person=name, sample=sample, trait=m.trait, modality=m.name)
            for m in recorded
            for group in (m.model.degenerate if m.model else ())
            for sample, name in people.owners(db, list(group.samples))
        ),
    )


def _describe(db: Transaction, modality: Modality, recorded: list[Modality]) -> ModalityInfo:
    count, base = segments.count(db, modality.id), modality.base_among(recorded)
    threshold, warning = _threshold(modality, recorded, count)
    model, screened = modality.model, modality.screen_version is not None
    calibration: Literal["none", "starting", "labelled"] = "none"
    if model:
        calibration = "labelled" if model.genuine_pairs >= FEWEST_GENUINE else "starting"
    mean_quality, poor = templates.quality_summary(db, modality.id, POOR_QUALITY)
    stored = len(scores.read_pivots(db, modality.id))
    return ModalityInfo(
        name=modality.name,
        trait=modality.trait,
        matcher=modality.spec.name,
        version=modality.version,
        settings=dict(modality.spec.settings),
        templates=count,
        pivots=min(stored, search_pivots(count, screened=screened)),
        screen=screened,
        calibration=calibration,
        genuine_pairs=model.genuine_pairs if model else 0,
        impostor_pairs=model.impostor_pairs if model else 0,
        seconds_per_score=modality.seconds_per_score,
        refines=base.name if base else None,
        mean_quality=mean_quality,
        poor_samples=poor,
        threshold=threshold,
        threshold_warning=warning,
    )


def _threshold(
    modality: Modality, recorded: list[Modality], templates: int
) -> tuple[float | None, str | None]:
    model, installed = modality.model, registry().matchers
    if not (model and templates and modality.spec.name in installed):
        return None, None
    matcher = installed[modality.spec.name]
    sign = -1.0 if model.distance or matcher.distance else 1.0
    # The tests of a trait share the FPIR.
    weights = {
        m.id: starting_model(installed[m.spec.name]).fpir_weight if m.is_refiner else 1.0
        for m in recorded
        if m.id == (modality.base_among(recorded) or modality).id
        or m.base_among(recorded) == (modality.base_among(recorded) or modality)
    }
    needed = math.log(templates / DEFAULT_FPIR * sum(weights.values()) / weights[modality.id])
    ratio, start = model.scores.ratio, starting_model(matcher, sign)
    score = ratio.inverse(model.tails[frozenset([modality.name])].level_at(needed))
    if model.contradicted:
        return (
            sign * score,
            "from the gallery's own scores, since they contradict the matcher's calibration",
        )
    if start.scores:
        expected = start.tail.level_at(needed) if start.tail else needed - RARITY_MARGIN
        if abs(gap := start.scores.ratio(score) - expected) > parameters.FAR_THRESHOLD:
            return sign * score, (
                f"far {'stricter' if gap > 0 else 'looser'} than the "
                f"{sign * start.scores.ratio.inverse(expected):.3g} of the matcher's own "
                "calibration; run `biofuse duplicates`, and check the calibration with `evaluate`"
            )
    return sign * score, None
