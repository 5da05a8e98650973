"""Searching a folder, with no gallery to manage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from biofuse.contract.programs import private_folder
from biofuse.errors import InputError
from biofuse.gallery import Gallery
from biofuse.gallery.base import PathLike
from biofuse.gallery.enrolling import ByPerson
from biofuse.samples.attempts import Samples
from biofuse.samples.delimited import Frame
from biofuse.search.answers import Identification
from biofuse.search.options import DEFAULT_OPTIONS, Options


def find(
    folder: PathLike | Frame | ByPerson,
    samples: Samples,
    options: Options = DEFAULT_OPTIONS,
    *,
    pattern: str | None = None,
    matchers: Sequence[str] = (),
    dpi: float | None = None,
) -> Identification:
    """Say who in a folder the claimant is, or that it is nobody. Nothing is kept.

    `folder` is as for `Gallery.enroll`, and `samples` as for `Gallery.identify`. Every call reads
    the whole folder, so for many claimants enroll it once.

        print(biofuse.find("photos", "claimant.jpg").person)
    """
    with passing_gallery(folder, pattern, matchers, dpi) as (gallery, left_out):
        answer = gallery.identify(samples, options, dpi=dpi)
    return replace(answer, warnings=(*left_out, *answer.warnings))


@contextmanager
def passing_gallery(
    folder: PathLike | Frame | ByPerson,
    pattern: str | None,
    matchers: Sequence[str],
    dpi: float | None,
) -> Iterator[tuple[Gallery, list[str]]]:
    """With a warning for each file that could not be enrolled."""
    with (
        private_folder() as scratch,
        Gallery(scratch / "gallery.db", create=True) as gallery,
    ):
        report = gallery.enroll(folder, pattern=pattern, matchers=matchers, dpi=dpi, check=False)
        left_out = [f"{one.path} was not searched: {one.reason}" for one in report.failures]
        if not report.added:
            raise InputError(f"no sample of the folder can be used; {' '.join(left_out[:1])}")
        yield gallery, left_out
