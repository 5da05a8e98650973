"""Score tables in numpy's files."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from biofuse.errors import InputError
from biofuse.scores import parameters
from biofuse.scores.table import ScoreTable, Side, check_size

_NAMES = {
    "scores": ("scores", "score", "matrix", "arr_0"),
    "probes": ("probes", "probe", "probe_ids", "rows"),
    "templates": ("templates", "template", "template_ids", "gallery", "gallery_ids", "columns"),
}


def read_numpy(path: Path) -> ScoreTable:
    try:
        if path.suffix.lower() == ".npy":
            return _matrix(path, {"scores": np.load(path, mmap_mode="r", allow_pickle=False)})
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 8 * parameters.MOST_SCORES:
                raise InputError(
                    f"{path} unpacks to over the limit of {parameters.MOST_SCORES:,} scores"
                )
        with np.load(path, allow_pickle=False) as file:
            arrays = {name.lower(): file[name] for name in file.files}
        return _embeddings(path, arrays) if "embedding" in arrays else _matrix(path, arrays)
    except (ValueError, EOFError, KeyError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or not plain numpy arrays ({error})") from None


def _matrix(path: Path, arrays: dict[str, Any]) -> ScoreTable:
    found = {
        role: next((arrays[name] for name in names if name in arrays), None)
        for role, names in _NAMES.items()
    }
    matrix = found["scores"]
    if matrix is None or matrix.ndim != 2 or matrix.dtype.kind not in "fiu":
        raise InputError(f"{path} needs a 2-D array of numbers, named `scores` in an .npz")
    check_size(math.prod(matrix.shape), path)
    probes, templates = (
        Side.of([str(id_) for id_ in (range(size) if ids is None else ids.astype(str))])
        for ids, size in zip((found["probes"], found["templates"]), matrix.shape, strict=True)
    )
    if (len(probes.ids), len(templates.ids)) != matrix.shape:
        raise InputError(f"{path} has {matrix.shape} scores, but other numbers of ids")
    return ScoreTable.from_matrix(probes, templates, np.array(matrix, dtype=np.float64))


def _embeddings(path: Path, arrays: dict[str, Any]) -> ScoreTable:
    """Every sample is a probe and a template, and a dot product is the score."""
    vectors, people = arrays["embedding"].astype(np.float32), arrays["person"].astype(str).tolist()
    if vectors.ndim != 2 or len(vectors) != len(people):
        raise InputError(f"{path} needs one row of `embedding` for each `person`")
    check_size(len(vectors) ** 2, path)
    side = Side.of(people)
    whole = ScoreTable.from_matrix(side, side, vectors @ vectors.T)
    other = whole.rows != whole.columns
    return ScoreTable(side, side, whole.rows[other], whole.columns[other], whole.values[other])
