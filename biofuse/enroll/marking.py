"""Marking the rows of a sheet that are of one person, with no gallery to manage."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from biofuse.contract.programs import private_folder
from biofuse.contract.sample import check_dpi
from biofuse.enroll import parameters
from biofuse.enroll.assignment import Assignment
from biofuse.enroll.duplicates import DuplicateSearch
from biofuse.enroll.parameters import DUPLICATES_MISS_BUDGET
from biofuse.enroll.planning import Plan
from biofuse.enroll.results import Enrollment
from biofuse.enroll.run import Enroller
from biofuse.errors import InputError, SampleError
from biofuse.index.snapshot import Snapshot
from biofuse.index.state import GalleryState
from biofuse.index.update import bring_up_to_date
from biofuse.samples import workbooks
from biofuse.samples.folders import LabelledSample
from biofuse.samples.patterns import Label
from biofuse.samples.sheets import Sheet, SheetRow
from biofuse.search.decision import says
from biofuse.search.find_all import Found
from biofuse.search.options import Options
from biofuse.search.parameters import DEFAULT_FPIR
from biofuse.search.probe import enrolled_samples

COLUMNS = ["duplicate_group", "duplicate_of", "stranger_chance", "checked", "problem"]
#: A file of several samples gives them names that begin with its own.
_ROW_OF = re.compile(r"(row \d+), ")


@dataclass(frozen=True, kw_only=True)
class MarkedRow:
    id: str
    #: A number that the rows of one person share.
    duplicate_group: int | None
    #: The id of the row that matches it best, and the chance that a stranger would do as well.
    duplicate_of: str | None
    stranger_chance: float | None
    #: False if a duplicate of it could not have been found.
    checked: bool
    problem: str | None


@dataclass(frozen=True)
class MarkedSheet:
    rows: tuple[MarkedRow, ...]
    warnings: tuple[str, ...]

    @property
    def groups(self) -> int:
        return max((row.duplicate_group or 0 for row in self.rows), default=0)

    @property
    def unchecked(self) -> int:
        return sum(not row.checked for row in self.rows)


def mark_duplicates(
    sheet: Sheet,
    out: str | os.PathLike[str] | None = None,
    *,
    matchers: Sequence[str] = (),
    dpi: float | None = None,
    fpir: float | None = None,
    miss_budget: float = DUPLICATES_MISS_BUDGET,
) -> MarkedSheet:
    """Find the rows of a sheet that are of one person. No template is kept.

    `out`, a .csv or .xlsx file, gets every row with the fields of `MarkedRow` as its last columns.
    `fpir` and `miss_budget` are as for `Gallery.duplicates`.

        sheet = biofuse.Sheet("survey.csv", "member_id", {"face": "photo"})
        print(biofuse.mark_duplicates(sheet, "marked.xlsx").groups)
    """
    check_dpi(dpi)
    Options(fpir=fpir, miss_budget=miss_budget)
    table = [sheet.table.titles, *(row.line.cells for row in sheet.rows)]
    if table[0][-len(COLUMNS) :] == COLUMNS:
        table = [cells[: -len(COLUMNS)] for cells in table]
    if out is not None:
        _check_out(Path(out), sheet, table)
    marker = _Marker(sheet.rows)
    with (
        private_folder() as scratch,
        closing(GalleryState(scratch / "g.db", create=True, key=None)) as state,
    ):
        warnings = marker.search(state, Assignment(matchers), dpi, fpir, miss_budget)
    marked = MarkedSheet(tuple(marker.marked()), tuple(dict.fromkeys(warnings)))
    if out is not None:
        added: list[Sequence[str | float]] = [COLUMNS, *map(_cells, marked.rows)]
        rows = [[*own, *new] for own, new in zip(table, added, strict=True)]
        Path(out).touch(0o600)
        Path(out).write_bytes(workbooks.as_file(Path(out), rows))
    return marked


def _check_out(out: Path, sheet: Sheet, table: list[list[str]]) -> None:
    """Before the work begins. It may replace only an earlier result."""
    workbooks.check_writable(out, table)
    if taken := set(table[0]) & set(COLUMNS):
        raise InputError(f"the sheet has a column {min(taken)} already; give it another title")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    if out.exists() and out.stat().st_size:
        is_result = False
        with suppress(InputError):
            is_result = Sheet(out).tables[0].titles[-len(COLUMNS) :] == COLUMNS
        if out.samefile(sheet.path) or not is_result:
            raise InputError(f"{out} exists, and is no earlier result; name a new file")


def _cells(row: MarkedRow) -> list[str | float]:
    chance = "" if row.stranger_chance is None else float(f"{row.stranger_chance:.2g}")
    checked = "yes" if row.checked else "no"
    return [row.duplicate_group or "", row.duplicate_of or "", chance, checked, row.problem or ""]


@dataclass(eq=False)
class _Person:
    """What is known of one row."""

    row: SheetRow
    problems: list[str] = field(default_factory=list)
    is_searched: bool = False
    #: The rows that it matches, each with the stranger chance.
    matches: dict[_Person, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.row.id or f"row {self.row.line.number}"

    def link(self, other: _Person, chance: float) -> None:
        self.matches[other] = other.matches[self] = min(chance, self.matches.get(other, 1))


class _Marker:
    """Each row is enrolled in a passing gallery, under its number, since ids may repeat."""

    def __init__(self, rows: Sequence[SheetRow]) -> None:
        self._people = {f"row {row.line.number}": _Person(row) for row in rows}
        self._by_record: dict[int, _Person] = {}
        #: By a sample's name: the later rows that have the very same file, and its name there.
        self._copies: dict[str, list[tuple[_Person, str]]] = {}

    def search(
        self,
        state: GalleryState,
        assignment: Assignment,
        dpi: float | None,
        fpir: float | None,
        miss_budget: float,
    ) -> list[str]:
        """Returns warnings."""
        if not (samples := list(self._distinct_samples())):
            return []
        plan = Plan.of(samples, assignment, state.runners, dpi)
        with state.store.sole_writer():
            report = Enroller(state, plan, dpi).run()
            warnings = [*assignment.warnings, *report.warnings]
            warnings += [
                w for w in bring_up_to_date(state.store, state.runners) if "duplicates`" not in w
            ]
        self._note(report)
        self._link(report, DEFAULT_FPIR if fpir is None else fpir / len(self._people))
        if report.records:
            names = state.snapshot().names(report.records) or {}
            self._by_record = {id_: self._people[name] for id_, name in names.items()}
            take = partial(self._take, state.snapshot())
            warnings += DuplicateSearch(state, fpir, miss_budget, take).run().warnings
        return warnings

    def marked(self) -> Iterable[MarkedRow]:
        groups: dict[_Person, int] = {}
        for first in self._people.values():
            waiting, number = [first] if first.matches else [], max(groups.values(), default=0) + 1
            while waiting:
                if (one := waiting.pop()) not in groups:
                    groups[one] = number
                    waiting += one.matches
        for one in self._people.values():
            best = min(one.matches, key=one.matches.__getitem__, default=None)
            problems = [f"{title} is empty" for title in one.row.empty] + one.problems
            yield MarkedRow(
                id=one.row.id,
                duplicate_group=groups.get(one),
                duplicate_of=best.name if best else None,
                stranger_chance=one.matches[best] if best else None,
                checked=one.is_searched or bool(best),
                problem="; ".join(dict.fromkeys(problems)) or None,
            )

    def _distinct_samples(self) -> Iterable[LabelledSample]:
        """A gallery refuses one file for two people, so only the first row enrolls it."""
        first: dict[bytes, tuple[_Person, str]] = {}
        for number, person in self._people.items():
            for trait, part in person.row.samples:
                try:
                    digest = hashlib.sha256(part.read().data).digest()
                except SampleError as error:
                    person.problems.append(f"{_ROW_OF.sub('', part.name, 1)}: {error}")
                    continue
                owner, name = first.setdefault(digest, (person, part.name))
                if owner is person:
                    yield LabelledSample(Label(number, trait), part)
                else:
                    self._copies.setdefault(name, []).append((person, part.name))

    def _note(self, report: Enrollment) -> None:
        failed = {one.path: one.reason for one in report.failures}
        poor = [note for note in report.notes if note.reason.startswith("quality ")]
        for remark in (*report.failures, *poor):
            self._of(remark.path).problems.append(
                f"{_ROW_OF.sub('', remark.path, 1)}: {remark.reason}"
            )
        for suspect in report.suspects:
            if suspect.cause in ("mismatch", "same_finger"):
                what = (
                    "are not of one person"
                    if suspect.cause == "mismatch"
                    else "show one finger twice"
                )
                self._people[suspect.person].problems.append(f"its samples {what}")
        for name, copies in self._copies.items():
            for person, own in copies:
                if name not in failed:
                    person.link(self._of(name), 0.0)
                problem = (
                    failed.get(name) or f"it is the very same file as in {self._of(name).name}"
                )
                person.problems.append(f"{_ROW_OF.sub('', own, 1)}: {problem}")

    def _link(self, report: Enrollment, limit: float) -> None:
        """A few pairs make a small gallery so cautious that it loses them. Enrollment found them
        before that, but by a threshold that did not know these people, so only sure ones count."""
        limit /= parameters.SURE_SUSPECT_FACTOR
        for one in report.suspects:
            if one.other and one.stranger_chance is not None and one.stranger_chance <= limit:
                self._people[one.person].link(self._people[one.other], one.stranger_chance)

    def _of(self, sample: str) -> _Person:
        found = _ROW_OF.match(sample)
        assert found
        return self._people[found[1]]

    def _take(self, snapshot: Snapshot, record: int, found: Found | None) -> None:
        person = self._by_record[record]
        if not found:
            person.is_searched = not all(
                s.poor for s in enrolled_samples(snapshot, record).values()
            )
            return
        table = found.search.table
        gap = found.error or found.problems.unscored(found.search)
        person.problems += [gap] if gap else []
        person.is_searched = not gap and any(not sample.poor for sample in table.samples)
        for match in found.matches:
            person.link(other := self._by_record[match.person], match.stranger_chance)
            said = says(table, match.person)
            if against := [table.samples[s].trait or "" for s in said if said[s] == "against"]:
                for one, two in ((person, other), (other, person)):
                    one.problems.append(
                        f"its samples disagree: {', '.join(against)} is not as in {two.name}"
                    )
