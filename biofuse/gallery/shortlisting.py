"""Whom a search of a large gallery lists: the best-screened, and more if they are not enough.

The engine then keeps state for a few thousand people, whatever the gallery's size.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from biofuse.arrays import Ints
from biofuse.engine.adaptive import information
from biofuse.engine.clock import Stopwatch
from biofuse.gallery import parameters
from biofuse.index.modality import ModalityIndex
from biofuse.index.probing import Probing
from biofuse.index.search_set import SearchSet
from biofuse.index.snapshot import Snapshot


@dataclass(frozen=True)
class Shortlist:
    people: SearchSet
    #: Whether some modalities have not been screened yet, so that only a clear match stands.
    tentative: bool = False


def worth_shortlisting(indexes: Sequence[ModalityIndex]) -> bool:
    """Whether all have a screen, and enough templates that listing the best saves time."""
    largest = max(index.members.count for index in indexes)
    return all(index.screen_model for index in indexes) and _is_small_part(
        parameters.LISTED, largest
    )


def shortlists(
    snapshot: Snapshot, probings: Sequence[Probing], excluded: tuple[int, ...], clock: Stopwatch
) -> Iterator[Shortlist]:
    """Ever larger sets, of which the last is everyone."""
    ordered = sorted(
        dict.fromkeys(probings),
        key=lambda p: -information(p.index.modality.error_rate) / p.index.cost,
    )
    keep, largest = parameters.LISTED, max(probing.index.members.count for probing in ordered)

    def listed(people: list[Ints]) -> SearchSet:
        return SearchSet(
            np.unique(np.concatenate([*people, np.array(excluded, int)])), closed=False
        )

    for probing in ordered[:-1]:
        if all(one.screened for one in ordered):
            break
        clock(probing.screen, keep)
        if len(likely := _likely_mate(probing, excluded)):
            yield Shortlist(listed([likely]), tentative=True)
    while _is_small_part(keep, largest):
        best = [clock(probing.screen, keep).best for probing in ordered]
        if any(one.scores.fault for one in best):
            break
        yield Shortlist(listed([one.people for one in best]))
        keep *= parameters.LISTED_GROWTH
    yield Shortlist(snapshot.everyone())


def _is_small_part(keep: int, templates: int) -> bool:
    return parameters.UNLISTED_AT_LEAST * keep < templates


def _likely_mate(probing: Probing, excluded: tuple[int, ...]) -> Ints:
    """The best-screened few, if the first of them is likelier than not to be the claimant."""
    model, screened = probing.index.screen_model, probing.screened
    assert model and screened
    best = screened.best
    ratios = np.nan_to_num(model.ratio(best.scores.values), nan=-np.inf)
    ratios[np.isin(best.people, excluded)] = -np.inf
    if ratios.max() <= math.log(probing.index.members.holders):
        return best.people[:0]
    return best.people[np.lexsort((best.ids, -ratios))[: parameters.LISTED_TENTATIVELY]]
