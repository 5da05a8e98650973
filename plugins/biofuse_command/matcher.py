"""The `command` matcher."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from PIL import Image

from biofuse import Calibration, InputError, Matcher, MatcherError, Sample, SampleError

_FORMATS = ("png", "pgm", "bmp", "tif", "jpg")
_SHOWN_CHARACTERS = 200


class Command(Matcher):
    """Programs of your own. Settings: extract, output, score, image, timeout, distance, version.

    Each call gets a private folder, and files whose names biofuse has chosen.
    """

    name = "command"
    thread_safe = True
    runs_programs = True

    def __init__(
        self,
        score: str = "",
        extract: str = "",
        output: str = "{out}",
        image: str = "",
        timeout: str = "30",
        distance: str = "false",
        version: str = "1",
        **calibration: str,
    ) -> None:
        if unknown := set(calibration) - {field.name for field in fields(Calibration)}:
            raise InputError(f"command has no setting {min(unknown)}")
        if distance.lower() not in ("true", "false"):
            raise InputError(f"command's distance is true or false, not {distance!r}")
        if image.lower() not in ("", *_FORMATS):
            raise InputError(f"command's image is one of {', '.join(_FORMATS)}, not {image!r}")
        if not re.fullmatch(r"\{out\}[\w.-]*", output):
            raise InputError("command's output is {out} and any ending, such as {out}.xyt")
        self._score = _words("score", score, "{probe}", "{template}")
        self._extract = _words("extract", extract, "{image}") if extract else None
        self._ending, self._format = output.removeprefix("{out}"), image.lower()
        if self._format and not extract:
            self._ending = f".{self._format}"
        self._seconds, self.distance, self.version = (
            float(timeout),
            distance.lower() == "true",
            version,
        )
        if calibration:
            self.calibration = Calibration(**{k: float(v) for k, v in calibration.items()})

    def extract(self, sample: Sample) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            image, out = self._write_image(sample, Path(folder)), Path(folder, "out")
            if self._extract is None:
                return image.read_bytes()
            printed = self._run(self._extract, folder, image=image, out=out)
            written = Path(f"{out}{self._ending}")
            if any("{out}" in word for word in self._extract):
                if not written.is_file():
                    raise MatcherError(f"it wrote no {{out}}{self._ending}; check its `output`")
                printed = written.read_bytes()
        if not printed:
            raise SampleError(f"{Path(self._extract[0]).name} found nothing in it")
        return printed

    def score(self, probe: bytes, template: bytes) -> float:
        with tempfile.TemporaryDirectory() as folder:
            first, second = (Path(folder, name + self._ending) for name in ("probe", "template"))
            first.write_bytes(probe)
            second.write_bytes(template)
            printed = self._run(self._score, folder, probe=first, template=second)
        try:
            return float(printed.strip().splitlines()[-1].split()[0])
        except (IndexError, ValueError):
            raise MatcherError("the last line that it printed starts with no number") from None

    def _write_image(self, sample: Sample, folder: Path) -> Path:
        if not self._format:
            suffix = re.search(r"\.[A-Za-z0-9]{1,5}$|$", sample.name)
            (path := folder / f"image{suffix[0] if suffix else ''}").write_bytes(sample.data)
            return path
        colour = self._format != "pgm" and (sample.rgb() != sample.grey()[..., None]).any()
        image = Image.fromarray(sample.rgb() if colour else sample.grey())
        options: dict[str, Any] = {"quality": 95} if self._format == "jpg" else {}
        image.save(path := folder / f"image.{self._format}", dpi=(sample.dpi,) * 2, **options)
        return path

    def _run(self, words: list[str], folder: str, **files: Path) -> bytes:
        def filled(word: str) -> str:
            return re.sub(r"\{(\w+)\}", lambda found: str(files.get(found[1], found[0])), word)

        program = Path(words[0]).name
        try:
            done = subprocess.run(
                list(map(filled, words)),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._seconds,
            )
        except subprocess.TimeoutExpired:
            raise MatcherError(f"{program} took over its timeout of {self._seconds:g} s") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-_SHOWN_CHARACTERS:]
            raise MatcherError(f"{program} ended with status {done.returncode}: {said}")
        return done.stdout


def _words(setting: str, text: str, *places: str) -> list[str]:
    if not all(place in text for place in places):
        raise InputError(f"command needs {setting}=PROGRAM, with {' and '.join(places)} in it")
    words = shlex.split(text.replace("\\", "/") if os.name == "nt" else text)
    program = Path(words[0]).expanduser()
    # A gallery remembers its settings, so they must work from any folder.
    found = (program.is_absolute() or program.name == words[0]) and shutil.which(program)
    if not found:
        raise MatcherError(f"cannot run {words[0]}; give a name on the PATH, or a full path")
    return [str(Path(found).absolute()), *words[1:]]
