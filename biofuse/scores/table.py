"""Scores between probes and templates, whatever file they came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.errors import InputError
from biofuse.scores import parameters


@dataclass(frozen=True)
class Side:
    """The probes or the templates: a distinct id for each, and whose it is."""

    ids: list[str]
    people: list[str]

    @classmethod
    def of(cls, people: Sequence[str], labels: Sequence[str] | None = None) -> Side:
        """An id that repeats is another sample, and is numbered: `a`, `a#2`."""
        ids: dict[str, None] = {}
        repeats: dict[str, int] = {}
        for label in people if labels is None else labels:
            id_ = label
            while id_ in ids:
                repeats[label] = repeats.get(label, 1) + 1
                id_ = f"{label}#{repeats[label]}"
            ids[id_] = None
        return cls(list(ids), list(people))


@dataclass(frozen=True)
class ScoreTable:
    """`values[n]` is between probe `rows[n]` and template `columns[n]`.

    Values are similarities: distances are negated. Missing scores are simply absent.
    """

    probes: Side
    templates: Side
    rows: Ints
    columns: Ints
    values: Floats
    #: How many scores were blank, NaN or a failure marker, and the marker if one was met.
    missing: int = 0
    marker: float | None = None

    @classmethod
    def from_matrix(cls, probes: Side, templates: Side, matrix: Floats) -> ScoreTable:
        rows, columns = np.indices(matrix.shape, dtype=np.int32).reshape(2, -1)
        return cls(probes, templates, rows, columns, matrix.ravel())

    def only(self, kept: Bools) -> ScoreTable:
        return replace(
            self, rows=self.rows[kept], columns=self.columns[kept], values=self.values[kept]
        )

    def matrix(self) -> Floats:
        """Probes × templates, NaN where there is no score."""
        check_size(len(self.probes.ids) * len(self.templates.ids), "as a matrix, the table")
        matrix = np.full((len(self.probes.ids), len(self.templates.ids)), np.nan, self.values.dtype)
        matrix[self.rows, self.columns] = self.values
        return matrix

    def people(self) -> tuple[list[str], Ints, Ints]:
        """Everyone's name, and the probe's and the template's person for each score."""
        names, index = np.unique(self.probes.people + self.templates.people, return_inverse=True)
        probes, templates = np.split(index.astype(np.int32), [len(self.probes.ids)])
        return names.tolist(), probes[self.rows], templates[self.columns]


@dataclass(frozen=True)
class ScoreLists:
    """Genuine and impostor similarities from a file that does not say whose they are."""

    genuine: Floats
    impostor: Floats
    missing: int = 0
    marker: float | None = None


def check_size(count: int, what: object) -> None:
    if count > parameters.MOST_SCORES:
        raise InputError(
            f"{what} holds {count:,} scores, over the limit of {parameters.MOST_SCORES:,}"
        )
