"""SourceAFIS's own scan, as its author advises, with nothing of biofuse in the loop."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence

import numpy as np

from biofuse import Sample, workers
from biofuse.arrays import Floats
from biofuse_fingerprint.java.jvm import java_class, sourceafis
from biofuse_fingerprint.templates import split_native


class Scan:
    """All templates loaded, one `FingerprintMatcher` a probe, and a parallel Java stream."""

    def __init__(self, templates: Sequence[bytes]) -> None:
        self._template = sourceafis("FingerprintTemplate")
        self._gallery = self._template[len(templates)]
        workers.share_out(
            lambda at: self._gallery.__setitem__(
                at, self._template(split_native(templates[at])[0])
            ),
            len(templates),
        )
        method = sourceafis("FingerprintMatcher").class_.getMethod("match", self._template)
        self._match = java_class("java.lang.invoke.MethodHandles").publicLookup().unreflect(method)

    def scores(self, probe: bytes) -> Floats:
        matcher = sourceafis("FingerprintMatcher")(self._template(probe))
        match = java_class("java.lang.invoke.MethodHandleProxies").asInterfaceInstance(
            java_class("java.util.function.ToDoubleFunction"), self._match.bindTo(matcher)
        )
        stream = java_class("java.util.Arrays").stream(self._gallery).parallel()
        return np.array(stream.mapToDouble(match).toArray())


def extraction_seconds(images: Iterable[str]) -> float:
    """From the files, each on a core of its own."""

    def extract(path: str) -> None:
        grey = Sample.read(path).grey()
        sourceafis("FingerprintTemplate")(
            sourceafis("FingerprintImage")(*grey.shape[::-1], grey.tobytes())
        )

    started = time.perf_counter()
    list(workers.POOL.map(extract, images))
    return time.perf_counter() - started
