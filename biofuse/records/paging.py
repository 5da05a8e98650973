"""One part of a long list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from biofuse.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: tuple[Item, ...]
    #: The length of the whole list.
    total: int

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)


def check_page(offset: int, limit: int | None) -> None:
    if not (0 <= offset < 2**63 and (limit is None or 0 < limit < 2**63)):
        raise InputError("a page starts at 0 or later, and its limit is at least 1")
