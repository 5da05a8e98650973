"""One revision of a gallery, as a search sees it. A later one follows from the change log."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from biofuse.arrays import Bools, Ints
from biofuse.contract.traits import ANY_KIND
from biofuse.index.members import Members
from biofuse.index.modality import OpenModality
from biofuse.index.shards import Shards
from biofuse.index.templates import TemplateSource
from biofuse.matchers.registry import registry
from biofuse.matchers.runner import Runners
from biofuse.storage import audit, changes, modalities, people, reviews, segments, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.people import Person
from biofuse.storage.store import Store
from biofuse.storage.templates import StoredTemplate

_log = logging.getLogger(__name__)


class Snapshot:
    """People are known by their ids. A matcher starts when it is first needed."""

    def __init__(
        self, store: Store, runners: Runners, shards: Shards, earlier: Snapshot | None = None
    ) -> None:
        self._store, self._runners, self._shards = store, runners, shards
        with store.reading() as db:
            self.revision, self.history = store.revision_in(db), store.history
            self.position: changes.Position | None = changes.latest(db)
            self._audited = audit.head(db)[0]
            self._recorded: list[Modality] = modalities.read_all(db)
            changed = changes.since(db, earlier.position) if earlier else None
            followed = self._followed(earlier) if earlier and changed is not None else set()
            current = {id_: templates.read_among(db, id_, changed or ()) for id_ in followed}
            stretches = {
                m.id: list(segments.read_stretches(db, m.id))
                for m in self._recorded
                if m.id not in followed
            }
        self._members: dict[int, Members] = {
            id_: Members.of(own, shards.fewest_segments()) for id_, own in stretches.items()
        }
        self._opened: dict[int, OpenModality] = {}
        for modality in self._recorded:
            if earlier and modality.id in followed:
                ids = np.array(changed, dtype=np.int64)
                members = earlier._members[modality.id].changed(ids, current[modality.id])
                self._members[modality.id] = members
                if (opened := earlier._opened.get(modality.id)) and members.count:
                    opened.source.forget(ids)
                    self._opened[modality.id] = self._open(modality, opened.source, opened)

        held = [modality for modality in self._recorded if self._members[modality.id].count]
        #: Those that someone has enrolled, without the refiners.
        self.modalities = [modality for modality in held if not modality.is_refiner]
        self._refiners = [(m.base_among(held), m) for m in held if m.is_refiner]
        kinds = {m.trait: m.kind for m in self.modalities if m.kind != ANY_KIND}
        #: By the gallery's own names.
        self.traits = {
            m.trait: registry().traits.of(m.trait, kinds.get(m.trait, ANY_KIND))
            for m in self.modalities
        }
        self._holders: dict[frozenset[int], int] = {}
        self._lock = threading.Lock()
        _log.debug("followed %d modalities, and loaded %d", len(followed), len(stretches))

    def person(self, meant: Person) -> int | None:
        """None if they are not enrolled."""
        with self._store.reading() as db:
            person = people.find_person(db, meant) if self._store.history == self.history else None
        return person if person and self._holds(person) else None

    def names(self, people_ids: Collection[int]) -> dict[int, str] | None:
        """As they were at this revision; None if any of those records has changed since.

        Templates never change, so an answer that has its names is wholly of this revision. It
        raises `DamagedRecord`.
        """
        if not people_ids:
            return {}
        members = self._members.values()
        samples = [
            s for m in members for p in people_ids for s in m.rows.samples[m.span(p)].tolist()
        ]
        with self._store.reading() as db:
            if self._store.history != self.history or audit.altered(db, people_ids, self._audited):
                return None
            people.refuse_damaged_samples(db, samples)
            names = people.names(db, people_ids)
        return names if len(names) == len(set(people_ids)) else None

    def suspected(self, person: int) -> dict[int, bool]:
        """Those who were taken for this person; True where a review found them to be different."""
        with self._store.reading() as db:
            others = reviews.paired_with(db, person)
        return {other: differs for other, differs in others.items() if self._holds(other)}

    def told_apart(self, person: int) -> list[int]:
        """Those whom a review has marked as different, on all the samples that both have now."""
        with self._store.reading() as db:
            return list(filter(self._holds, reviews.told_apart(db, person)))

    def stored_samples(self, person: int) -> list[tuple[Modality, StoredTemplate]]:
        """Their enrolled templates, in order. It raises `DamagedRecord`."""
        recorded = {m.id: m for m in self._recorded if len(self._members[m.id].of_person(person))}
        with self._store.reading() as db:
            stored = templates.all_of(db, person) if self._store.history == self.history else []
        return [(recorded[one.modality], one) for one in stored if one.modality in recorded]

    def _holds(self, person: int) -> bool:
        return any(len(members.of_person(person)) for members in self._members.values())

    def traits_of(self, person: int) -> list[str]:
        """Those that they have enrolled."""
        held = (m.trait for m in self.modalities if len(self._members[m.id].of_person(person)))
        return list(dict.fromkeys(held))

    def members(self, modality: Modality) -> Members:
        return self._members[modality.id]

    def holders(self, among: Iterable[Modality]) -> int:
        """The people who have enrolled any of these."""
        ids = frozenset(modality.id for modality in among)
        if len(ids) == 1:
            return self._members[min(ids)].holders
        if ids not in self._holders:
            self._holders[ids] = int(np.count_nonzero(self._holding(ids)))
        return self._holders[ids]

    @cached_property
    def everyone(self) -> Ints:
        """Their ids, ascending."""
        return np.flatnonzero(self._holding(self._members))

    def opened(self, modality: Modality) -> OpenModality:
        with self._lock:
            if modality.id not in self._opened:
                source = TemplateSource(self._store, self.history, modality.runner(self._runners))
                self._opened[modality.id] = self._open(modality, source, None)
            return self._opened[modality.id]

    def refiners(self, modality: Modality) -> list[OpenModality]:
        return [self.opened(refiner) for base, refiner in self._refiners if base is modality]

    def _followed(self, earlier: Snapshot) -> set[int]:
        """The modalities whose loaded templates and sketches still hold."""
        before = {m.id: (m.version, m.screen_version) for m in earlier._recorded}
        same = {m.id for m in self._recorded if before.get(m.id) == (m.version, m.screen_version)}
        return same if earlier.history == self.history else set()

    def _holding(self, ids: Iterable[int]) -> Bools:
        """By person id."""
        own = [self._members[id_].rows.people for id_ in ids if self._members[id_].count]
        holding = np.zeros(max((people[-1] + 1 for people in own), default=0), dtype=bool)
        for holders in own:
            holding[holders] = True
        return holding

    def _open(
        self, modality: Modality, source: TemplateSource, earlier: OpenModality | None
    ) -> OpenModality:
        members, recorded = self._members[modality.id], self._recorded
        return OpenModality(self._store, source, self._shards, modality, members, recorded, earlier)
