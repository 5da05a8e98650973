"""Training crops: labelled prints, moved at random and then damaged as users' prints are."""

from __future__ import annotations

import string
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from biofuse import Sample
from biofuse.arrays import Floats, Pixels
from biofuse_fingerprint.images.network import STRIDE, network_input
from tools.data.datasets import data_folder
from tools.training.labelling import Labelled

SIDE = 128
CELLS = SIDE // STRIDE
#: The teacher's confidences between which a minutia's target rises from 0 to 1.
DOUBTFUL, CERTAIN = 0.1, 0.55
#: Pixels: the width of a minutia's peak.
PEAK_SIGMA = 3.2
_SHEET = 1500


class Crops:
    def __init__(self, prints: list[Labelled], seed: int) -> None:
        self._prints, self._rng = prints, np.random.default_rng(seed)
        self._inside = [np.argwhere(one.maps[::4, ::4, 1] > 127)[:, ::-1] * 8 for one in prints]
        self._sheets = [self._written_sheet() for _ in range(6)]
        photos = sorted(data_folder().glob("faces/orl/s?/[12].pgm"))
        photos += sorted(data_folder().glob("faces/lfw/[A-C]*/*1.jpg"))
        self._photos = [Sample.read(path).grey() for path in photos]
        self._noise = self._rng.normal(size=(600, 600)).astype(np.float32)
        self._smooth = {}
        for sigma in (1, 3, 14):
            field = cv2.GaussianBlur(self._noise, (0, 0), sigma)
            self._smooth[sigma] = field / field.std()

    def batch(self, size: int) -> tuple[Floats, Floats]:
        """Inputs, and targets in the order of the network's outputs."""
        inputs, targets = zip(*(self._crop() for _ in range(size)), strict=True)
        return np.array(inputs), np.array(targets)

    def _crop(self) -> tuple[Floats, Floats]:
        rng = self._rng
        grey, maps, minutiae = self._moved_print()
        if self._chance(0.06):
            grey = np.full_like(grey, rng.uniform(150, 255))
            if self._chance(0.35):
                grey = self._patch(self._photos[rng.integers(len(self._photos))], 0.6, 3)
            maps, minutiae = np.zeros_like(maps), minutiae[:0]
        else:
            grey = self._damaged(grey, maps)
        if self._chance(0.15):
            minutiae = self._cut(grey, maps, minutiae)
        if self._chance(0.25 if maps[..., 1].mean() > 200 else 0.55):
            ink = 1 - self._patch(self._sheets[rng.integers(len(self._sheets))], 0.7, 1.4) / 255
            if self._chance(0.7):
                ink *= cv2.resize(maps[..., 1], (SIDE, SIDE)) < 64
            grey += ink * (rng.uniform(0, 110) - grey)
        return network_input(self._scanned(grey))[0], _targets(maps, minutiae)

    def _moved_print(self) -> tuple[Any, Any, Floats]:
        rng = self._rng
        one = self._prints[at := rng.integers(len(self._prints))]
        centre = rng.choice(self._inside[at]) + rng.normal(0, 14, 2)
        linear = (
            self._turn() * np.exp(rng.normal(0, 0.1)) @ (np.eye(2) + rng.normal(0, 0.04, (2, 2)))
        )
        linear[:, 0] *= rng.choice([-1, 1])
        shift = SIDE / 2 - linear @ centre
        paper = [float(np.quantile(one.grey[::8, ::8], 0.9))]
        grey = cv2.warpAffine(
            one.grey, np.c_[linear, shift], (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderValue=paper
        )
        # A pixel of the maps lies half a pixel of the image from its first one.
        half = np.c_[linear, (shift + linear @ [0.5, 0.5] - 0.5) / 2]
        maps = cv2.warpAffine(one.maps, half, (SIDE // 2, SIDE // 2))
        minutiae = one.minutiae.copy()
        minutiae[:, :2] = minutiae[:, :2] @ linear.T + shift
        across, down = linear @ [np.cos(minutiae[:, 2]), np.sin(minutiae[:, 2])]
        minutiae[:, 2] = np.arctan2(down, across)
        near = (np.abs(minutiae[:, :2] - SIDE / 2) < SIDE / 2 + 6).all(axis=1)
        return grey.astype(np.float32), maps, minutiae[near]

    def _damaged(self, grey: Any, maps: Any) -> Any:
        """Wet, dry, worn and creased skin."""
        rng, dark, light = self._rng, float(grey.min()), float(grey.max())
        if self._chance(0.3):
            change = cv2.erode if self._chance(0.5) else cv2.dilate
            kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
            grey += rng.uniform(0.4, 1) * (change(grey, kernel) - grey)
        for level in (light, dark):
            if self._chance(0.22):
                spots = self._field(rng.choice([1, 1, 3])) + 0.7 * self._field(14)
                cover = np.clip(spots - rng.uniform(-0.2, 1), 0, 1) * rng.uniform(0.5, 0.95)
                if level == dark:
                    cover *= cv2.resize(maps[..., 1], (SIDE, SIDE)) / 255
                grey += cover * (level - grey)
        if self._chance(0.2):
            grey += np.clip(self._field(14), 0, 0.85) * (cv2.GaussianBlur(grey, (0, 0), 4) - grey)
        for _ in range(rng.integers(1, 5) * self._chance(0.25)):
            start, end = rng.integers(-20, SIDE + 20, (2, 2)).tolist()
            cv2.line(grey, start, end, [light], int(rng.integers(1, 6)))
        return grey

    def _cut(self, grey: Any, maps: Any, minutiae: Floats) -> Floats:
        """The straight edge of a small sensor, or of a scan within a border."""
        normal, distance = self._turn()[0], self._rng.uniform(-10, 50)
        down, across = np.ogrid[:SIDE, :SIDE]
        outside = (across - SIDE / 2) * normal[0] + (down - SIDE / 2) * normal[1] > distance
        grey[outside] = self._rng.choice([255, 255, 0, grey.max(), grey.mean()])
        maps[outside[::2, ::2]] = 0
        return minutiae[(minutiae[:, :2] - SIDE / 2) @ normal < distance - 4]

    def _scanned(self, grey: Any) -> Pixels:
        """Optics, exposure, grey paper, noise and compression."""
        rng = self._rng
        if self._chance(0.3):
            grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 1.7))
        grey = 255 * cv2.pow(np.clip(grey / 255, 0, 1), float(np.exp(rng.normal(0, 0.35))))
        if self._chance(0.4):
            contrast = rng.uniform(0.15, 1)
            grey = grey * contrast + rng.uniform(0, 255 * (1 - contrast))
        if self._chance(0.4):
            grey += self._field(rng.choice([0, 0, 1])) * rng.uniform(0, 0.3) * (grey.std() + 8)
        pixels = grey.clip(0, 255).astype(np.uint8)
        if self._chance(0.15):
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(10, 60))]
            pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_GRAYSCALE)
        return np.asarray(pixels, np.uint8)

    def _written_sheet(self) -> Pixels:
        """Lines of text in several fonts, rules, frames and bar codes."""
        import matplotlib

        rng, sheet = self._rng, Image.new("L", (_SHEET, _SHEET), "white")
        fonts = sorted(Path(matplotlib.get_data_path(), "fonts/ttf").glob("DejaVu*.ttf"))
        fonts = [path for path in fonts if "Display" not in path.name]
        letters = list(3 * string.ascii_lowercase + string.ascii_uppercase + "0123456789:/.-" * 2)
        draw, top = ImageDraw.Draw(sheet), 0
        while top < _SHEET:
            size = int(np.exp(rng.uniform(np.log(9), np.log(60))))
            font = ImageFont.truetype(fonts[rng.integers(len(fonts))], size)
            font = ImageFont.load_default(size) if self._chance(0.2) else font  # type: ignore[assignment]
            for _ in range(rng.integers(1, 6)):
                text = "".join(rng.choice([*letters, *" " * 20], 300))
                draw.text((0, top), text.upper() if self._chance(0.3) else text, 0, font)
                top += int(size * rng.uniform(1, 1.6))
            if self._chance(0.15):
                for left in np.cumsum(rng.integers(4, 14, 200)).tolist():
                    draw.rectangle((left, top, left + int(rng.integers(1, 6)), top + 50), 0)
                top += 50
            top += int(rng.integers(0, 50))
        for at in rng.integers(0, _SHEET, 14).tolist():
            ends = (at, 0, at, _SHEET) if at % 2 else (0, at, _SHEET, at)
            draw.line(ends, 0, int(rng.integers(1, 7)))
        return np.asarray(sheet)

    def _patch(self, image: Pixels, least: float, most: float) -> Any:
        linear = (self._turn() if self._chance(0.4) else np.eye(2)) * self._rng.uniform(least, most)
        shift = SIDE / 2 - linear @ (self._rng.uniform(0.1, 0.9, 2) * image.shape[::-1])
        moved = cv2.warpAffine(
            image, np.c_[linear, shift], (SIDE, SIDE), None, 1, cv2.BORDER_REFLECT
        )
        return moved.astype(np.float32)

    def _field(self, sigma: int) -> Any:
        top, left = self._rng.integers(0, len(self._noise) - SIDE, 2)
        return self._smooth.get(sigma, self._noise)[top : top + SIDE, left : left + SIDE]

    def _turn(self) -> Floats:
        angle = self._rng.uniform(0, 2 * np.pi)
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    def _chance(self, share: float) -> bool:
        return bool(self._rng.random() < share)


def _targets(maps: Pixels, minutiae: Floats) -> Floats:
    targets = np.zeros((9, CELLS, CELLS), np.float32)
    if len(minutiae):
        centres = STRIDE * np.arange(CELLS) + (STRIDE - 1) / 2
        across, down = np.exp(-0.5 * ((centres - minutiae.T[:2, :, None]) / PEAK_SIGMA) ** 2)
        heights = np.clip((minutiae[:, 4] - DOUBTFUL) / (CERTAIN - DOUBTFUL), 0, 1)
        peaks = down[:, :, None] * across[:, None, :] * heights[:, None, None]
        nearest = minutiae[peaks.argmax(axis=0)]
        targets[0] = peaks.max(axis=0)
        targets[1:4] = np.cos(nearest[..., 2]), np.sin(nearest[..., 2]), nearest[..., 3]
    cells = maps.reshape(CELLS, 2, CELLS, 2, 2) / np.float32(255)
    targets[4] = cells[..., 1].mean(axis=(1, 3))
    targets[5:9] = cells[..., 0].transpose(1, 3, 0, 2).reshape(4, CELLS, CELLS)
    return targets
