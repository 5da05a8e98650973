"""One file of one trait, as a matcher receives it."""

from __future__ import annotations

import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

from biofuse.arrays import Pixels
from biofuse.errors import InputError, UnreadableSample
from biofuse.samples import parameters, pixels


class Sample:
    """The bytes of a file. `grey` and `rgb` decode them, and raise `SampleError` if they cannot.

    `name` is for messages only. `dpi`, if given, overrides whatever the file says.
    """

    def __init__(self, data: bytes, name: str = "sample", *, dpi: float | None = None) -> None:
        check_dpi(dpi)
        self.data, self.name, self.given_dpi = data, name, dpi
        #: The file that `read` took it from. A gallery records it, for `reextract`.
        self.path: Path | None = None
        self.notes: list[str] = []
        self.decode_seconds = 0.0
        self._decoded: Image.Image | None = None

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, dpi: float | None = None) -> Sample:
        file_path, most = (
            path if isinstance(path, Path) else Path(path),
            parameters.MOST_SAMPLE_BYTES,
        )
        try:
            with file_path.open("rb") as file:
                if (size := os.fstat(file.fileno()).st_size) > most:
                    raise UnreadableSample(f"over the limit of {most // 2**20} MB a file")
                # A pipe has no size. For a file, asking for the limit would allocate all of it.
                sample = cls(file.read(size or most), os.fspath(path), dpi=dpi)
        except OSError as error:
            raise UnreadableSample(f"cannot be read: {error.strerror}") from None
        sample.path = file_path.absolute()
        return sample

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

    @property
    def _image(self) -> Image.Image:
        # Before Python 3.12, `cached_property` holds one lock for all samples while it decodes.
        if self._decoded is None:
            started = time.perf_counter()
            self._decoded = pixels.decode(self.data)
            self.decode_seconds = time.perf_counter() - started
        return self._decoded

    def __repr__(self) -> str:
        return f"Sample({self.name!r}, {len(self.data)} bytes)"


SampleSource = Path | Sample


def load(sample: SampleSource, dpi: float | None) -> Sample:
    if isinstance(sample, Path):
        return Sample.read(sample, dpi=dpi)
    return Sample(sample.data, sample.name, dpi=sample.given_dpi or dpi)


def name_of(sample: SampleSource) -> str:
    return sample.name if isinstance(sample, Sample) else str(sample)


def check_dpi(dpi: float | None) -> None:
    least, most = parameters.DPI_RANGE
    if dpi is not None and not least <= dpi <= most:
        raise InputError(f"--dpi must be from {least} to {most}, not {dpi:g}")
