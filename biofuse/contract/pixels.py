"""What an image's pixels mean: bit depth, transparency, orientation and resolution."""

from __future__ import annotations

import hashlib
import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from biofuse.arrays import Pixels
from biofuse.contract import parameters, refusals
from biofuse.errors import InputError, UnreadableSample

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".bmp", ".tif", ".tiff", ".webp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".j2k", ".jpf", ".jpx"),
    *(".avif", ".heic", ".heif", ".hif"),
)
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP", "JPEG2000", "GIF", "AVIF")
_TOO_LARGE = (
    f"over the limit of {parameters.MOST_PIXELS // 10**6} million pixels, or "
    f"{parameters.LONGEST_SIDE:,} on a side; crop it or scale it down"
)
_STRIP_PIXELS = 2**20
_DECODING = threading.Lock()
_LARGE: WeakValueDictionary[object, Pixels] = WeakValueDictionary()

#: Dots an inch, across and down.
Resolution = tuple[float, float]


@contextmanager
def opened(data: bytes, name: str = "") -> Iterator[Image.Image]:
    """With only its header read. Whatever goes wrong in the block is an `UnreadableSample`."""
    try:
        image = Image.open(io.BytesIO(data), formats=_formats())
        if _is_camera_raw(image, data):
            raise UnreadableSample(refusals.CAMERA_RAW)
        yield image
    except UnreadableSample:
        raise
    except UnidentifiedImageError:
        if data[4:11] in (b"ftyphei", b"ftypmif") and "HEIF" not in _formats():
            raise UnreadableSample(refusals.HEIC) from None
        raise UnreadableSample(refusals.reason(data, name, IMAGE_SUFFIXES)) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableSample(_TOO_LARGE) from None
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise UnreadableSample(f"the image is truncated or damaged ({error})") from None


def is_image(data: bytes) -> bool:
    try:
        with opened(data):
            return True
    except UnreadableSample:
        return False


def read(data: bytes, name: str, stated: Resolution | None) -> Pixels:
    """Large images are decoded one at a time, and once for all the matchers that hold one."""
    with opened(data, name) as image:
        if check_header(image) < parameters.LARGE_PIXELS:
            return decode(image, stated)
        key = hashlib.sha256(data).digest(), stated
        with _DECODING:
            if (values := _LARGE.get(key)) is None:
                values = _LARGE[key] = decode(image, stated)
                image.close()
            return values


def decode(image: Image.Image, stated: Resolution | None = None) -> Pixels:
    """Upright, 8 bits, grey or RGB, with transparent parts white and square pixels.

    `stated` takes the place of the image's own tag.
    """
    factor = stretch(stated or tagged_resolution(image))
    check_header(image)
    check_size(image.width, round(image.height * factor))
    # A TIFF is turned as it loads, and then has no orientation.
    on_its_side = image.getexif().get(Tag.Orientation) in (5, 6, 7, 8)
    ImageOps.exif_transpose(image, in_place=True)
    width, height = image.size
    if on_its_side:
        width = max(1, round(width * factor))
    else:
        height = max(1, round(height * factor))
    values = _by_strips(image.size, image.crop, _converter(image))
    # Four bits of grey, or what Pillow keeps of 12-bit colour in a 16-bit file.
    if 4 <= (highest := int(values.max())) < 16:
        values = values * np.uint8(255 // (2 ** highest.bit_length() - 1))
    if factor == 1:
        return values
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.LANCZOS))


def from_array(values: np.ndarray[Any, Any], *, bgr: bool) -> Image.Image:
    """Floats run from 0 to 1, or to 255."""
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)) or not values.size:
        raise InputError(
            "an image's array is height × width, or height × width × 3 or 4 channels; "
            f"this one has the shape {values.shape}"
        )
    check_size(values.shape[1], values.shape[0])
    if values.dtype != np.uint8:
        if values.dtype.kind not in "biuf" or not 0 <= values.min() <= values.max() < 2**16:
            raise InputError("an image's array holds brightnesses from 0 up; do not normalise it")
        highest = round(float(values.max()))
        full_scale = 1 if highest <= 1 else max(255, 2 ** highest.bit_length() - 1)
        values = np.rint(values * (255 / full_scale)).clip(0, 255).astype(np.uint8)
    if bgr and values.ndim == 3:
        values = values[..., [2, 1, 0, 3][: values.shape[2]]]
    return Image.fromarray(np.ascontiguousarray(values))


def converted(values: Pixels, mode: str) -> Pixels:
    """As "L" or "RGB"."""
    if (values.ndim == 2) == (mode == "L"):
        return values
    return _by_strips(
        (values.shape[1], values.shape[0]),
        lambda box: Image.fromarray(values[box[1] : box[3]]),
        lambda strip: strip.convert(mode),
    )


def encode(values: Pixels) -> bytes:
    """As PGM or PPM, whose bytes depend on no library's version, so that a digest of them lasts."""
    buffer = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(values)).save(buffer, "PPM")
    return buffer.getvalue()


def check_header(image: Image.Image) -> int:
    """Returns its number of pixels."""
    check_size(*image.size)
    count, most = image.width * image.height, parameters.MOST_COSTLY_PIXELS
    if image.format in ("WEBP", "JPEG2000") and count > most:
        raise UnreadableSample(
            f"over the limit of {most // 10**6} million pixels for WebP and JPEG 2000; "
            "scale it down, or save it as PNG or JPEG"
        )
    return count


def check_size(width: int, height: int) -> None:
    if width * height > parameters.MOST_PIXELS or max(width, height) > parameters.LONGEST_SIDE:
        raise UnreadableSample(_TOO_LARGE)


def tagged_resolution(image: Image.Image) -> Resolution | None:
    """Along the rows and the columns as they are stored."""
    across, down = map(float, image.info.get("dpi") or (0, 0))
    if image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2):
        # From EXIF, Pillow takes the resolution across for both.
        tags = [image.getexif().get(tag) for tag in (Tag.XResolution, Tag.YResolution)]
        if all(isinstance(tag, Real) and float(tag) > 0 for tag in tags):
            down = across * float(tags[1] or 1) / float(tags[0] or 1)
    least, most = parameters.DPI_RANGE
    # PNG and BMP store pixels a metre, which makes 500 dpi come back as 499.9998.
    across, down = round(across, 0), round(down, 0)
    if not least <= across <= most:
        return None
    return across, down if least <= down <= most else across


def credible_dpi(tagged: Resolution | None) -> float | None:
    least, most = parameters.CREDIBLE_DPI
    return tagged[0] if tagged and least <= max(tagged) <= most else None


def stretch(resolution: Resolution | None) -> float:
    """The factor on an image's height that makes its pixels square."""
    ratio = resolution[0] / resolution[1] if resolution and min(resolution) > 0 else 1
    return ratio if abs(ratio - 1) > parameters.SQUARE_TOLERANCE else 1


def is_grey(image: Image.Image) -> bool:
    return image.mode in ("1", "L", "LA") or image.mode.startswith(("I", "F"))


@cache
def _formats() -> tuple[str, ...]:
    if not find_spec("pillow_heif"):
        return _FORMATS
    import_module("pillow_heif").register_heif_opener()
    return (*_FORMATS, "HEIF")


def _is_camera_raw(image: Image.Image, data: bytes) -> bool:
    """Most such files are TIFFs whose first page is only a preview."""
    if image.format != "TIFF":
        return False
    tags = image.getexif()
    preview = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags
    return preview or Tag.DNGVersion in tags or data[8:11] == b"CR\x02"


def _by_strips(
    size: tuple[int, int],
    crop: Callable[[tuple[int, int, int, int]], Image.Image],
    convert: Callable[[Image.Image], Image.Image],
) -> Pixels:
    """So that no step of a conversion takes a copy of the whole image."""
    (width, height), values = size, None
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = np.asarray(convert(crop((0, top, width, min(top + rows, height)))))
        if values is None:
            values = np.empty((height, *strip.shape[1:]), np.uint8)
        values[top : top + rows] = strip
    assert values is not None
    values.flags.writeable = False
    return values


def _converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    if not image.mode.startswith(("I", "F")):
        return partial(_opaque, mode="L" if is_grey(image) else "RGB", ground=_ground(image))
    rows = max(1, _STRIP_PIXELS // image.width)
    highest = max(
        _numbers(image.crop((0, top, image.width, top + rows))).max()
        for top in range(0, image.height, rows)
    )
    # Scanners often put 10 or 12 bits in a 16-bit file.
    return partial(_eight_bit, full_scale=2 ** max(1, int(highest).bit_length()) - 1)


def _numbers(image: Image.Image) -> np.typing.NDArray[np.float32]:
    return np.nan_to_num(np.asarray(image, dtype=np.float32))


def _eight_bit(image: Image.Image, full_scale: int) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit print white."""
    values = _numbers(image).clip(0) * (255 / full_scale)
    return Image.fromarray(np.rint(values).clip(0, 255).astype("u1"))


def _ground(image: Image.Image) -> str:
    """White, unless the picture lies in the alpha channel alone and its one colour is light."""
    if image.mode not in ("LA", "RGBA"):
        return "white"
    ranges = np.array(image.getextrema())[:-1]
    return "black" if not np.ptp(ranges, axis=1).any() and ranges.min() > 127 else "white"


def _opaque(image: Image.Image, mode: str, ground: str) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image.convert("RGBA"))
    return image.convert(mode)
