"""MINEX hands, a finger at a time, against all four fingers at once."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

from biofuse import Gallery
from tools.data import datasets

HANDS = {"index and middle": datasets.FOUR_FINGERS, "ring and little": ("04", "05", "09", "10")}


@dataclass
class Tally:
    at_once: int = 0
    stepwise: int = 0
    wrong: int = 0
    asked_of_members: float = 0.0
    asked_of_strangers: float = 0.0


def compare(scratch: Path, fingers: tuple[str, ...]) -> Tally:
    """People 001–040 are members, and 041–050 strangers."""
    root, tally = datasets.data_folder() / "fingerprints" / "minex", Tally()

    def hand(card: str, person: str) -> dict[str, Path]:
        files = {finger: root / card / f"{person}_{finger}.png" for finger in fingers}
        return {finger: file for finger, file in files.items() if file.exists()}

    people = [f"{number:03}" for number in range(1, 51)]
    members = people[: datasets.MINEX_ENROLLED]
    with Gallery(scratch / "gallery.db", create=True) as gallery:
        gallery.enroll({person: hand("a", person) for person in members})
        for person in people:
            samples, exchange = hand("b", person), gallery.exchange()
            while trait := exchange.step.next_trait:
                exchange.present(trait, samples[trait])
            tally.at_once += gallery.identify(samples).person == person
            tally.stepwise += exchange.step.person == person
            tally.wrong += exchange.step.person not in (None, person)
            if person in members:
                tally.asked_of_members += len(exchange.step.presented) / len(members)
            else:
                tally.asked_of_strangers += len(exchange.step.presented) / (
                    len(people) - len(members)
                )
    return tally


def main() -> None:
    print("| fingers | at once | step by step | wrong | asked of members | of strangers |")
    print("|---" * 6 + "|")
    for name, fingers in HANDS.items():
        with tempfile.TemporaryDirectory() as scratch:
            t = compare(Path(scratch), fingers)
        print(
            f"| {name} | {t.at_once} of 40 | {t.stepwise} of 40 | {t.wrong} "
            f"| {t.asked_of_members:.2f} | {t.asked_of_strangers:.2f} |"
        )


if __name__ == "__main__":
    main()
