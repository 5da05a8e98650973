"""A SourceAFIS template: its bytes, and the Java object once a score needs it."""

from __future__ import annotations

from typing import Any

from biofuse_sourceafis.java import sourceafis


class Template:
    """Building the Java object costs five scores, so it is left to the thread that scores."""

    __slots__ = ("_java", "data")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._java: Any = None

    @property
    def java(self) -> Any:
        if self._java is None:
            self._java = sourceafis("FingerprintTemplate")(self.data)
        return self._java
