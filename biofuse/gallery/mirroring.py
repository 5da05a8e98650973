"""Noticing a member whose scanner mirrors its images."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from biofuse.engine.adaptive import AdaptiveSearch
from biofuse.gallery import parameters
from biofuse.gallery.identify import ProbeSearch, Request, search_current
from biofuse.gallery.probe import Probe, ProbeSample
from biofuse.gallery.results import Identification
from biofuse.index.snapshot import Snapshot
from biofuse.matchers.runner import Extraction

_HINT = "its mirror image would match; if the scanner mirrors its images, flip them and try again"


def with_mirror_hint(
    answer: Identification, probe: Probe, snapshot: Callable[[], Snapshot], request: Request
) -> Identification:
    """The decision stays. The templates are mirrored, so nothing is extracted again."""
    if answer.decision != "no_match" or answer.reason:
        return answer
    mirrored = _mirrored(probe, snapshot(), request)
    if not mirrored.samples:
        return answer
    search = ProbeSearch(mirrored, prepare_ahead=False)
    second = search_current(snapshot, search, _brief(request)).answer
    answer = answer.with_work_of(second)
    if second.decision != "match":
        return answer
    warnings = (*answer.warnings, f"{answer.probe}: {_HINT}")
    return replace(answer, cause="uncertain", reason=_HINT, warnings=warnings)


def _brief(request: Request) -> Request:
    """Every stranger pays for this search, so it may end after the screen, with nobody scored."""
    policy = replace(request.policy, most_refined=0, required=(), scores_runners_up=False)
    if request.claimed is not None:
        return replace(request, policy=policy)
    method = AdaptiveSearch(parameters.MIRRORED_MISS_BUDGET, candidates=0)
    return replace(request, method=method, policy=policy)


def _mirrored(probe: Probe, snapshot: Snapshot, request: Request) -> Probe:
    """Only samples with a quality, since minutiae records do not come straight from a scanner."""
    if request.options.method != "default" or request.options.penetration is not None:
        return Probe(probe.label, [])
    counts = (snapshot.members(modality).count for modality in snapshot.modalities)
    if request.claimed is None and sum(counts) > parameters.MOST_SEARCHED_MIRRORED:
        return Probe(probe.label, [])
    runners = {m.spec: snapshot.index(m).runner for m in snapshot.modalities}
    samples = []
    for sample in probe.samples:
        extractions = {
            spec: Extraction(mirrored, quality=own.quality)
            for spec, own in sample.extractions.items()
            if spec in runners and own.template and own.quality
            if (mirrored := runners[spec].mirror(own.template))
        }
        if extractions:
            samples.append(ProbeSample(sample.trait, sample.name, extractions=extractions))
    return Probe(probe.label, samples)
