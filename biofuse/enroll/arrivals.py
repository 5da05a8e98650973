"""Searching for those who were stored unchecked: by a large enrollment, or by a sync."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from biofuse.contract.sample import Sample
from biofuse.enroll import parameters
from biofuse.enroll.duplicates import DuplicateSearch, request_for_duplicates
from biofuse.enroll.results import Suspect
from biofuse.errors import GalleryError, MatcherError
from biofuse.index.snapshot import Snapshot
from biofuse.index.state import GalleryState
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import Probe, ProbeSample, extract, stored_samples
from biofuse.search.search import Search
from biofuse.storage import duplicates, images, people, reviews
from biofuse.text import plural


@dataclass
class Checked:
    suspects: list[Suspect] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unchecked: int = 0


def check_arrivals(state: GalleryState) -> Checked:
    """Also those of an earlier run that was interrupted."""
    with state.store.reading() as db:
        due = duplicates.unchecked(db)
    if not len(due):
        return Checked()
    checked = Checked()
    try:
        found = set(_across_matchers(state, due.tolist(), checked))
        pairs = DuplicateSearch(state, None, parameters.DUPLICATES_MISS_BUDGET).run(only=due)
    except (MatcherError, GalleryError) as error:
        warning = f"{plural(len(due), 'person', 'people')} could not be checked: {error}"
        return Checked([], [warning], len(due))
    if checked.unchecked:
        checked.warnings.append(
            f"{plural(checked.unchecked, 'person', 'people')} could be compared only with those "
            "who share their matcher; `biofuse reextract --matcher` gives everyone the same"
        )
    found |= {(pair.first_id, pair.second_id) for pair in pairs}
    with state.store.reading() as db:
        names = people.names(db, {id_ for pair in found for id_ in pair})
    for first, later in sorted({(min(pair), max(pair)) for pair in found}):
        if (other := names.get(first)) and (name := names.get(later)):
            reason = f"{name}'s samples match those of {other}"
            checked.suspects.append(
                Suspect(person=name, cause="duplicate", other=other, other_id=first, reason=reason)
            )
    checked.warnings += pairs.warnings
    checked.unchecked += pairs.failed
    return checked


def _across_matchers(
    state: GalleryState, due: list[int], checked: Checked
) -> Iterator[tuple[int, int]]:
    """A sample that lacks a matcher of its trait is presented anew, to reach those who have it."""
    snapshot = state.snapshot()
    if len({m.trait for m in snapshot.modalities}) == len(snapshot.modalities):
        return
    for person in due:
        again = list(_presented_anew(state, snapshot, person))
        samples = list(filter(None, again))
        wanted = [
            (sample, snapshot.index(m).runner)
            for sample in samples
            for m in snapshot.modalities
            if m.trait == sample.trait and not m.is_refiner
        ]
        extract(wanted)
        checked.unchecked += not (all(again) and all(s.template(r.spec) for s, r in wanted))
        if not any(sample.template(runner.spec) for sample, runner in wanted):
            continue
        excluded = (person, *snapshot.told_apart(person))
        request = replace(request_for_duplicates(DEFAULT_FPIR), excluded=excluded)
        for other in Search(Probe("new", samples)).run(snapshot, request).answer.also:
            with state.store.recording() as db:
                if people.exists(db, person) and people.exists(db, other.id):
                    reviews.add(db, "duplicate", person, other.id)
            yield person, other.id


def _presented_anew(
    state: GalleryState, snapshot: Snapshot, person: int
) -> Iterator[ProbeSample | None]:
    """From its image, or else as a standard record; None if there is neither."""
    for id_, own in stored_samples(snapshot.stored_samples(person)).items():
        if all(m.spec in own.extractions for m in snapshot.modalities if m.trait == own.trait):
            continue
        with state.store.reading() as db:
            sample = images.read(db, id_)
        for spec, one in own.extractions.items():
            if not sample and one.template:
                record = state.runners[spec].export(one.template, "iso", own.trait or "", None)
                sample = Sample(record) if isinstance(record, bytes) else None
        yield ProbeSample(own.trait, own.name, sample) if sample else None
