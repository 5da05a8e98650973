"""Java's class-data archive, with which SourceAFIS starts in half the time.

A process that finds no archive lists the classes that it loads, and at its exit has Java parse
them into one in the user's cache folder. Java does without an archive that is damaged or that does
not fit its jars, so nothing here can stop a search.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

# An archive is made only by a process that has loaded these, which extract and score.
_WANTED = (b"/FeatureExtractor ", b"/MatcherEngine ")
# Archives that are kept, at 22 MB each. Every installation has its own.
_KEPT = 3


def options(java: Path, classpath: Sequence[Path], shared: Sequence[str]) -> list[str]:
    """For the JVM that is about to start. `shared` are its options that an archive depends on."""
    try:
        files = [(str(f), (s := f.stat()).st_size, s.st_mtime_ns) for f in (java, *classpath)]
        name = hashlib.sha256(repr((files, shared)).encode()).hexdigest()[:16]
        archive = user_cache_path("biofuse") / "classes" / f"{name}.jsa"
        if archive.exists():
            return [f"-XX:SharedArchiveFile={archive}", "-XX:+VerifySharedSpaces"]
        archive.parent.mkdir(parents=True, exist_ok=True)
        handle, listing = tempfile.mkstemp(".txt", dir=archive.parent)
        os.close(handle)
    except OSError:
        return []
    command = [str(java), *shared, "-Xshare:dump", "-cp", os.pathsep.join(map(str, classpath))]
    atexit.register(_make, command, Path(listing), archive)
    return [f"-XX:DumpLoadedClassList={listing}"]


def _make(command: list[str], listing: Path, archive: Path) -> None:
    draft = listing.with_suffix(".draft")
    with suppress(OSError, KeyboardInterrupt):
        loaded = listing.read_bytes()
        if all(name in loaded for name in _WANTED) and not archive.exists():
            command += [f"-XX:SharedClassListFile={listing}", f"-XX:SharedArchiveFile={draft}"]
            if subprocess.run(command, capture_output=True).returncode == 0:
                draft.replace(archive)
            else:
                archive.touch()  # An empty one stops later processes from trying again.
            for suffix in ("jsa", "txt", "draft"):
                by_age = sorted(archive.parent.glob(f"*.{suffix}"), key=os.path.getmtime)
                for old in by_age[:-_KEPT]:
                    old.unlink()
    with suppress(OSError):
        draft.unlink(missing_ok=True)
        listing.unlink()
