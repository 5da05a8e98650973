"""Making a gallery's records what they are once another site's state is joined to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from biofuse.records.sync import reading
from biofuse.records.sync.samples import SampleCopier
from biofuse.records.sync.state import Shared, joined
from biofuse.samples.names import folded
from biofuse.storage import (
    audit,
    duplicates,
    erasure,
    modalities,
    people,
    records,
    reviews,
    sites,
    uids,
    versions,
)
from biofuse.storage.people import StoredSample
from biofuse.storage.queries import Transaction
from biofuse.text import plural


@dataclass
class Tally:
    """What a run has done, over all of its transactions."""

    #: By the fields of `Sync`.
    counts: Counter[str] = field(default_factory=Counter)
    #: Names by id: of the records that were erased, and of others that lost samples.
    erased: dict[int, str] = field(default_factory=dict)
    losing_samples: dict[int, str] = field(default_factory=dict)
    #: As they were before the run renamed or merged anyone: each name, and each sample's record.
    names: dict[int, str] = field(default_factory=dict)
    holders: dict[int, int] = field(default_factory=dict)


class Joiner:
    """In one transaction. `ids` are by uid, for records that come back under a former id."""

    def __init__(
        self, db: Transaction, copier: SampleCopier, tally: Tally, ids: Mapping[str, int] = {}
    ) -> None:
        self._ids = ids
        self._db, self._copier, self._tally, self.counts = db, copier, tally, tally.counts

    def join(self, incoming: Shared) -> None:
        db = self._db
        held = uids.holders(db, [*incoming.uids, *incoming.erased])
        old = {person: reading.read_shared(db, person) for person in held}
        rows = {one.id: one for person in old for one in people.samples_of(db, person)}
        for person in old.keys() - self._tally.names.keys():
            self._tally.names[person] = people.name_of(db, person) or ""
        for row in rows.values():
            self._tally.holders.setdefault(row.id, row.person_id)
        known = {uid for state in old.values() for uid in state.erased}
        newly_erased = incoming.erased - known
        targets: dict[str, int] = {}
        for record in (written := joined([*old.values(), incoming])):
            person = self._write(record, incoming, old, rows)
            targets |= dict.fromkeys(record.uids, person)
            if record.content != incoming.content:
                uids.note_change(db, person)  # The other site has something to learn.
        if known & incoming.uids.keys():
            for person in (person for person, state in old.items() if state.erased):
                uids.note_change(db, person)
        self._clear(old, targets, rows, newly_erased)
        for record in (record for record in written if record.exists):
            erasure.review_if_empty(db, targets[min(record.uids)], is_member=record.is_member)
        if newly_erased:
            unknown = any(not uids.holders(db, [uid]) for uid in newly_erased)
            uids.erase(db, uids.unused_id(db) if unknown else 0, newly_erased)

    def _write(
        self,
        record: Shared,
        incoming: Shared,
        old: dict[int, Shared],
        rows: dict[int, StoredSample],
    ) -> int:
        """It takes the samples that it keeps out of `rows`. Returns its id."""
        db = self._db
        here, offered = self._sources(record, incoming, rows)
        is_here = any(one.exists and one.uids.keys() & record.uids.keys() for one in old.values())
        if record.samples and not (is_here or offered):
            # None of a newcomer's samples can be used here. They are offered again later.
            record.exists = record.is_member = False
        record.samples = {k: s for k, s in record.samples.items() if k in here or k in offered}
        person = self._record_for(record, old)
        before, is_new = old.get(person, Shared()), person not in old
        gained = self._write_samples(person, record, here, offered)
        if record.content != before.content:
            uids.assign(db, person, record.uids)
            uids.link(db, record.links)
            uids.add_removed(db, record.removed)
            uids.note_change(db, person)
        if not record.exists:
            return person
        corrected = (is_new or record.values != before.values) and self._write_values(
            person, record
        )
        records.take_creation(db, person, record.created)
        self._queue(person, record, incoming, old)
        if is_new or gained or corrected or record.uids.keys() != before.uids.keys():
            people.mark_changed(db, person)
            self.counts["added" if is_new else "changed"] += 1
            words = f"{'added' if is_new else 'changed'}, with {plural(gained, 'new sample')}"
            audit.record(db, "sync", words, person)
        return person

    def _sources(
        self, record: Shared, incoming: Shared, rows: dict[int, StoredSample]
    ) -> tuple[dict[str, StoredSample], dict[str, StoredSample]]:
        """By key, the record's samples that are here, and those that the other gallery offers."""
        here, offered = dict[str, StoredSample](), dict[str, StoredSample]()

        def is_wanted(one: StoredSample) -> bool:
            wanted = record.samples.get(one.key)
            return bool(wanted and wanted.generation == one.generation and one.owner in record.uids)

        for row in filter(is_wanted, list(rows.values())):
            if row.key not in here:
                here[row.key] = rows.pop(row.id)
        for key, one in incoming.samples.items():
            if is_wanted(one) and (key in here or self._copier.can_bring(one)):
                offered[key] = one
        return here, offered

    def _record_for(self, record: Shared, old: dict[int, Shared]) -> int:
        """An id never passes to a group that lacks the uid that it was made for."""
        db = self._db
        if not record.exists:
            gone = (
                p for p, s in old.items() if s.uids.keys() == record.uids.keys() and not s.erased
            )
            return next(gone, None) or uids.unused_id(db)
        named = record.values.get(versions.NAME)
        first = named.version.owner if named else min(record.uids)
        own = {uids.founder(db, person): person for person in old}
        for uid in (first, *record.uids):
            if uid in own:
                return own[uid]
        former = self._ids.get(first)
        is_free = former and not (people.exists(db, former) or uids.of_person(db, former))
        return people.add(db, _name(record), first, former if is_free else None)

    def _write_samples(
        self,
        person: int,
        record: Shared,
        here: dict[str, StoredSample],
        offered: dict[str, StoredSample],
    ) -> int:
        """Returns how many are new, accepted or completed."""
        db, gained = self._db, 0
        if moved := [row for row in here.values() if row.person_id != person]:
            records.move_samples(db, moved, person)
        for key, sample in record.samples.items():
            row = here.get(key)
            id_ = row.id if row else self._copier.add(offered[key], person)
            if not row or row.owner != sample.owner:
                people.set_origin(db, id_, sample)
            if row and sample.enrolled and not row.enrolled:
                people.mark_enrolled(db, id_)
                modalities.mark_trait_stale(db, row.trait)
            elif row and sample.held and not row.held:
                people.hold(db, id_)
            if sample.enrolled and not (row and row.enrolled):
                duplicates.await_check(db, person)
            completed = row and key in offered and self._copier.complete(offered[key], id_)
            gained += bool(not row or completed or row.enrolled != sample.enrolled)
            self.counts["samples"] += not row
        held = any(sample.held for sample in record.samples.values())
        if held:
            reviews.add(db, "mismatch", person, None)
        for entry in reviews.of_person(db, person) if here and not held else ():
            if entry.cause == "mismatch" and any(one.held for one in self._had(person, here)):
                reviews.settle(db, entry.id)
        return gained

    def _had(self, person: int, here: dict[str, StoredSample]) -> Iterable[StoredSample]:
        """Its samples as they were, with those that are about to be deleted."""
        return [*here.values(), *people.samples_of(self._db, person)]

    def _write_values(self, person: int, record: Shared) -> bool:
        """Returns whether the name or a field is another now."""
        db, name = self._db, _name(record)
        fields = {v.title: v.text for v in record.values.values() if v.title and v.text}
        if renamed := name != people.name_of(db, person):
            people.rename(db, person, name)
            audit.record(db, "rename", "renamed by a sync", person)
        if changed := fields != records.read_fields(db, person):
            records.write_fields(db, person, fields)
        stand_in = {versions.NAME: versions.Version(-1, "", min(record.uids), {})}
        versions.write(db, person, stand_in | {k: v.version for k, v in record.values.items()})
        return renamed or changed

    def _queue(self, person: int, record: Shared, incoming: Shared, old: dict[int, Shared]) -> None:
        db, before = self._db, old.get(person, Shared())
        undone = {link for link in record.links if record.erased.intersection(link)}
        for state in old.values():
            undone -= {link for link in state.links if state.erased.intersection(link)}
        if undone:
            # A value that lost may be that of the person who was erased.
            for entry in (entry for one in old for entry in reviews.of_person(db, one)):
                if entry.cause == "lost_value":
                    reviews.settle(db, entry.id)
            reviews.add(db, "unmerged", person, None)
            self.counts["unmerged"] += 1
        lost = [
            {"field": title or None, "value": text, "site": sites.described(db, version.site)}
            for version, title, text in record.lost
        ]
        # Only with the news of that change, and never where it could be an erased person's.
        for one in () if record.erased else incoming.waiting:
            key = folded(one["field"] or "")
            if record.values.get(key) != before.values.get(key):
                lost.append(one)
        self.counts["lost_values"] += sum(reviews.add_lost(db, person, one) for one in lost)

    def _clear(
        self,
        old: dict[int, Shared],
        targets: dict[str, int],
        rows: dict[int, StoredSample],
        erased: set[str],
    ) -> None:
        """Delete the samples that no record has kept, and records that are erased or merged."""
        db = self._db
        for person, state in old.items():
            if (founder := uids.founder(db, person)) is None:
                continue
            target, name = targets.get(founder), _name(state)
            left = [row for row in rows.values() if row.person_id == person]
            self.counts["erased"] += bool(erased & state.uids.keys())
            self.counts["removed_samples"] += sum(row.owner not in erased for row in left)
            if target is None:
                self._tally.erased[person] = self._tally.names[person]
                audit.record(db, "remove", "erased by a sync", person)
                erasure.delete_here(db, [person])
                continue
            erasure.delete_samples(db, [row.id for row in left])
            for row in (row for row in left if row.key not in reading.sample_keys(db, target)):
                holder = self._tally.holders[row.id]
                self._tally.losing_samples[holder] = self._tally.names[holder]
            if target != person:
                if name != people.name_of(db, target):
                    people.forget_name_in_paths(db, target, name)
                reviews.move(db, person, target)
                audit.record(db, "merge", "merged by a sync", target, person)
                self.counts["merged"] += 1
                erasure.delete_here(db, [person])
            elif left:
                audit.record(db, "remove_samples", f"erased {len(left):,} by a sync", person)

    def settle(self, verdicts: list[reading.Verdict]) -> None:
        db = self._db
        for one in verdicts:
            pair = [id_ for id_ in uids.holders(db, one[:2]) if people.exists(db, id_)]
            if len(pair) == 2 and (
                one.cause != "duplicate" or reading.sample_keys(db, *pair) <= one.samples
            ):
                self.counts["settled"] += reviews.take_verdict(db, one.cause, *pair)


def _name(record: Shared) -> str:
    """A merge that is undone leaves no name where no site has kept it."""
    named = record.values.get(versions.NAME)
    return (named and named.text) or f"unnamed {min(record.uids)[:8]}"
