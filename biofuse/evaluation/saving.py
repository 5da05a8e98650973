"""An evaluation's scores, in the forms that other programs read."""

from __future__ import annotations

import csv
import re
from itertools import repeat
from pathlib import Path

import numpy as np

from biofuse.evaluation.corpus import TEMPLATE, Corpus, Modality
from biofuse.samples.manifest import escaped_cell
from biofuse.scores.table import Side

_FILES = ("scores.csv", "gallery.csv", "genuine.txt", "impostor.txt", "labelled.txt")


def save_scores(corpus: Corpus, folder: Path) -> dict[str, str]:
    """Each modality's, in its matcher's own units. Returns their folders' names."""
    for stale in (path for name in _FILES for path in folder.glob(f"*/{name}")):
        stale.unlink()
    people = list(map(escaped_cell, corpus.people))
    names = Side.of([re.sub(r"\W", "-", modality.name) for modality in corpus.modalities]).ids
    for modality, name in zip(corpus.modalities, names, strict=True):
        (folder / name).mkdir(parents=True, exist_ok=True)
        probes, gallery, *lists = (folder / name / file for file in _FILES)
        _write_table(probes, modality, people, range(TEMPLATE + 1, len(modality.scores)))
        _write_table(gallery, modality, people, range(TEMPLATE + 1))
        _write_lists(modality, *lists)
    return {m.name: f"{folder.name}/{n}" for m, n in zip(corpus.modalities, names, strict=True)}


def _write_table(path: Path, modality: Modality, people: list[str], samples: range) -> None:
    names = np.array(people, object)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["probe_key", "probe_subject_id", "bio_ref_subject_id", "score"])
        for at, person in enumerate(people):
            for sample in samples:
                row, key = modality.sign * modality.scores[sample, at], f"{person}#{sample}"
                kept = np.isfinite(row)
                kept[at] &= sample != TEMPLATE
                keys = repeat(person if sample == TEMPLATE else key)
                writer.writerows(zip(keys, repeat(person), names[kept], row[kept].astype(str)))


def _write_lists(modality: Modality, genuine: Path, impostor: Path, labelled: Path) -> None:
    mates, scores = np.eye(modality.scores.shape[1], dtype=bool), modality.scores[TEMPLATE + 1 :]
    with labelled.open("w") as both:
        for path, label, chosen in ((genuine, 1, mates), (impostor, -1, ~mates)):
            with path.open("w") as alone:
                for values in (modality.sign * table[chosen] for table in scores):
                    texts = values[np.isfinite(values)].astype(str).tolist()
                    alone.writelines(f"{text}\n" for text in texts)
                    both.writelines(f"{label} {text}\n" for text in texts)
