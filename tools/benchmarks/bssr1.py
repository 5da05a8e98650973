"""NIST's BSSR1 Set 1 through the replay plugin: four matchers alone, and fused."""

from __future__ import annotations

import tempfile
from pathlib import Path

from biofuse import Gallery, Identification, Options, Sample, read_scores
from tools.benchmarks.outcomes import penetration
from tools.data import datasets

TRAITS = {"face-C": "face", "face-G": "face", "finger-left": "left", "finger-right": "right"}


def _write(folder: Path, role: str, people: list[str]) -> Path:
    for person in people:
        for trait in set(TRAITS.values()):
            (folder / person / trait).mkdir(parents=True)
            (folder / person / trait / "1.id").write_text(f"{role} {person}")
    return folder


def fused(scratch: Path, methods: list[str]) -> dict[str, list[Identification]]:
    """All 517 are enrolled. Each half's probes calibrate the search for the other half."""
    files = {name: datasets.data_folder() / f"scores/bssr1-set1/{name}.csv" for name in TRAITS}
    matchers = [f"{TRAITS[name]}=replay:scores={file}" for name, file in files.items()]
    people = read_scores(files["face-G"]).templates.ids
    templates = _write(scratch / "templates", "template", people)
    answers: dict[str, list[Identification]] = {method: [] for method in methods}
    for half in (0, 1):
        with Gallery(scratch / f"{half}.db", create=True) as gallery:
            gallery.enroll(templates, matchers=matchers)
            gallery.calibrate(_write(scratch / f"labelled-{half}", "probe", people[1 - half :: 2]))
            for person in people[half::2]:
                attempt = dict.fromkeys(TRAITS.values(), Sample(f"probe {person}".encode(), person))
                for method in methods:
                    answers[method].append(gallery.identify(attempt, Options(method=method)))
    return answers


def rank_one(answers: list[Identification]) -> float:
    return sum(answer.probe.startswith(answer.candidates[0].person) for answer in answers) / len(
        answers
    )


def alone(name: str) -> float:
    table = read_scores(datasets.data_folder() / f"scores/bssr1-set1/{name}.csv")
    best = [max((s, n) for n, s in enumerate(row) if s == s)[1] for row in table.matrix().tolist()]
    return sum(
        table.templates.ids[n] == id_ for n, id_ in zip(best, table.probes.ids, strict=True)
    ) / len(best)


def main() -> None:
    print("| search | rank-1 | accepted at FPIR 0.001 | penetration |\n|---|---|---|---|")
    for name in TRAITS:
        print(f"| {name} alone | {alone(name):.1%} | | 25% |")
    with tempfile.TemporaryDirectory() as scratch:
        for method, answers in fused(Path(scratch), ["default", "exhaustive"]).items():
            accepted = sum(a.probe.startswith(a.person or " ") for a in answers) / len(answers)
            print(
                f"| fused, {method} | {rank_one(answers):.1%} | {accepted:.1%} "
                f"| {penetration(answers):.1%} |"
            )


if __name__ == "__main__":
    main()
