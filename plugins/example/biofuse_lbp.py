"""Local binary pattern histograms, for faces that are already cropped."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import biofuse

Histograms = NDArray[np.float32]
SIDE, CELLS, RADIUS = 64, 4, 2
AROUND = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


class Lbp(biofuse.Matcher):
    """Cropped faces, by local binary patterns. A score is a chi-squared distance."""

    name = "lbp"
    version = "1"
    kind = "face"
    distance = True
    thread_safe = True
    calibration = biofuse.Calibration(slope=-27, intercept=19.5, impostor_decay=0.01)

    def extract(self, sample: biofuse.Sample) -> Histograms:
        size = SIDE + 2 * RADIUS
        grey = np.asarray(Image.fromarray(sample.grey()).resize((size, size)))
        if grey.std() < 2:
            raise biofuse.SampleError("the image is blank")
        inner = np.s_[RADIUS:-RADIUS, RADIUS:-RADIUS]
        codes = np.zeros((SIDE, SIDE), dtype=int)
        for step in AROUND:
            neighbour = np.roll(grey, np.multiply(step, RADIUS), axis=(0, 1))
            codes = 2 * codes + (neighbour[inner] >= grey[inner])
        cell = np.arange(SIDE) * CELLS // SIDE
        bins = (cell[:, None] * CELLS + cell) * 256 + codes
        return (np.bincount(bins.ravel(), minlength=CELLS**2 * 256) / SIDE**2).astype(np.float32)

    def score(self, probe: Histograms, template: Histograms) -> float:
        return float(np.sum((probe - template) ** 2 / (probe + template + 1e-9)))


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [Lbp]
