"""A SourceAFIS template: its bytes, and the Java object once a score needs it."""

from __future__ import annotations

import math
from typing import Any

import cbor2

from biofuse_sourceafis.java import HEAP, sourceafis


class Template:
    """Building the Java object costs five scores, so it is left to the thread that scores."""

    __slots__ = ("_java", "data", "screen_probe")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._java: Any = None
        #: A probe's tables, which serve every trait that it is screened against.
        self.screen_probe: Any = None

    @property
    def java(self) -> Any:
        if self._java is None:
            HEAP.collect_if_due()
            self._java = sourceafis("FingerprintTemplate")(self.data)
        return self._java

    def mirrored(self) -> Template:
        fields = cbor2.loads(self.data)
        fields["positionsX"] = [fields["width"] - 1 - x for x in fields["positionsX"]]
        # Just under a whole turn would be rounded up to one, which SourceAFIS refuses.
        turned = ((math.pi - direction) % math.tau for direction in fields["directions"])
        fields["directions"] = [min(direction, 6.283) for direction in turned]
        return Template(cbor2.dumps(fields))
