"""One revision of a gallery, as a search sees it."""

from __future__ import annotations

import logging
import threading

import numpy as np

from biofuse.engine.channel import TemplateOwners
from biofuse.engine.tails import ImpostorTails
from biofuse.index.modality import ModalityIndex
from biofuse.matchers.runner import Runners
from biofuse.storage import modalities, people, templates
from biofuse.storage.modalities import Modality
from biofuse.storage.store import Store

_log = logging.getLogger(__name__)


class Snapshot:
    """People are numbered by their place in `names`. A matcher starts when it is first needed."""

    def __init__(self, store: Store, runners: Runners, earlier: Snapshot | None = None) -> None:
        self._store, self._runners = store, runners
        with store.reading() as db:
            self.revision = store.revision_in(db)
            enrolled, recorded = people.read_enrolled(db), modalities.read_all(db)
            self._rows = {m.id: templates.read_rows(db, m.id, enrolled=True) for m in recorded}
        self.names = [name for _, name in enrolled]
        self._places: dict[str, int] = {}
        ids = np.array([id_ for id_, _ in enrolled], dtype=np.int64)
        held = [modality for modality in recorded if len(self._rows[modality.id].ids)]
        #: Those that someone has enrolled, without the refiners.
        self.modalities = [modality for modality in held if not modality.is_refiner]
        self._refiners = [(m.base_among(held), m) for m in held if m.is_refiner]
        self.traits = list(dict.fromkeys(modality.trait for modality in self.modalities))
        self.owners = {
            m.id: TemplateOwners(np.searchsorted(ids, self._rows[m.id].people), len(ids))
            for m in held
        }
        self.impostors = ImpostorTails(
            {names: tail for m in recorded if m.model for names, tail in m.model.tails.items()},
            {modality.name: modality.trait for modality in recorded},
            [m.model.joint for m in recorded if m.model and m.model.joint],
        )
        self._indexes: dict[int, ModalityIndex] = {}
        self._lock = threading.Lock()
        # Done now, so that no removed person's template stays in memory with the earlier one.
        for modality in held:
            before = earlier._indexes.get(modality.id) if earlier else None
            if before and (before.modality.spec, before.runner.version) == (
                modality.spec,
                modality.version,
            ):
                self._indexes[modality.id] = self._open(modality, before)
        _log.debug("loaded %d people in %d modalities", len(self.names), len(self.modalities))

    def place(self, name: str) -> int | None:
        """A person's number; None if they are not enrolled."""
        if not self._places:
            self._places = {name: place for place, name in enumerate(self.names)}
        return self._places.get(name)

    def index(self, modality: Modality) -> ModalityIndex:
        with self._lock:
            if modality.id not in self._indexes:
                self._indexes[modality.id] = self._open(modality, None)
            return self._indexes[modality.id]

    def refiners(self, modality: Modality) -> list[ModalityIndex]:
        return [self.index(refiner) for base, refiner in self._refiners if base is modality]

    def _open(self, modality: Modality, earlier: ModalityIndex | None) -> ModalityIndex:
        rows, owners = self._rows[modality.id], self.owners[modality.id]
        runner = modality.runner(self._runners)
        return ModalityIndex(self._store, runner, modality, rows, owners, earlier)
