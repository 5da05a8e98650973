"""Draw the synthetic fingerprints in fixtures/prints, and this format's gallery and delivery."""

from __future__ import annotations

import io
from pathlib import Path

from PIL import Image

from biofuse import Gallery, Sample, private_folder
from biofuse.samples.synthetic import SyntheticFinger
from biofuse.storage.schema import FORMAT

FIXTURES = Path(__file__).parents[2] / "fixtures"
PARTS = {"enroll": ("ada", "ben", "cy"), "probes": ("ada", "ben", "stranger")}
PEOPLE = ("ada", "ben", "cy", "stranger")


def draw_prints() -> None:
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


def make_gallery(path: Path) -> None:
    """Large enough for pivots and a calibration. Samples go in as bytes, so it records no path."""

    def drawn(seed: int, impression: int) -> dict[str, Sample]:
        buffer = io.BytesIO()
        Image.fromarray(SyntheticFinger(seed).impression(impression)).save(buffer, "PNG")
        return {"right_index": Sample(buffer.getvalue())}

    with Gallery(path, create=True) as gallery:
        gallery.enroll(_known() | {f"synthetic-{seed}": drawn(seed, 0) for seed in range(47)})
        gallery.calibrate({f"synthetic-{seed}": drawn(seed, 1) for seed in range(6)})


def make_delivery(path: Path) -> None:
    """Two people, a field and an erasure."""
    with private_folder() as folder, Gallery(folder / "north.db", create=True) as gallery:
        gallery.configure(site="north")
        gallery.enroll(_known(), fields={"ada": {"born": "1980"}})
        gallery.remove("cy")
        gallery.changes(path, plain=True)


def _known() -> dict[str, dict[str, Sample]]:
    return {
        folder.name: {file.stem: Sample(file.read_bytes()) for file in sorted(folder.iterdir())}
        for folder in sorted((FIXTURES / "prints" / "enroll").iterdir())
    }


def draw_heic(path: Path) -> None:
    import pillow_heif

    with Image.open(FIXTURES / "prints" / "probes" / "ben" / "left_index.png") as image:
        pillow_heif.from_pillow(image.convert("RGB")).save(path, quality=60)


def main() -> None:
    draw_prints()
    if not (path := FIXTURES / "ben-left-index.heic").exists():
        draw_heic(path)
    # A released format's gallery must stay as that release wrote it.
    if not (path := FIXTURES / f"gallery-format-{FORMAT}.db").exists():
        make_gallery(path)
    if not (path := FIXTURES / f"delivery-format-{FORMAT}.db").exists():
        make_delivery(path)


if __name__ == "__main__":
    main()
