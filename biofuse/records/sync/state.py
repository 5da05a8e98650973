"""What sites share of a record, and the one rule by which two sites' states become one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from biofuse.samples.names import folded
from biofuse.storage.people import StoredSample
from biofuse.storage.versions import Version


class Value(NamedTuple):
    """A name, which has no title, or a field. A field that was removed has no text."""

    version: Version
    title: str
    text: str | None

    @property
    def rank(self) -> tuple[int, str, str, str, str]:
        return (*self.version[:3], self.text or "", self.title)


@dataclass
class Shared:
    """One group of merged uids, or what is left of a record that has gone."""

    #: Each uid's site.
    uids: dict[str, str] = field(default_factory=dict)
    #: Its own uids that are erased, and those that it had been merged with.
    erased: set[str] = field(default_factory=set)
    links: set[tuple[str, str]] = field(default_factory=set)
    values: dict[str, Value] = field(default_factory=dict)
    samples: dict[str, StoredSample] = field(default_factory=dict)
    removed: dict[tuple[str, str], int] = field(default_factory=dict)
    created: int | None = None
    #: Whether it has a record, with samples or without; and whether that does more than calibrate.
    exists: bool = False
    is_member: bool = False
    #: The values that two sites changed without knowing of each other, and that did not win.
    lost: list[Value] = field(default_factory=list)
    #: Those that wait for review at its site, as `Review.lost`.
    waiting: list[dict[str, str | None]] = field(default_factory=list)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal at two sites that have nothing to tell each other of it."""
        samples = [
            (key, one.owner, one.generation, one.enrolled)
            for key, one in sorted(self.samples.items())
            if is_shared(one)
        ]
        values = [
            (key, one.rank, sorted(one.version.seen.items()))
            for key, one in sorted(self.values.items())
            if self.is_member
        ]
        parts: list[Any] = [self.uids, self.erased, self.links, self.removed.items()]
        emptied = ["emptied"] if self.is_member and not samples else []
        return *map(sorted, parts), samples, values, *emptied


def is_shared(sample: StoredSample) -> bool:
    """One that only calibrates stays with its site."""
    return sample.enrolled or sample.held


def joined(states: Sequence[Shared]) -> list[Shared]:
    """A record for each group. Nothing of an erased uid is kept, so a merge with one is undone."""
    erased = {uid for state in states for uid in state.erased}
    links = {link for state in states for link in state.links}
    sites: dict[str, str] = {}
    for state in states:
        sites |= {u: sites.get(u) or site for u, site in state.uids.items() if u not in erased}
    records = []
    for group in _groups(set(sites), links):
        own = {link for link in links if group.intersection(link)}
        record = Shared({uid: sites[uid] for uid in sorted(group)}, links=own)
        record.erased = {uid for link in own for uid in link} & erased
        parts = [state for state in states if group.intersection(state.uids)]
        _join_values(record, parts)
        _join_samples(record, parts)
        record.exists = any(state.exists for state in parts)
        record.is_member = any(state.is_member for state in parts)
        times = [state.created for state in parts if state.exists]
        record.created = min(times, key=lambda time: time or 0, default=None)
        records.append(record)
    return records


def _groups(uids: set[str], links: set[tuple[str, str]]) -> Iterator[set[str]]:
    while uids:
        group = {min(uids)}
        while (
            more := {u for link in links if group.intersection(link) for u in link} & uids - group
        ):
            group |= more
        uids -= group
        yield group


def _join_values(record: Shared, parts: Sequence[Shared]) -> None:
    rivals: dict[str, list[Value]] = {}
    for key, value in (item for state in parts for item in state.values.items()):
        if value.version.owner in record.uids:
            rivals.setdefault(key, []).append(value)
    for key, own in rivals.items():
        winner, *losers = sorted(own, key=lambda value: value.rank, reverse=True)
        version = winner.version
        for loser in losers:
            version = version.having_seen(loser.version)
            knew = any(v.version.follows(loser.version) for v in own if v.rank > loser.rank)
            if loser.text != winner.text and (not knew or loser.rank[:3] == winner.rank[:3]):
                record.lost.append(loser)
        record.values[key] = winner._replace(version=version)
    # A merge keeps both of two values that disagree.
    kept = {(key.rpartition(" (")[0], value.text) for key, value in record.values.items()}
    record.lost = [v for v in record.lost if not (v.title and (folded(v.title), v.text) in kept)]


def _join_samples(record: Shared, parts: Sequence[Shared]) -> None:
    least: dict[str, int] = {}
    for (uid, key), generation in (item for state in parts for item in state.removed.items()):
        if uid in record.uids:
            record.removed[uid, key] = max(generation, record.removed.get((uid, key), 0))
            least[key] = max(generation, least.get(key, 0))
    every = [item for state in parts for item in state.samples.items()]
    every.sort(key=lambda item: (item[1].generation, item[1].enrolled, item[1].held, item[1].owner))
    for key, sample in every:
        if sample.owner in record.uids and sample.generation >= least.get(key, 0):
            record.samples[key] = sample
