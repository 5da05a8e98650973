"""What a gallery holds, read without starting any matcher."""

from __future__ import annotations

from typing import Literal

from biofuse.engine.parameters import FEWEST_GENUINE, POOR_QUALITY
from biofuse.engine.pivots import search_pivots
from biofuse.gallery.results import DegenerateSample, GalleryInfo, ModalityInfo
from biofuse.storage import modalities, people, reviews, scores, segments, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.queries import Transaction, format_of


def read_info(db: Transaction, *, encrypted: bool) -> GalleryInfo:
    recorded = modalities.read_all(db)
    described = tuple(_describe(db, m, m.base_among(recorded)) for m in recorded)
    enrolled, calibration_samples = people.count(db)
    return GalleryInfo(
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


def _describe(db: Transaction, modality: Modality, base: Modality | None) -> ModalityInfo:
    count = segments.count(db, modality.id)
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
    )
