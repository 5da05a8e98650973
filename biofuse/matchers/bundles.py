"""One sample's templates as a file, for matchers that have no standard format.

The file is `BFT1` and then a CBOR array, with [matcher, version, template, quality] for each.
Only `enroll` reads one, and only from a path. A matcher has not checked such a template as it
checks a sample, so one from a claimant could be made to match anyone.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import cbor2

from biofuse.contract.matcher import Quality
from biofuse.errors import UnreadableSample
from biofuse.matchers.extraction import Extraction, storable
from biofuse.matchers.faults import usable
from biofuse.matchers.runner import Runner

SUFFIX, _MARK = ".bft", b"BFT1"


class Bundled(NamedTuple):
    #: With its settings, as `--matcher` takes it.
    matcher: str
    version: str
    template: bytes
    quality: int | None


def write(templates: Iterable[Bundled]) -> bytes:
    return _MARK + cbor2.dumps([list(one) for one in templates])


def is_bundle(data: bytes) -> bool:
    return data.startswith(_MARK)


def matchers(data: bytes) -> list[str]:
    return [one.matcher for one in _read(data)]


def extractions(data: bytes, runners: list[Runner]) -> dict[Runner, Extraction]:
    """A refiner that the file lacks is left out. A matcher that it lacks has failed."""
    bundled, found = _read(data), {}
    for runner in runners:
        own = [one for one in bundled if one[:2] == (str(runner.spec), runner.version)]
        if own and usable(runner.load(own[0].template)):
            quality = None if own[0].quality is None else Quality(own[0].quality)
            found[runner] = Extraction(own[0].template, quality=quality)
        elif own:
            raise UnreadableSample(f"its template of {runner.spec} is damaged")
        elif not runner.matcher.refines:
            held = ", ".join(f"{one.matcher} {one.version}" for one in bundled)
            failure = f"it holds templates of {held}, and none of {runner.spec} {runner.version}"
            found[runner] = Extraction(None, f"{failure}; name its matcher with --matcher")
    return found


def _read(data: bytes) -> list[Bundled]:
    try:
        bundled = [Bundled(*one) for one in cbor2.loads(data[len(_MARK) :])]
        if all(storable(one.template) and one.quality in (None, *range(101)) for one in bundled):
            return bundled
    except (cbor2.CBORError, TypeError, ValueError, OverflowError):
        pass
    raise UnreadableSample("the file of templates is truncated or damaged")
