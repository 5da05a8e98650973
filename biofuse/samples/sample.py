"""One file of one trait, as a matcher receives it."""

from __future__ import annotations

import os
import time
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from biofuse.arrays import Pixels
from biofuse.errors import InputError, SampleError
from biofuse.samples import pixels

MOST_BYTES = 256 * 2**20
DPI_RANGE = (100, 5000)


class Sample:
    """The bytes of a file. `grey` and `rgb` decode them, and raise `SampleError` if they cannot.

    `name` is for messages only. `dpi`, if given, overrides whatever the file says.
    """

    def __init__(self, data: bytes, name: str = "sample", *, dpi: float | None = None) -> None:
        check_dpi(dpi)
        self.data, self.name, self.given_dpi = data, name, dpi
        self.notes: list[str] = []
        self.decode_seconds = 0.0

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, dpi: float | None = None) -> Sample:
        try:
            if Path(path).stat().st_size > MOST_BYTES:
                raise SampleError(f"over the limit of {MOST_BYTES // 2**20} MB a file")
            with Path(path).open("rb") as file:
                return cls(file.read(MOST_BYTES), os.fspath(path), dpi=dpi)
        except OSError as error:
            raise SampleError(f"cannot be read: {error.strerror}") from None

    def grey(self) -> Pixels:
        """Height × width, 8 bits, upright."""
        return np.asarray(self._image.convert("L"))

    def rgb(self) -> Pixels:
        """Height × width × 3, 8 bits, upright."""
        return np.asarray(self._image.convert("RGB"))

    @property
    def dpi(self) -> float:
        """The resolution that the user gave, else the image's tag if it is credible, else 500."""
        return self.given_dpi or pixels.tagged_dpi(self._image) or 500

    def note(self, text: str) -> None:
        """Tell the user something about this sample, without failing it."""
        self.notes.append(text)

    @cached_property
    def _image(self) -> Image.Image:
        started = time.perf_counter()
        image = pixels.decode(self.data)
        self.decode_seconds = time.perf_counter() - started
        return image

    def __repr__(self) -> str:
        return f"Sample({self.name!r}, {len(self.data)} bytes)"


Source = Path | Sample


def load(source: Source, dpi: float | None) -> Sample:
    if isinstance(source, Path):
        return Sample.read(source, dpi=dpi)
    return Sample(source.data, source.name, dpi=source.given_dpi or dpi)


def name_of(source: Source) -> str:
    return source.name if isinstance(source, Sample) else str(source)


def check_dpi(dpi: float | None) -> None:
    if dpi is not None and not DPI_RANGE[0] <= dpi <= DPI_RANGE[1]:
        raise InputError(f"--dpi must be from {DPI_RANGE[0]} to {DPI_RANGE[1]}, not {dpi:g}")
