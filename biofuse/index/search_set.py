"""The people whom one search lists: everyone, the best-screened, or one who is claimed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Ints
from biofuse.engine.channel import TemplateOwners
from biofuse.index.members import Members


@dataclass(frozen=True)
class Listed:
    """One modality's templates in a search set, and how many of its own the set leaves out."""

    ids: Ints
    owners: TemplateOwners
    unlisted_people: int
    unlisted_templates: int

    def ids_of(self, place: int) -> Ints:
        return self.ids[self.owners.rows(np.array([place]))]


class SearchSet:
    """The engine knows a person by their place in `people`, which has ascending ids.

    A set that is `closed` is all that the search is about. Otherwise everyone else counts too.
    """

    def __init__(self, people: Ints, *, closed: bool = True) -> None:
        self.people, self.closed = people, closed
        self._listed: dict[Members, Listed] = {}

    def places(self, people: tuple[int, ...]) -> list[int]:
        return np.searchsorted(self.people, people).tolist()

    def listed(self, members: Members) -> Listed:
        if members not in self._listed:
            rows = members.of_people(self.people)
            owners = TemplateOwners(np.searchsorted(self.people, rows.people), len(self.people))
            left_out = members.holders - int(owners.enrolled.sum()), members.count - len(rows.ids)
            self._listed[members] = Listed(rows.ids, owners, *((0, 0) if self.closed else left_out))
        return self._listed[members]


class Everyone(SearchSet):
    def listed(self, members: Members) -> Listed:
        if members not in self._listed:
            places = np.empty(self.people[-1] + 1, np.intp)
            places[self.people] = np.arange(len(self.people))
            owners = TemplateOwners(places[members.rows.people], len(self.people))
            self._listed[members] = Listed(members.rows.ids, owners, 0, 0)
        return self._listed[members]
