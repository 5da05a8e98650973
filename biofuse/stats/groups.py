"""Error rates by group of people, at one threshold, and whether they differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from biofuse.errors import InputError
from biofuse.stats import parameters
from biofuse.stats.comparisons import difference, f_test
from biofuse.stats.decisions import Decisions
from biofuse.stats.rates import Rate, Seed, rate
from biofuse.stats.scores import Scores


@dataclass(frozen=True, kw_only=True)
class Groups:
    #: By group and kind of error. None where the group has no such decision.
    rates: dict[str, dict[str, Rate | None]]
    people: dict[str, int]
    #: Those with too few people to judge. They are left out of the tests.
    too_small: list[str]
    #: By kind of error, of all groups' rates being equal. None unless two groups can be judged.
    p_values: dict[str, float | None]

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        groups = {
            name: {kind: own and asdict(own) for kind, own in rates.items()}
            | {"people": self.people[name], "too_small": name in self.too_small}
            for name, rates in self.rates.items()
        }
        tests = {kind: {"p_value": p_value} for kind, p_value in self.p_values.items()}
        return {"groups": groups, "group_tests": tests}


def by_group(
    scores: Scores,
    groups: Mapping[Any, str],
    threshold: float,
    *,
    level: float = 0.95,
    rng: Seed = 0,
) -> Groups:
    """`groups` has each person's. A group's FMR is of pairs within it, who are the most alike."""
    if (whose := scores.whose) is None:
        raise InputError("rates by group need scores with person ids")
    of_person = np.array([groups.get(name) for name in whose.names.tolist()], object)
    decisions: dict[str, dict[str, Decisions | None]] = {}
    for name in named_groups(groups):
        own = of_person == name
        mates, pairs = own[whose.genuine], own[whose.probes] & own[whose.templates]
        decisions[name] = {"fmr": None, "fnmr": None}
        if pairs.any():
            decisions[name]["fmr"] = Decisions.by_pair(
                scores.impostor[pairs] >= threshold, whose.probes[pairs], whose.templates[pairs]
            )
        if mates.any():
            misses = scores.genuine[mates] < threshold
            decisions[name]["fnmr"] = Decisions.by_person(misses, whose.genuine[mates])
    return compare_groups(decisions, level=level, rng=rng)


def named_groups(groups: Mapping[Any, str]) -> list[str]:
    if len(names := sorted(set(groups.values()))) > parameters.MOST_GROUPS:
        raise InputError(
            f"there are {len(names):,} groups, over the limit of {parameters.MOST_GROUPS}; "
            "put values such as ages into ranges"
        )
    return names


def compare_groups(
    decisions: Mapping[str, Mapping[str, Decisions | None]], *, level: float = 0.95, rng: Seed = 0
) -> Groups:
    """By group and kind of error. Groups share no people, so they are independent."""
    people = {
        name: max(len(one.names) if one else 0 for one in own.values())
        for name, own in decisions.items()
    }
    p_values: dict[str, float | None] = {}
    for kind in next(iter(decisions.values())):
        present = filter(None, (own[kind] for own in decisions.values()))
        judged = [one for one in present if len(one.names) >= parameters.FEWEST_IN_GROUP]
        found = [f_test(judged, paired=False, rng=rng).p_value] if len(judged) > 1 else []
        if len(judged) == 2:
            # Alone, either test rejects too often for some small groups.
            found.append(difference(judged[0], judged[1], paired=False).p_value)
        p_values[kind] = max(found, default=None)
    return Groups(
        rates={
            name: {kind: rate(one, level=level) if one else None for kind, one in own.items()}
            for name, own in decisions.items()
        },
        people=people,
        too_small=[name for name, count in people.items() if count < parameters.FEWEST_IN_GROUP],
        p_values=p_values,
    )
