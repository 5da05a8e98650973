"""Galleries of real MINEX prints among synthetic distractors, built by the real command."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from biofuse import Matcher, Sample, SampleError, workers
from biofuse_fingerprint.learned import Fingerprint
from biofuse_sourceafis.matcher import SourceAfis
from tools.data import datasets
from tools.data.distractors import Distractors


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


# A child's peak memory counts that of its parent at the fork, so a small process stands between.
_MEASURE = """import resource, subprocess, sys
run = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(0 if run.returncode in (0, 1) else run.stderr or 1)"""


def command_cost(*arguments: str | Path) -> Cost:
    """Of one `biofuse` command in a new process."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "biofuse", *arguments]
    started = time.perf_counter()
    peak = int(subprocess.check_output(command))
    return Cost(
        time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10)
    )


class Builder:
    """Keeps what it builds in `work`, and builds nothing twice."""

    def __init__(self, work: Path, *, alone: bool = False) -> None:
        """With `alone`, galleries have SourceAFIS, and not the default matcher."""
        self.work, self.alone = work / "alone" if alone else work, alone
        #: SourceAFIS's own templates, and those that are enrolled.
        self.real = self._extracted(work, SourceAfis())
        self.enrolled = self.real if alone else self._extracted(work, Fingerprint())
        self.distractors = Distractors(list(self.enrolled.values()))
        self.work.mkdir(exist_ok=True)

    def split(self, fingers: int) -> datasets.Split:
        return datasets.minex(self.work / f"minex-{fingers}", four_fingers=fingers == 4)

    def gallery(self, people: int, fingers: int) -> tuple[Path, Cost]:
        """The gallery, and what enrolling its templates cost."""
        path = self.work / f"gallery-{people}x{fingers}.db"
        record = path.with_suffix(".json")
        if not record.exists():
            path.unlink(missing_ok=True)
            pattern = self.split(fingers).pattern.replace(".png", ".cbor")
            alone = ("--matcher", "sourceafis") if self.alone else ()
            cost = command_cost(
                "enroll",
                path,
                self.folder(people, fingers),
                "--pattern",
                pattern,
                "--no-check",
                *alone,
            )
            record.write_text(json.dumps(asdict(cost)))
        return path, Cost(**json.loads(record.read_text()))

    def folder(self, people: int, fingers: int) -> Path:
        folder = self.work / f"templates-{people}x{fingers}"
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            stems = sorted(file.stem for file in self.split(fingers).enroll.iterdir())
            stems = [stem for stem in stems if f"a/{stem}" in self.enrolled][: people * fingers]
            for stem in stems:
                (partial / f"{stem}.cbor").write_bytes(self.enrolled[f"a/{stem}"])
            real_people = len({stem[:3] for stem in stems}) if fingers == 4 else len(stems)
            for seed in range((people - real_people) * fingers):
                trait = f"_{datasets.FOUR_FINGERS[seed % 4]}" if fingers == 4 else ""
                name = f"synthetic-{seed // fingers}{trait}.cbor"
                (partial / name).write_bytes(self.distractors.template(seed))
            partial.rename(folder)
        return folder

    def _extracted(self, work: Path, matcher: Matcher) -> dict[str, bytes]:
        """Of the MINEX prints that the matcher takes."""
        root = datasets.data_folder() / "fingerprints" / "minex"

        def template(image: Path) -> tuple[str, bytes]:
            name = f"{image.parent.name}/{image.stem}"
            kept = work / matcher.name / f"{name}.cbor"
            if not kept.exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                try:
                    kept.write_bytes(matcher.dump(matcher.extract(Sample.read(image))))
                except SampleError:
                    kept.touch()
            return name, kept.read_bytes()

        made = workers.POOL.map(template, sorted(root.glob("*/*.png")))
        return {name: data for name, data in made if data}
