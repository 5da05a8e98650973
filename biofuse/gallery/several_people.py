"""Noticing that an attempt's unnamed samples are of different members."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from biofuse.gallery.identify import ProbeSearch, Request, search_current
from biofuse.gallery.probe import Probe
from biofuse.gallery.results import Identification
from biofuse.index.snapshot import Snapshot
from biofuse.samples.names import FINGERPRINT


def with_each_searched(
    answer: Identification, probe: Probe, snapshot: Callable[[], Snapshot], request: Request
) -> Identification:
    """Such samples are alternatives, so the search stopped at the first that matched."""
    unnamed = [sample for sample in probe.samples if sample.trait in (None, FINGERPRINT)]
    if answer.decision != "match" or request.claimed is not None or len(unnamed) < 2:
        return answer
    alone = replace(request, policy=replace(request.policy, required=()))
    for sample in unnamed:
        own = search_current(snapshot, ProbeSearch(Probe(sample.name, [sample])), alone).answer
        answer = answer.with_work_of(own)
        if own.person not in (None, answer.person):
            return replace(
                answer,
                decision="no_match",
                cause="conflict",
                person=None,
                reason=f"{sample.name} points to {own.person}, but another to {answer.person}",
                candidates=(answer.candidates[0], own.candidates[0]),
            )
    return answer
