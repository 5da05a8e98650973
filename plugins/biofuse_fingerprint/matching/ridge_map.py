"""A print's ridges as one bit a pixel at 250 dpi, with their direction and clarity by cell."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from biofuse_fingerprint import parameters
from biofuse_fingerprint.images.lazy import lazy
from biofuse_fingerprint.matching.sketch import Floats

if TYPE_CHECKING:
    from biofuse_fingerprint.images.scans import Scan

#: Pixels along a cell's side, so that its bits fill one 64-bit word.
CELL = 8
_HEADER = struct.Struct("<4H")
Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class RidgeMap:
    #: Where its corner lies in the image, in cells.
    left: int
    top: int
    #: 1 on a ridge.
    bits: Bytes
    #: For each cell: the direction across the ridges, with 256 for π; and from 0 to 255, how
    #: clear they are.
    normal: Bytes
    clarity: Bytes

    @classmethod
    def of(
        cls, bits: NDArray[np.bool_], doubled: Floats, clarity: Floats, left: int = 0, top: int = 0
    ) -> RidgeMap | None:
        """Cut to its clear cells; None if there are none. `doubled` is twice the normal."""
        clarity = np.where(clarity < parameters.LEAST_CLARITY, 0, clarity)
        down, across = np.nonzero(clarity)
        if not len(down):
            return None
        # What is not clear is never compared, and zeros take no room when they are compressed.
        clear = clarity > 0
        bits = bits[: CELL * len(clear), : CELL * clear.shape[1]] & clear.repeat(CELL, 0).repeat(
            CELL, 1
        )
        doubled = doubled * clear
        cells = np.s_[down.min() : down.max() + 1, across.min() : across.max() + 1]
        return cls(
            left + int(across.min()),
            top + int(down.min()),
            bits[tuple(slice(CELL * s.start, CELL * s.stop) for s in cells)].astype(np.uint8),
            np.rint(doubled[cells] * (128 / np.pi)).astype(np.int64).astype(np.uint8),
            (255 * clarity[cells]).astype(np.uint8),
        )

    @property
    def words(self) -> NDArray[np.int64]:
        """The bits, with a word for each row of each cell."""
        return np.ascontiguousarray(self.bits).view(np.int64)

    @lazy
    def period(self) -> float:
        """Pixels at 500 dpi from ridge to ridge, where they are clear."""
        from biofuse_fingerprint.matching import texture  # Importing numba takes half a second.

        return texture.period(self.words, self.clarity)

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(self.left, self.top, *self.clarity.shape)
        parts = (self.normal, self.clarity, np.packbits(self.bits))
        return header + b"".join(part.tobytes() for part in parts)

    @classmethod
    def from_bytes(cls, data: bytes) -> RidgeMap:
        left, top, rows, columns = _HEADER.unpack_from(data)
        body, cells = np.frombuffer(data, np.uint8, offset=_HEADER.size).copy(), rows * columns
        normal, clarity = body[: 2 * cells].reshape(2, rows, columns)
        bits = np.unpackbits(body[2 * cells :]).reshape(CELL * rows, CELL * columns)
        return cls(left, top, bits, normal, clarity)


def ridge_map(scan: Scan) -> RidgeMap | None:
    """Filtered along the ridges, which closes their breaks. None if no cell is clear."""
    import cv2

    from biofuse_fingerprint.images.flow import blur, ridge_flow

    flow = ridge_flow(*scan.reduced)
    rows, columns = (side // CELL for side in flow.ridges.shape)
    steps = parameters.GABOR_DIRECTIONS
    step = np.rint(flow.normal * (steps / np.pi)).astype(np.uint8) % steps
    filtered = np.zeros_like(flow.ridges)
    for number in range(steps):
        response = cv2.filter2D(flow.ridges, -1, _gabor(number * np.pi / steps))
        np.copyto(filtered, response, where=step == number)

    def by_cell(image: NDArray[np.float32]) -> NDArray[np.float32]:
        return (
            image[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL).mean((1, 3))
        )

    strength = np.sqrt(by_cell(blur(filtered * filtered, 2)))
    low, high = parameters.CLEAR_RESPONSE
    clarity = np.clip((strength - low) / (high - low), 0, 1)
    clarity *= np.clip(by_cell(flow.coherence) / parameters.CLEAR_COHERENCE, 0, 1)
    down, across = np.meshgrid(
        *(2 * CELL * np.arange(n) + CELL for n in clarity.shape), indexing="ij"
    )
    clarity[scan.features.are_outside(across, down, CELL)] = 0
    doubled = np.arctan2(by_cell(np.sin(2 * flow.normal)), by_cell(np.cos(2 * flow.normal)))
    return RidgeMap.of(filtered < 0, doubled, clarity)


def _gabor(normal: float) -> NDArray[np.float32]:
    """Its gain is 1 for ridges of the usual period."""
    y, x = np.mgrid[-5:6, -5:6]
    across, along = x * np.cos(normal) + y * np.sin(normal), y * np.cos(normal) - x * np.sin(normal)
    envelope = np.exp(
        -0.5 * ((across / parameters.GABOR_ACROSS) ** 2 + (along / parameters.GABOR_ALONG) ** 2)
    )
    wave = np.cos(2 * np.pi * across / parameters.GABOR_PERIOD)
    kernel = envelope * (wave - (envelope * wave).sum() / envelope.sum())
    return (kernel / (kernel * wave).sum()).astype(np.float32)
