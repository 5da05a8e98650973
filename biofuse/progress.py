"""Progress bars, on standard error and only where it is a terminal."""

from __future__ import annotations

from typing import NoReturn

from tqdm import tqdm


def bar(label: str, total: int | None, unit: str) -> tqdm[NoReturn]:
    return tqdm(desc=label, total=total, unit=f" {unit}", disable=None, delay=0.5, leave=False)
