"""Draw the synthetic fingerprints in fixtures/prints."""

from __future__ import annotations

from pathlib import Path

from PIL import Image

from biofuse.samples.synthetic import SyntheticFinger

FIXTURES = Path(__file__).parent.parent / "fixtures"
PARTS = {"enroll": ("ada", "ben", "cy"), "probes": ("ada", "ben", "stranger")}
PEOPLE = ("ada", "ben", "cy", "stranger")


def main() -> None:
    for impression, (part, people) in enumerate(PARTS.items()):
        for person in people:
            for hand, trait in enumerate(("right_index", "left_index")):
                pixels = SyntheticFinger(900 + 2 * PEOPLE.index(person) + hand).impression(
                    impression
                )
                path = FIXTURES / "prints" / part / person / f"{trait}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                # Sixteen greys halve the files.
                Image.fromarray(pixels // 16 * 17).save(path, optimize=True)


if __name__ == "__main__":
    main()
