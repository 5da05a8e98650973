"""A SourceAFIS template: its bytes, and the Java object once a score needs it."""

from __future__ import annotations

from typing import Any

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
