"""Which record a person's samples are for. A name alone does not always say."""

from __future__ import annotations

from collections import Counter
from functools import cache

from biofuse.enroll import parameters
from biofuse.enroll.committing import Applicant
from biofuse.enroll.own_samples import OwnSamples
from biofuse.enroll.results import Suspect
from biofuse.errors import InputError
from biofuse.index.state import GalleryState
from biofuse.samples.names import folded
from biofuse.samples.patterns import EXPORTED, RECORD, Reference
from biofuse.storage import people, records


class Identities:
    """For one run, of people with these names. With `enrolled` false, it only calibrates."""

    def __init__(self, state: GalleryState, names: list[str], *, enrolled: bool) -> None:
        self._state, self._enrolled = state, enrolled
        alike = Counter(map(folded, names))
        #: No other name needs looking up, since none in the gallery or in this run is like it.
        self._may_be_taken = {name for name in names if alike[folded(name)] > 1}
        for start in range(0, len(names), parameters.NAMES_LOOKED_UP_TOGETHER):
            own = names[start : start + parameters.NAMES_LOOKED_UP_TOGETHER]
            with state.store.reading() as db:
                self._may_be_taken.update(people.maybe_taken(db, own))
        #: By column, each record's value of it.
        self._references = cache(self._stored_references)
        self._owners = cache(lambda column: {v: id_ for id_, v in self._references(column).items()})
        self.warnings: dict[str, None] = {}

    def resolve(self, applicant: Applicant, holder: int | None) -> None:
        """Set its `record`, unless it needs a new one. `holder` has one of its files already.

        It raises `InputError` if the name is that of several people, and the samples fit none.
        """
        name, reference = applicant.who
        applicant.name_may_be_taken = name in self._may_be_taken
        if reference and reference.column == RECORD:
            applicant.record = int(reference.value) if reference.value else None
            return
        namesakes: dict[int, bool] = {}
        if applicant.name_may_be_taken:
            with self._state.store.reading() as db:
                namesakes = people.named(db, name)
        known = self._references(reference.column) if reference else {}
        value = reference.value if reference else None
        named = [id_ for id_ in namesakes if namesakes[id_]] or [*namesakes] * (not self._enrolled)
        named = [id_ for id_ in named if value and known.get(id_) == value] or [
            id_ for id_ in named if id_ not in known
        ]
        if holder in namesakes:
            applicant.record = holder
        elif len(named) == 1:
            applicant.record = named[0]
        elif namesakes and applicant.samples:
            told_apart = known if reference and reference.column == EXPORTED else {}
            self._by_samples(applicant, [id_ for id_ in namesakes if id_ not in told_apart], named)
        # A row of another id may add to a record, but does not correct it.
        applicant.corrects &= (
            applicant.record is None or known.get(applicant.record, value) == value
        )
        if (
            reference
            and reference.column != EXPORTED
            and not applicant.record
            and applicant.samples
        ):
            self._check_reference(applicant, reference)

    def note(self, applicant: Applicant) -> None:
        """Once it has been stored."""
        if (reference := applicant.who.reference) and applicant.record:
            self._references(reference.column).setdefault(applicant.record, reference.value)
            self._owners(reference.column)[reference.value] = applicant.record

    def _by_samples(self, applicant: Applicant, namesakes: list[int], named: list[int]) -> None:
        name, reference = applicant.who
        own = OwnSamples(self._state, list(applicant.probes))
        verdicts = {id_: own.are_of(id_) for id_ in namesakes}
        if matching := [id_ for id_, verdict in verdicts.items() if verdict]:
            applicant.record = matching[0]
            return
        if named:
            listed = " and ".join(f"#{id_}" for id_ in named)
            raise InputError(f"{listed} are each named {name}, and it matches neither; give an id")
        for id_ in (id_ for id_, verdict in verdicts.items() if verdict is None):
            reason = f"#{id_} is also named {name}, and their samples cannot be compared"
            applicant.suspects.append(
                Suspect(person=name, cause="similar_name", other=name, other_id=id_, reason=reason)
            )
            self._advise(reference)

    def _check_reference(self, applicant: Applicant, reference: Reference) -> None:
        with self._state.store.reading() as db:
            id_ = self._owners(reference.column).get(reference.value)
            other = people.name_of(db, id_) if id_ else None
        if other not in (None, applicant.name):
            reason = f"{applicant.name} has the {reference.column} that {other} has"
            applicant.suspects.append(
                Suspect(
                    person=applicant.name, cause="same_id", other=other, other_id=id_, reason=reason
                )
            )
            self._advise(reference)

    def _advise(self, reference: Reference | None) -> None:
        if reference and reference.column != EXPORTED:
            self.warnings[
                f"the column {reference.column} may number rows or people; title it person_id if "
                "it says who is who, or title the column of names person if those do"
            ] = None

    def _stored_references(self, column: str) -> dict[int, str]:
        if column in (RECORD, EXPORTED):
            return {}
        with self._state.store.reading() as db:
            everyone = records.all_fields(db)
        return {
            id_: value
            for id_, fields in everyone.items()
            for title, value in fields.items()
            if folded(title) == folded(column)
        }
