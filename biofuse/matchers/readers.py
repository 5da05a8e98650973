"""The built-in readers: raw dumps, base64 and hex text, and images with pages."""

from __future__ import annotations

import binascii
import re
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
from PIL import Image, ImageSequence
from PIL.ExifTags import Base as Tag

from biofuse.contract import parameters, pixels, refusals
from biofuse.contract.matcher import Reader
from biofuse.contract.sample import Sample
from biofuse.contract.text import as_text
from biofuse.errors import UnreadableSample
from biofuse.samples.patterns import RAW_SIZE

#: WSQ, the ISO and ANSI records, an ANSI/NIST transaction, and a map in CBOR.
_BIOMETRIC = re.compile(rb"\xff\xa0\xff|F(?:MR|IR|AC)\0|1\.0*1:|\xbfgversion")


class RawDump(Reader):
    """A sensor's 8-bit or packed 4-bit greys, row by row, in a file whose name gives the size."""

    name = "raw"
    suffixes = (".raw",)

    def split(self, sample: Sample) -> Sequence[Sample] | None:
        if not sample.name.lower().endswith(".raw") or not sample.data:
            return None
        size = RAW_SIZE.search(sample.name)
        width, height = map(int, size.groups()) if size else (0, 0)
        packed = width * height == 2 * len(sample.data) and width % 2 == 0
        packed = packed and not pixels.is_image(sample.data)
        if packed or width * height == len(sample.data):
            pixels.check_size(width, height)
            layout = "L;4" if packed else "L"
            image = Image.frombytes("L", (width, height), sample.data, "raw", layout)
            return [sample.part(np.asarray(image), "pixels")]
        if pixels.is_image(sample.data) or _a_matcher_takes(".raw"):
            return None
        if not size:
            raise UnreadableSample(f"a sensor's raw dump states no size; {refusals.RAW_DUMP}")
        raise UnreadableSample(
            f"a raw dump of {width} × {height} has {width * height:,} bytes, one a pixel, and "
            f"this has {len(sample.data):,}; correct its name, or save it as PNG"
        )


def _a_matcher_takes(suffix: str) -> bool:
    from biofuse.matchers.registry import registry  # It imports this module.

    return any(suffix in matcher.suffixes for matcher in registry().matchers.values())


class Base64(Reader):
    """Text that encodes a file of a known format. Other text may be a matcher's own template."""

    name = "base64"
    suffixes = (".b64", ".base64")

    _LONG_WORD = re.compile(rb"[\w+/\\%-]{40}")
    _BEFORE = re.compile(
        r"\s*(?:b?['\"`‘“])?\s*(?:data:[^,]{0,200};base64,|-----BEGIN [^-]+-----)?", re.IGNORECASE
    )
    _IGNORED = re.compile(r"-----END [^-]+-----|\\[rn]|[\s\\='\"`’”\x1a\u200b]")

    def split(self, sample: Sample) -> Sequence[Sample] | None:
        # UTF-16 has a zero beside each of these characters.
        head = sample.data[:600].lstrip(b"\xef\xbb\xbf\xff\xfe").translate(None, b"\0\r\n")
        if not (head[3:].isascii() and self._LONG_WORD.search(head)):
            return None
        if not _is_sample(self._decoded(sample.data[:4000], whole=False)):
            return None
        if not (content := self._decoded(sample.data, whole=True)):
            raise UnreadableSample("its base64 text is cut short, or has other text within it")
        return [sample.part(content, "base64")]

    def _decoded(self, data: bytes, *, whole: bool) -> bytes:
        """Empty if it is not base64."""
        text = (as_text(data) or "").replace("\0", "")
        text = self._IGNORED.sub("", self._BEFORE.sub("", unquote(text), count=1))
        text = text.replace("-", "+").replace("_", "/")[: None if whole else 200]
        if not re.fullmatch(r"[A-Za-z0-9+/]+", text) or len(text) % 4 == 1:
            return b""
        return binascii.a2b_base64(text + "==")


class Hex(Reader):
    """The same as hexadecimal digits, bare or as a program prints an array of bytes."""

    name = "hex"
    suffixes = (".hex",)

    _IGNORED = re.compile(r"0[xX]|\\x|[\s,:;'\"{}\[\]-]")

    def split(self, sample: Sample) -> Sequence[Sample] | None:
        if not re.match(rb"[\x00\t\n\r -~]{60}", sample.data[3:63]):
            return None
        start = self._decoded(sample.data[:4000], whole=False)
        # A table of decimal numbers is hex too.
        if start.hex().isdigit() or not _is_sample(start):
            return None
        if not (content := self._decoded(sample.data, whole=True)):
            raise UnreadableSample("its hex text is cut short, or has other text within it")
        return [sample.part(content, "hex")]

    def _decoded(self, data: bytes, *, whole: bool) -> bytes:
        """Empty if it is not hex."""
        digits = self._IGNORED.sub("", as_text(data) or "")
        try:
            return bytes.fromhex(digits if whole else digits[: min(len(digits) // 2 * 2, 300)])
        except ValueError:
            return b""


def _is_sample(start: bytes) -> bool:
    if not start or _BIOMETRIC.match(start):
        return bool(start)
    suffixes = refusals.suffixes_by_content(start)
    return refusals.is_known(suffixes) or not suffixes.isdisjoint(pixels.IMAGE_SUFFIXES)


class Pages(Reader):
    """The pages of a TIFF, and the pictures of a HEIC. An animation is one picture."""

    name = "pages"

    _MAY_HAVE_SEVERAL = re.compile(
        rb"II[*+]\0|MM\0[*+]|GIF8|....ftyp|RIFF....WEBPVP8X|\x89PNG.{,200}acTL", re.DOTALL
    )

    def split(self, sample: Sample) -> Sequence[Sample] | None:
        if not self._MAY_HAVE_SEVERAL.match(sample.data):
            return None
        image = None
        try:
            with pixels.opened(sample.data) as image:
                if image.format in ("TIFF", "HEIF"):
                    return self._pages(sample, image)
                if getattr(image, "is_animated", False):
                    sample.note("it is an animation; took its first frame")
        except UnreadableSample:
            # What cannot be opened at all is left to the matcher, which may know its format.
            if image:
                raise
        return None

    def _pages(self, sample: Sample, image: Image.Image) -> list[Sample] | None:
        if not getattr(image, "is_animated", False):
            return None
        pages = self._full_pages(sample, image)
        if pages in ([], [0]):
            return None
        parts = []
        for number, page in enumerate(pages, 1):
            try:
                with pixels.opened(sample.data) as own:
                    own.seek(page)
                    tagged = pixels.tagged_resolution(own)
                    values = pixels.decode(own, sample.stated_dpi)
            except UnreadableSample as error:
                sample.note(f"page {number} was left out: {error}")
                continue
            dpi = sample.stated_dpi[0] if sample.stated_dpi else pixels.credible_dpi(tagged)
            parts.append(sample.part(values, f"page {number}", dpi=dpi))
        return parts or None

    def _full_pages(self, sample: Sample, image: Image.Image) -> list[int]:
        """From the headers alone, without thumbnails, reduced copies and masks."""
        pages, size, seen = [], 0, 0
        try:
            for seen, page in enumerate(ImageSequence.Iterator(image), 1):
                tags = getattr(page, "tag_v2", {})
                if not (tags.get(Tag.NewSubfileType, 0) & 0b101 or tags.get(Tag.SubfileType) == 2):
                    pages.append(seen - 1)
                    size += page.width * page.height * (1 if pixels.is_grey(page) else 3)
                if seen > parameters.MOST_PAGES or size > parameters.MOST_PAGE_BYTES:
                    break
        except Exception:  # Pillow raises many types on damaged data.
            sample.note(f"the file is truncated or damaged after page {len(pages)}")
        if seen > parameters.MOST_PAGES or size > parameters.MOST_PAGE_BYTES:
            raise UnreadableSample(
                f"over the limit of {parameters.MOST_PAGES} pages, or "
                f"{parameters.MOST_PAGE_BYTES // 2**20} MB of pixels, in one file; split it"
            )
        return pages


BUILT_IN: tuple[type[Reader], ...] = (RawDump, Base64, Hex, Pages)
