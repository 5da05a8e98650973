"""The methods that say what a gallery holds, or erase some of it."""

from __future__ import annotations

import logging

from biofuse.contract.traits import Trait
from biofuse.enroll.dropping import drop_modalities
from biofuse.errors import GalleryError
from biofuse.gallery.base import GalleryBase
from biofuse.matchers.registry import registry
from biofuse.records.inventory import GalleryInfo, read_info
from biofuse.records.settings import configure
from biofuse.samples.names import person_name
from biofuse.storage import audit, erasure, people
from biofuse.storage.people import Person, find_person
from biofuse.text import plural

_log = logging.getLogger(__name__)


class Contents(GalleryBase):
    def __contains__(self, person: str) -> bool:
        with self._state.store.reading() as db:
            return bool(people.names(db, people.meant_by(db, person)))

    def people(self) -> list[str]:
        with self._state.store.reading() as db:
            return sorted(people.names(db).values())

    def traits(self) -> list[str]:
        """Those that the gallery has a matcher for."""
        return list(dict.fromkeys(modality.trait for modality in self._state.modalities()))

    def known_traits(self) -> list[Trait]:
        """Those that plugins declare, and then the gallery's own that none does."""
        declared = registry().traits
        own = {m.trait: declared.of(m.trait, m.kind) for m in self._state.modalities()}
        return [*declared, *(trait for name, trait in own.items() if not declared.find(name))]

    def uncalibrated(self) -> list[str]:
        """The modalities that cannot identify until `calibrate` has run."""
        return [m.name for m in self._state.modalities() if m.model is None and not m.empty]

    def count(self) -> int:
        """The people who are enrolled. Unlike `info`, it is quick in a large gallery."""
        with self._state.store.reading() as db:
            return people.count(db)[0]

    def revision(self) -> str:
        """It changes whenever people, their records or their samples do. It is quick."""
        return self._state.store.revision()

    def info(self) -> GalleryInfo:
        with self._state.store.reading() as db:
            return read_info(db, encrypted=self._state.store.encrypted)

    def ping(self) -> None:
        """Raise `GalleryError` if the file is gone, or has been replaced by an unusable one."""
        self._state.store.ping()

    def check_ready(self) -> None:
        """Raise unless a search could run now: the file opens, and so do its matchers.

        A served search also needs room for its audit entry, and any cluster a worker.
        """
        self.audit.check_writable()
        if self._cluster and not self._cluster.workers():
            raise GalleryError("the cluster has no worker")
        snapshot = self._state.snapshot()
        opened = [snapshot.opened(modality) for modality in snapshot.modalities]
        if opened and not any(modality.calibrated for modality in opened):
            raise GalleryError("the gallery cannot identify until `biofuse calibrate` has run")

    def configure(self, *, site: str | None = None, keep_images: bool | None = None) -> None:
        """Name this site, or say whether originals are stored from now on. Stored ones stay."""
        configure(self._state.store, site, keep_images)

    def remove(self, *people: Person) -> list[str]:
        """Erase everything about these people for good. Returns those that were there, as given."""
        with self._state.changing() as db:
            found = {id_: person for person in people if (id_ := find_person(db, person))}
            erasure.delete_people(db, found)
            for id_ in found:
                audit.record(db, "remove", "erased", id_)
        _log.info("erased %d people", len(found))
        return [person_name(one) if isinstance(one, str) else f"#{one}" for one in found.values()]

    def drop(self, name: str, *, with_samples: bool = False) -> list[str]:
        """Erase a modality, such as "face/lbp", or a matcher's for every trait, with its refiners.

        It raises `InputError` if a sample would be left with no template, unless `with_samples`
        says to erase those too. Returns the names of the modalities.
        """
        with self._state.changing() as db:
            dropped = drop_modalities(db, name, with_samples=with_samples)
            audit.record(db, "drop", f"erased {plural(len(dropped), 'modality', 'modalities')}")
        return dropped
