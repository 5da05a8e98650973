"""A gallery's records, as sites share them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from biofuse.records.sync.state import Shared, Value, is_shared
from biofuse.samples.names import folded
from biofuse.storage import images, modalities, people, records, reviews, templates, uids, versions
from biofuse.storage.queries import Transaction


class Verdict(NamedTuple):
    """A pair that a review has settled, and the samples that it was given on."""

    first: str
    second: str
    cause: str
    samples: frozenset[str]


def read_shared(db: Transaction, person: int) -> Shared:
    """Also of a record that has gone. It raises `DamagedRecord`."""
    own = uids.of_person(db, person)
    state = Shared({uid: site for uid, site, erased in own if not erased})
    state.erased = {uid for uid, _, erased in own if erased}
    state.links = {link for link in uids.links(db, person) if state.uids.keys() & set(link)}
    if state.links:
        state.erased |= uids.erased_among(db, {uid for link in state.links for uid in link})
    state.removed = uids.removed(db, person)
    if (name := people.name_of(db, person)) is None:
        return state
    state.exists, state.is_member = True, people.is_member(db, person)
    stored = people.samples_of(db, person)
    people.refuse_damaged_samples(db, [one.id for one in stored])
    state.samples = {one.key: one for one in stored}
    texts = {
        folded(title): (title, text) for title, text in records.read_fields(db, person).items()
    }
    texts[versions.NAME] = "", name
    for key, version in versions.read(db, person, texts).items():
        # A counter below zero marks a name that only stands in for a lost one.
        if version.counter >= 0:
            state.values[key] = Value(version, *texts.get(key, (key, None)))
    state.created = records.read_creation(db, person)
    lost = (row for row in reviews.of_person(db, person) if row.cause == "lost_value")
    state.waiting = [one for row in lost if (one := reviews.detail(db, row.id))]
    return state


def for_others(state: Shared, site: str) -> Shared | None:
    """Without what only calibrates. A uid from an older format is taken to be from `site`."""
    state.samples = {key: one for key, one in state.samples.items() if is_shared(one)}
    state.uids = {uid: own or site for uid, own in state.uids.items()}
    if not state.is_member:
        state.values, state.exists = {}, False
    return state if state.exists or state.erased or state.removed or state.links else None


def verdicts(db: Transaction, person: int) -> Iterator[Verdict]:
    for other, cause in sorted(reviews.verdicts(db, person).items()):
        first, second = (uids.founder(db, one) or "" for one in (person, other))
        yield Verdict(first, second, cause, sample_keys(db, person, other))


def sample_keys(db: Transaction, *ids: int) -> frozenset[str]:
    return frozenset(s.key for one in ids for s in people.samples_of(db, one) if is_shared(s))


def checksum(db: Transaction, *marks: str) -> str:
    """Of everything that a sync would read from a file of changes.

    Released files hold it, so what is hashed here, and how it is written, must never change.
    """
    specs = [(m.id, m.trait, m.kind, str(m.spec), m.version) for m in modalities.read_all(db)]
    digest = hashlib.sha256(repr((marks, specs)).encode())
    for person in uids.changed_since(db, None):
        state = read_shared(db, person)
        settled = [(*one[:3], sorted(one.samples)) for one in verdicts(db, person)]
        details = [(one.dpi, images.has(db, one.id)) for one in state.samples.values()]
        stored = [
            {"sample": one.sample, "modality": one.modality, "data": 0, "quality": one.quality}
            for one in templates.all_of(db, person, enrolled=False)
        ]
        digest.update(repr((state.content, state.waiting, settled, details, stored)).encode())
    return digest.hexdigest()
