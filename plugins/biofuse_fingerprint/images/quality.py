"""Whether an image shows a fingerprint, and how well it is likely to match."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from biofuse import Quality
from biofuse_fingerprint import parameters
from biofuse_fingerprint.images.flow import Flow, Image, blur, ridge_flow
from biofuse_fingerprint.images.network import Features

Pixels = NDArray[np.uint8]
# Measures are taken on a grid of every fourth pixel at 250 dpi.
_AREA_OF_A_PLACE = 64


@dataclass(frozen=True)
class Appearance:
    """Of an image's textured part. Areas are in square pixels at 500 dpi."""

    textured_area: float = 0.0
    ridge_area: float = 0.0
    #: Slow changes of brightness, and fine detail, each over the contrast at the ridges' scale.
    shading: float = np.inf
    detail: float = 0.0
    #: The median grey level, and the median contrast in grey levels.
    grey: float = 0.0
    contrast: float = 0.0

    @property
    def ridge_share(self) -> float:
        return self.ridge_area / (self.textured_area + 10 * _AREA_OF_A_PLACE)

    @property
    def featureless(self) -> bool:
        """Blank, or too blurred to tell what it shows."""
        return (
            self.shading > parameters.FEATURELESS_SHADING
            and self.ridge_area < parameters.LEAST_RIDGE_AREA
        )


@dataclass(frozen=True)
class Places:
    """Measures around every fourth pixel of a `Flow`."""

    grey: Image
    contrast: Image
    coherence: Image
    #: The correlation with the image one ridge further on.
    period: Image
    #: The ridges' direction as a complex number: twice its angle, so that it can be averaged.
    direction: NDArray[np.complex64]
    detail: Image

    @property
    def shows_ridges(self) -> NDArray[np.bool_]:
        return (self.period > parameters.SHOWS_PERIOD) & (
            self.coherence > parameters.SHOWS_COHERENCE
        )


def places(flow: Flow) -> Places:
    size = (flow.grey.shape[1] // 4, flow.grey.shape[0] // 4)

    def coarse(image: Image) -> Image:
        return blur(
            np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32), 1.2
        )

    # Ridges repeat: one period further across them, the image is the same again.
    down, across = np.indices(flow.ridges.shape, np.float32)[:, ::2, ::2]
    normal, ridges = flow.normal[::2, ::2], flow.ridges[::2, ::2]
    cosine, sine = np.cos(normal), np.sin(normal)

    def repeat(step: float) -> Image:
        moved = cv2.remap(flow.ridges, across + step * cosine, down + step * sine, cv2.INTER_LINEAR)
        return ridges * np.asarray(moved, np.float32)

    repeats = np.max(
        [coarse(repeat(step) + repeat(-step)) for step in parameters.RIDGE_PERIODS], axis=0
    )
    contrast = coarse(flow.contrast)
    return Places(
        grey=coarse(flow.grey),
        contrast=contrast,
        coherence=coarse(flow.coherence),
        period=repeats / (2 * (coarse(ridges * ridges) + 0.02)),
        direction=(coarse(cosine**2 - sine**2) + 2j * coarse(sine * cosine)).astype(np.complex64),
        detail=np.sqrt(coarse((flow.grey - blur(flow.grey, 0.7)) ** 2)) / (contrast + 0.1),
    )


def appearance(pixels: Pixels, dpi: float) -> Appearance:
    if min(pixels.shape) * 500 / dpi < 32:
        return Appearance()
    at = places(ridge_flow(pixels, dpi))
    grey, contrast = at.grey, at.contrast
    textured = contrast > max(0.25 * float(np.quantile(contrast, 0.95)), 0.01)
    if not textured.any():
        return Appearance()
    shows = textured & at.shows_ridges
    shading = np.sqrt(np.mean((grey - blur(grey, 3))[textured] ** 2))
    return Appearance(
        textured_area=_AREA_OF_A_PLACE * int(textured.sum()),
        ridge_area=_AREA_OF_A_PLACE * int(shows.sum()),
        shading=float(shading / (contrast[textured].mean() + 0.1)),
        detail=float(np.median(at.detail[textured])),
        grey=float(np.median(grey[textured])),
        contrast=float(np.median(contrast[textured])),
    )


def is_fingerprint(seen: Appearance, rgb: Callable[[], Pixels]) -> bool | None:
    """None for a featureless image."""
    if seen.featureless:
        return None
    share = seen.ridge_share if seen.ridge_area >= parameters.LEAST_RIDGE_AREA else 0.0
    if share >= (
        parameters.RIDGE_SHARE_UNSHADED
        if seen.shading < parameters.LITTLE_SHADING
        else parameters.RIDGE_SHARE
    ):
        return True
    faint = (
        seen.shading < parameters.LITTLE_SHADING
        and seen.ridge_area >= parameters.LEAST_FAINT_RIDGE_AREA
    )
    light = seen.grey >= parameters.LIGHT_GREY
    return light and (faint or share >= parameters.RIDGE_SHARE_LIGHT) and _colourless(rgb())


def is_smudged_print(seen: Appearance, found: Features, rgb: Callable[[], Pixels]) -> bool:
    """The network sees more prints than the filters do, but alone it would take cloth too."""
    least = max(parameters.NETWORK_AREA, parameters.NETWORK_SHARE * seen.textured_area)
    minutiae = np.count_nonzero(found.peaks[:, 4] > parameters.NETWORK_CONFIDENCE)
    enough = found.clear_area > least and minutiae >= parameters.NETWORK_MINUTIAE
    return bool(enough) and _colourless(rgb())


def quality(seen: Appearance, found: Features) -> Quality:
    """It rises with the number and the share of confident minutiae, and with sure ridges."""
    sure = np.clip((found.peaks[:, 4] - 0.4) / 0.4, 0, 1).sum() * found.sureness
    # A rolled print has many good minutiae even if much of it is smudged.
    most = np.interp(
        found.peaks[:, 4].sum() / max(len(found.peaks), 1), *parameters.CONFIDENCE_GRADES
    )
    value = round(float(min(np.interp(sure, *parameters.QUALITY_GRADES), most)))
    poor = min(value, parameters.ADVICE_BELOW - 1)
    if seen.detail < parameters.BLURRED_DETAIL or seen.featureless:
        return Quality(poor, "blurred; clean the scanner, and hold the finger still")
    if seen.textured_area < parameters.SMALL_AREA:
        return Quality(
            poor, "too small; place the whole pad of the finger, and check the resolution"
        )
    if value >= parameters.ADVICE_BELOW and seen.contrast >= parameters.LEAST_CONTRAST:
        return Quality(value)
    if seen.contrast < parameters.LEAST_CONTRAST:
        return Quality(poor, "its ridges have little contrast; take it again")
    return Quality(poor, "few of its ridges are clear; take it again")


def _colourless(rgb: Pixels) -> bool:
    coarse = rgb[::4, ::4].astype(np.float32)
    return bool((coarse[..., 0] - coarse[..., 2]).std() < parameters.COLOURLESS)
