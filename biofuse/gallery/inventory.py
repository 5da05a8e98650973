"""What a gallery holds, read without starting any matcher."""

from __future__ import annotations

from sqlite3 import Connection
from typing import Literal

from biofuse.engine.calibration import FEWEST_GENUINE
from biofuse.gallery.indexing import search_pivots
from biofuse.gallery.modalities import Modality, read_modalities
from biofuse.gallery.results import GalleryInfo, ModalityInfo
from biofuse.gallery.tables import read_pivots


def read_names(db: Connection) -> list[str]:
    rows = db.execute(
        """SELECT name FROM people WHERE id IN (SELECT person FROM samples WHERE enrolled)
           ORDER BY name"""
    )
    return [name for (name,) in rows]


def read_info(db: Connection) -> GalleryInfo:
    modalities = tuple(_describe(db, modality) for modality in read_modalities(db))
    people, labelled = db.execute(
        """SELECT count(DISTINCT CASE WHEN enrolled THEN person END), total(NOT enrolled)
           FROM samples"""
    ).fetchone()
    return GalleryInfo(
        people=people,
        templates=sum(modality.templates for modality in modalities),
        calibration_samples=int(labelled),
        format=db.execute("PRAGMA user_version").fetchone()[0],
        modalities=modalities,
    )


def _describe(db: Connection, modality: Modality) -> ModalityInfo:
    (templates,) = db.execute(
        """SELECT count(*) FROM templates t JOIN samples s ON s.id = t.sample
           WHERE t.modality = ? AND s.enrolled""",
        (modality.id,),
    ).fetchone()
    model, screened = modality.model, modality.screen_version is not None
    calibration: Literal["none", "starting", "labelled"] = "none"
    if model:
        calibration = "labelled" if model.genuine_pairs >= FEWEST_GENUINE else "starting"
    stored = len(read_pivots(db, modality.id))
    return ModalityInfo(
        name=modality.name,
        trait=modality.trait,
        matcher=modality.spec.name,
        version=modality.version,
        settings=dict(modality.spec.settings),
        templates=templates,
        pivots=min(stored, search_pivots(templates, screened=screened)),
        screen=screened,
        calibration=calibration,
        genuine_pairs=model.genuine_pairs if model else 0,
        impostor_pairs=model.impostor_pairs if model else 0,
        seconds_per_score=modality.seconds_per_score,
    )
