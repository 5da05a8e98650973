"""Collecting a file's samples, with an account of what was left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from biofuse import Sample, SampleError
from biofuse_containers import parameters, positions


def unreadable(message: str) -> SampleError:
    return SampleError(message, cause="unreadable")


class Parts:
    """A record that cannot be read costs only itself."""

    def __init__(self, whole: Sample) -> None:
        self.whole = whole
        self.found: list[Sample] = []
        #: Records that biofuse has no use for, by what they hold.
        self.unused: Counter[str] = Counter()
        self._faults: list[tuple[str, SampleError]] = []

    @contextmanager
    def reading(self, label: str) -> Iterator[None]:
        try:
            yield
        except SampleError as error:
            self._faults.append((label, error))
        if len(self.found) + len(self._faults) > parameters.MOST_SAMPLES:
            raise unreadable(f"over the limit of {parameters.MOST_SAMPLES} samples a file")

    def result(self) -> list[Sample]:
        """Notes what was left out. If that is everything, raises the reason."""
        unused = ", ".join(f"{count} × {kind}" for kind, count in self.unused.items())
        if not self.found and not self._faults:
            raise SampleError(
                "it holds no finger or face" + (unused and f", only {unused}"), cause="wrong_kind"
            )
        if not self.found:
            (label, error), *others = self._faults
            more = f"; {len(others)} more cannot be read either" if others else ""
            raise SampleError(f"{label}: {error}{more}", cause=error.cause)
        for label, error in self._faults:
            self.whole.note(f"{label} is left out: {error}")
        if count := self.unused.total():
            self.whole.note(
                f"{count} {'record is' if count == 1 else 'records are'} not used: {unused}"
            )
        named, stated = self.whole.trait, self.found[0].trait
        if len(self.found) == 1 and named != stated and named in positions.FINGERS.values():
            self.whole.note(f"it was named {named}, but is used as {stated}, as its record says")
        return self.found
