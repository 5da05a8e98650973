"""Readers of the standard files that hold samples."""

import biofuse
from biofuse_containers.ansi_nist import AnsiNist
from biofuse_containers.image_records import ImageRecords
from biofuse_containers.minutiae_records import MinutiaeRecords
from biofuse_containers.xyt import Xyt


@biofuse.hookimpl
def biofuse_readers() -> list[type[biofuse.Reader]]:
    return [AnsiNist, ImageRecords, MinutiaeRecords, Xyt]
