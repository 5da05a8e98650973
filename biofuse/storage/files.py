"""The files beside a gallery: the writer's lock, and a draft that becomes a gallery once whole."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from biofuse.errors import GalleryBusy, GalleryError


@contextmanager
def locked(path: Path, wait_seconds: float) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Searches need not pay for this import.

    lock_path = _lock_of(path)
    lock = FileLock(lock_path, mode=0o600)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise GalleryBusy(
            f"another process is writing to {path}; try again when it has finished"
        ) from None
    except OSError as error:
        raise GalleryError(f"cannot write beside {path}: {error.strerror}") from None
    try:
        discard_draft(path)
        with suppress(OSError):
            os.utime(lock_path, (0, 0))
        yield
    finally:
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def ask_for_turn(path: Path) -> None:
    """Tell the writer, if there is one, that another process needs the gallery for a moment."""
    with suppress(OSError):
        os.utime(_lock_of(path))


def was_asked_for_turn(path: Path, within_seconds: float) -> bool:
    with suppress(OSError):
        return time.time() - _lock_of(path).stat().st_mtime < within_seconds
    return False


def _lock_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """An empty file that takes the place of `path` if the block ends well. Hold `locked`."""
    path = path.resolve()
    draft = draft_of(path)
    try:
        draft.touch(0o600)
        yield draft
        # So that a command that root runs does not take the file from its owner.
        with suppress(FileNotFoundError, PermissionError, AttributeError):
            os.chown(draft, (earlier := path.stat()).st_uid, earlier.st_gid)
        draft.replace(path)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise GalleryError(f"cannot create {path}: {error.strerror}") from None
    finally:
        discard_draft(path)


def discard_draft(path: Path) -> None:
    """One that a killed process has left would keep people who are later erased."""
    draft = draft_of(path.resolve())
    shutil.rmtree(draft, ignore_errors=True)
    for file in (draft, Path(f"{draft}-journal")):
        with suppress(OSError):
            file.unlink()


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")
