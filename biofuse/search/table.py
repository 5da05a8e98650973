"""The table that a search fills: for each candidate, what each sample says of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from biofuse.models.evidence import Evidence, fuse
from biofuse.models.tails import chance_in
from biofuse.search import parameters

#: A sample's place in the table, and an enrolled trait that it may be of.
Cell = tuple[int, str]
Samples = frozenset[int]
#: A guess at the enrolled traits of some samples of one kind. A trait's samples are alternatives.
Guess = Mapping[str, Samples]


@dataclass(frozen=True, kw_only=True)
class Witness:
    """One sample."""

    kind: str
    trait: str | None = None
    #: Whether a person has only one of that trait; None if nobody has declared it.
    single: bool | None = False
    poor: bool = False
    #: The false-match rate up to which it supports a person.
    support_fmr: float = parameters.SUPPORT_FMR


@dataclass(frozen=True)
class Assessment:
    person: int
    #: The −log of the number of people whom a stranger would match this well.
    strength: float = -math.inf
    #: The chance that a stranger would do this well against anyone.
    stranger_chance: float = 1.0
    #: The log-likelihood ratio, and the cells that it rests on.
    evidence: float = 0.0
    cells: tuple[Cell, ...] = ()


@dataclass(frozen=True)
class Nomination:
    leader: Assessment
    accepted: bool
    #: Eq. 19 for those who had a row, and the log of the rest of Eq. 18's denominator.
    evidence: Mapping[int, float]
    log_rest: float


@dataclass(kw_only=True)
class Table:
    """It is data: a search fills it, and the decision reads it."""

    samples: Sequence[Witness]
    #: By kind.
    guesses: Mapping[str, Sequence[Guess]]
    #: How many people have enrolled each trait, and any.
    holders: Mapping[str, int]
    people: int
    claimed: int | None = None
    rows: dict[int, Mapping[Cell, Evidence]] = field(default_factory=dict)
    #: Under one of the paper's rules, which names the leader itself.
    nomination: Nomination | None = None
    #: Each with the row that it was made from. A row is replaced, and never changed.
    _assessed: dict[object, tuple[object, Assessment]] = field(default_factory=dict, repr=False)

    @cached_property
    def presented(self) -> Samples:
        return frozenset(range(len(self.samples)))

    def assess(
        self, person: int, samples: Samples, *, as_claimed: bool = True, if_sound: bool = False
    ) -> Assessment:
        """By these samples. The poor among them are a second try, so they cost the rest nothing."""
        claimed = as_claimed and person == self.claimed
        key, row = (person, samples, claimed, if_sound), self.rows.get(person)
        if key not in self._assessed or self._assessed[key][0] is not row:
            good = frozenset(s for s in samples if not self.samples[s].poor)
            tries = [(good, 1), (samples, 2)] if good and good != samples else [(samples, 1)]
            assessed = (self._fused(person, own, count, claimed, if_sound) for own, count in tries)
            self._assessed[key] = row, max(assessed, key=lambda one: one.strength)
        return self._assessed[key][1]

    def ranked(self, samples: Samples) -> list[Assessment]:
        """Everyone whom these samples have been scored against, as one among all; best first."""
        assessed = (self.assess(p, samples, as_claimed=False) for p in self.rows)
        return sorted(
            (a for a in assessed if a.cells), key=lambda a: (-a.strength, -a.evidence, a.person)
        )

    def _fused(
        self, person: int, samples: Samples, tries: float, claimed: bool, if_sound: bool
    ) -> Assessment:
        """Each kind's best guess counts. The guesses share the person's part of the FPIR."""
        row, traits, chosen = self.rows.get(person, {}), set(), dict[Cell, float]()

        def value(cell: Cell) -> float:
            return (if_sound and row[cell].if_sound) or row[cell].neg_log_fmr

        for guesses in self.guesses.values():
            options = []
            for guess in guesses:
                values = {}
                for trait, own in guess.items():
                    traits |= {trait} if own & samples else set()
                    if cells := [(s, trait) for s in own & samples if (s, trait) in row]:
                        best = max(cells, key=lambda cell: (value(cell), row[cell].stage))
                        values[best] = max(value(best) - math.log(len(cells)), 0.0)
                options += [values] * bool(values)
            if options:
                likeliest = max(
                    options, key=lambda o: (fuse([*o.values()]), max(row[c].stage for c in o))
                )
                tries *= sum(map(len, options)) / len(likeliest)
                chosen |= likeliest
        if not (
            scored := tuple(cell for cell in chosen if row[cell].neg_log_fmr or row[cell].ratio)
        ):
            return Assessment(person)
        neg_log_fmr = fuse([*chosen.values()]) - math.log(tries)
        people = 1 if claimed else max(min(self.people, sum(self.holders[t] for t in traits)), 1)
        least = parameters.LOW_SCORE_LIMIT if len(scored) > 1 else -math.inf
        return Assessment(
            person,
            neg_log_fmr - math.log(people),
            chance_in(neg_log_fmr, people),
            sum(max(row[cell].ratio, least) for cell in scored),
            scored,
        )


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What a search is for. This one wants every match, so only the miss budget ends it."""

    fpir: float
    miss_budget: float
    #: The best of the first and the last round who are scored in any case, as runners-up.
    candidates: int = 0
    #: If those must be the true best, this many of the likeliest people are scored.
    depth: int = 0
    #: People whom refiners are asked about, if that is fewer than they allow.
    most_refined: float = math.inf

    @property
    def scored_at_least(self) -> int:
        return max(self.candidates, self.depth)

    def is_met(self, table: Table, samples: Samples) -> bool:
        return False

    def miss_budget_given(self, leader_odds: float) -> float:
        """Once someone has these odds of being the claimant."""
        return self.miss_budget


class FirstMatch(Wanted):
    def is_met(self, table: Table, samples: Samples) -> bool:
        """A loose FPIR does not end the search sooner, or an impostor might be met first."""
        chance = min(self.fpir, parameters.DEFAULT_FPIR)
        assessed = (table.assess(person, samples, as_claimed=False) for person in table.rows)
        return any(one.stranger_chance <= chance for one in assessed)

    def miss_budget_given(self, leader_odds: float) -> float:
        """A likely leader makes every other mate less likely, but nobody likely is left out."""
        return min(self.miss_budget * max(1, leader_odds), max(self.miss_budget, 0.5))
