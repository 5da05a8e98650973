"""Finding templates that score like mates against many other people.

Faulty samples often give templates that are all alike, and some match nearly anyone. Their scores
would raise everyone's threshold, and yet let in a stranger whose sample has the same fault.

A calibrated log-likelihood ratio passes r for at most one impostor in e^r. So each test asks for
the r at which a gallery of this size holds such a set of templates only by rare chance.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from biofuse.arrays import Bools, Floats, Ints
from biofuse.models import parameters
from biofuse.models.ratios import Line


@dataclass(frozen=True)
class DegenerateGroup:
    """Templates that score high against one another or, if there is one, against many others."""

    samples: tuple[int, ...]
    #: Of those high scores.
    mean: float
    spread: float

    def neg_log_fmr(self, score: float) -> float:
        """Among the impostors that are like the group, whose scores are taken to be normal."""
        z = (score - self.mean) / max(self.spread, 1e-12) / math.sqrt(2)
        return -math.log(math.erfc(z) / 2) if z < 20 else z * z


@dataclass(frozen=True)
class Neighbours:
    """One template's scores against some others, by their rows in the gallery."""

    row: int
    others: Ints
    scores: Floats
    #: The templates that those were chosen from.
    compared: int


@dataclass(frozen=True, kw_only=True)
class GroupFinder:
    """For one modality's enrolled templates."""

    #: By row.
    people: Ints
    samples: Ints
    ratio: Line
    #: One row's scores against others; NaN where they are of one person.
    score: Callable[[int, Ints], Floats]
    #: Scores of random pairs, with the two rows of each.
    impostors: Floats
    pairs: Ints
    #: The rows that can be afforded, when looking for the rest of a group.
    reachable: Ints

    def find(self, known: Callable[[], Iterable[Neighbours]], tries: int) -> list[DegenerateGroup]:
        """It follows up the `tries` most suspicious templates, and more if they were degenerate."""
        results: list[tuple[Ints, Floats]] = []
        cliques: list[int] = []
        for rows, scores in self._candidates(known, tries):
            results.append((rows, scores))
            cliques += [len(rows)] * (len(rows) > 1)
            if len(cliques) > parameters.MOST_CLIQUES:
                # So many are the way of this population, and its tail must allow for them.
                least = parameters.OUTSTANDING_SIZE * np.median(cliques)
                results = [(r, s) for r, s in results if len(r if len(r) > 1 else s) >= least]
                break
        return [self._group(*result) for result in results]

    def _candidates(
        self, known: Callable[[], Iterable[Neighbours]], tries: int
    ) -> Iterator[tuple[Ints, Floats]]:
        """The rows of each group, and its high scores."""
        found = np.zeros(len(self.people), dtype=bool)
        for _ in range(parameters.DEGENERATE_ROUNDS):
            high = (self._high(one, found) for one in known() if not found[one.row])
            suspects = heapq.nlargest(tries, filter(self._suspicion, high), key=self._suspicion)
            before = found.sum()
            for suspect in suspects:
                own = self._high(suspect, found)
                if found[own.row] or not self._suspicion(own):
                    continue
                if result := self._hub(own, suspects) or self._clique(own, found):
                    found[result[0]] = True
                    yield result
            if found.sum() == before or len(suspects) < tries:
                return

    def _high(self, one: Neighbours, found: Bools) -> Neighbours:
        """Each other person's best template, if it scores like a mate; the highest first."""
        kept = np.flatnonzero(self.ratio(one.scores) > 0)
        kept = kept[~found[one.others[kept]]]
        kept = kept[np.argsort(-one.scores[kept], kind="stable")]
        kept = kept[np.sort(np.unique(self.people[one.others[kept]], return_index=True)[1])]
        return Neighbours(one.row, one.others[kept], one.scores[kept], one.compared)

    def _suspicion(self, one: Neighbours) -> float:
        """Nats by which its neighbours pass what either test asks of so many; else 0."""
        if len(one.others) < parameters.FEWEST_NEIGHBOURS:
            return 0.0
        counts = np.arange(1, len(one.others) + 1)
        needed = np.minimum(self._needed_of_hub(one), self._needed_of_clique(counts + 1))
        excess = (self.ratio(one.scores) - needed)[parameters.FEWEST_NEIGHBOURS - 1 :]
        return max(float(excess.max()), 0.0)

    def _needed_of_hub(self, one: Neighbours) -> Floats:
        """Of its weakest neighbour, for each number of neighbours."""
        counts = np.arange(1, len(one.others) + 1)
        log_choices = np.cumsum(np.log(np.maximum(one.compared - counts + 1, 1) / counts))
        needed = (math.log(len(self.people)) + log_choices) / counts
        return np.maximum(needed, parameters.LEAST_HUB_EVIDENCE) + parameters.DEGENERATE_MARGIN

    def _needed_of_clique(self, size: Ints | int) -> Floats:
        """Of its typical pair. People do form look-alike groups, so size counts only so far."""
        counted = np.minimum(size, parameters.CLIQUE_COUNTED)
        return 2 * math.log(len(self.people)) / (counted - 1) + parameters.DEGENERATE_MARGIN

    def _hub(self, one: Neighbours, suspects: list[Neighbours]) -> tuple[Ints, Floats] | None:
        """It scores high against people who do not score high against one another."""
        share = len(one.others) / one.compared
        alike = [s.row for s in suspects if 2 * len(s.others) / s.compared >= share]
        passing = self._evidence(one.scores, np.array(alike)) >= self._needed_of_hub(one)
        count = int(np.flatnonzero(np.r_[True, passing])[-1])
        if count < parameters.FEWEST_NEIGHBOURS:
            return None
        some = one.others[:count][:: -(-count // parameters.GROUP_SAMPLE)]
        if not _typical(self.ratio(self._among(some))) < 0:
            return None
        return np.array([one.row]), one.scores[:count]

    def _clique(self, one: Neighbours, found: Bools) -> tuple[Ints, Floats] | None:
        """Its neighbours join in turn, the most alike first. The largest set that passes counts."""
        rest = one.others[: parameters.CLIQUE_CANDIDATES]
        totals, rows, best = one.scores[: len(rest)], [one.row], None
        while len(rest) and self.ratio(totals.max() / len(rows)) > 0:
            rows.append(int(rest[at := totals.argmax()]))
            rest, totals = np.delete(rest, at), np.delete(totals, at)
            totals = np.nan_to_num(totals + self.score(rows[-1], rest), nan=-np.inf)
            if len(rows) > parameters.FEWEST_NEIGHBOURS and self._is_clique(rows, one.others):
                best = np.array(rows)
        return None if best is None else self._widened(best, found)

    def _is_clique(self, rows: list[int], neighbours: Ints) -> bool:
        scores = np.sort(self._among(np.array(rows)))
        typical = self._evidence(np.array(_typical(scores)), np.r_[rows, neighbours])
        # One person under two or three names, with a look-alike or two, has a wide gap.
        weak, strong = self.ratio(scores[[len(scores) // 7, -1 - len(scores) // 7]])
        even = weak > parameters.WEAK_PAIR_SHARE * strong - parameters.WEAK_PAIR_ALLOWANCE
        return bool(even and typical >= self._needed_of_clique(len(rows)))

    def _widened(self, rows: Ints, found: Bools) -> tuple[Ints, Floats]:
        """With every template that scores against the group about as its own do."""
        others = self.reachable[~found[self.reachable] & ~np.isin(self.reachable, rows)]
        among = self._among(rows)
        against = np.array(
            [self.score(r, others) for r in rows[: parameters.GROUP_SAMPLE].tolist()]
        )
        typical = self.ratio(np.median(np.nan_to_num(against, nan=among.mean()), axis=0))
        own, usual = self.ratio(among), min(self.ratio(float(np.median(self.impostors))), 0.0)
        least = max(own.mean() - 3 * own.std(), (own.mean() + usual) / 2, self._by_chance(typical))
        joined = (typical > least) & (np.isfinite(against).sum(axis=0) > len(against) / 2)
        scores = np.r_[among, against[:, joined].ravel()]
        return np.r_[rows, others[joined]], scores[np.isfinite(scores)]

    def _by_chance(self, ratios: Floats) -> float:
        """What the highest of these would rarely pass, going by those that are unlike mates."""
        unlike = ratios[ratios < 0]
        if len(unlike) < parameters.FEWEST_USUAL:
            return 0.0
        low, middle = np.quantile(unlike, [0.16, 0.5])
        return middle - (middle - low) * NormalDist().inv_cdf(
            parameters.JOINING_CHANCE / len(ratios)
        )

    def _group(self, rows: Ints, scores: Floats) -> DegenerateGroup:
        """Few scores give an uncertain spread, so it is raised, and is at least the impostors'."""
        usual = self._apart_from(rows)
        spread = max(float(scores.std(ddof=1)), float(usual.std()) if len(usual) else 0.0)
        return DegenerateGroup(
            tuple(sorted(self.samples[rows].tolist())),
            float(scores.mean()),
            spread * (1 + len(scores) ** -0.5),
        )

    def _among(self, rows: Ints) -> Floats:
        scores = np.concatenate([self.score(int(r), rows[at + 1 :]) for at, r in enumerate(rows)])
        return scores[np.isfinite(scores)]

    def _apart_from(self, rows: Ints) -> Floats:
        return self.impostors[~np.isin(self.pairs, rows).any(axis=1)]

    def _evidence(self, scores: Floats, suspects: Ints) -> Floats:
        """The ratio, but no more than the scores' rarity among other people's bears out.

        With nobody else to go by, a gallery that is large enough fits its threshold to them all.
        """
        usual = self._apart_from(suspects)
        if len(usual) < parameters.FEWEST_USUAL:
            small = math.comb(len(self.people), 2) < parameters.FEWEST_IMPOSTORS
            return self.ratio(scores) if small else np.zeros_like(scores)
        start, further = np.quantile(usual, [0.8, 0.95])
        rarity = math.log(5) + math.log(4) * (scores - start) / max(further - start, 1e-12)
        # Where more than a few duplicates reach a score, their share says how rare it is.
        reaching = len(usual) - np.searchsorted(np.sort(usual), scores) - parameters.FEW_DUPLICATES
        seen = np.where(reaching > 0, np.log(len(usual) / np.maximum(reaching, 1)), np.inf)
        rarity = np.minimum(rarity, seen)
        return np.minimum(self.ratio(scores), rarity - parameters.RARITY_MARGIN)


def _typical(scores: Floats) -> float:
    """The lower median."""
    return float(np.sort(scores)[(len(scores) - 1) // 2]) if len(scores) else math.nan
