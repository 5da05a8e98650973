"""What an image's pixels mean: bit depth, transparency, orientation and resolution."""

from __future__ import annotations

import io
from functools import cache

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from biofuse.errors import UnreadableSample
from biofuse.samples import parameters

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".webp"),
    *(".jp2", ".j2k", ".gif", ".heic", ".heif"),
)
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP", "JPEG2000", "GIF", "HEIF")


def decode(data: bytes) -> Image.Image:
    """An upright 8-bit image in mode L or RGB, with transparent parts white."""
    try:
        image = Image.open(io.BytesIO(data), formats=_formats())
        if image.width * image.height > parameters.MOST_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(image)
    except UnidentifiedImageError:
        raise UnreadableSample(
            "not an image in a known format, or cut short in its header"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableSample(
            f"over the limit of {parameters.MOST_PIXELS // 10**6} million pixels"
        ) from None
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise UnreadableSample(f"the image is truncated or damaged ({error})") from None
    plain = _opaque(_eight_bit(upright))
    plain.info = {"dpi": image.info.get("dpi")}
    return plain


@cache
def _formats() -> tuple[str, ...]:
    from pi_heif import register_heif_opener

    register_heif_opener()
    return _FORMATS


def tagged_dpi(image: Image.Image) -> float | None:
    # PNG and BMP store pixels a metre, which makes 500 dpi come back as 499.9998.
    across = float((image.info.get("dpi") or (0,))[0])
    return (
        round(across)
        if parameters.CREDIBLE_DPI[0] <= across <= parameters.CREDIBLE_DPI[1]
        else None
    )


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit print white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    # Scanners often put 10 or 12 bits in a 16-bit file.
    full_scale = 2 ** max(1, int(values.max()).bit_length()) - 1
    return Image.fromarray(np.rint(values.clip(0) * (255 / full_scale)).clip(0, 255).astype("u1"))


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "L" else image.convert("RGB")
