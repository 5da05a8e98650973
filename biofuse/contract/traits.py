"""What people present: how traits are named, and which of them may be compared."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from biofuse.errors import InputError

#: The kind of a matcher that serves any trait.
ANY_KIND = "sample"


@dataclass(frozen=True)
class Trait:
    """Case, punctuation and the order of words do not matter in its `name` and `aliases`."""

    name: str
    #: As a matcher's `kind`, such as "fingerprint".
    kind: str
    aliases: tuple[str, ...] = ()
    #: True if a person has only one. False if the name does not say which, as "fingerprint".
    single: bool = True
    #: True for an image of several samples, such as a slap, which a reader splits.
    several: bool = False


def comparable(presented: Trait, enrolled: Trait) -> bool:
    """Whether samples of the two may be of one finger, one face, or the like."""
    either_unnamed = not (presented.single and enrolled.single)
    return presented.name == enrolled.name or (
        either_unnamed and presented.kind == enrolled.kind != ANY_KIND
    )


class Traits:
    """Those that plugins have declared. The first to declare a name keeps it."""

    def __init__(self) -> None:
        self._by_words: dict[frozenset[str], Trait] = {}
        self._declared: list[Trait] = []

    def __iter__(self) -> Iterator[Trait]:
        return iter(self._declared)

    def add(self, traits: Iterable[Trait]) -> None:
        for trait in traits:
            if not self.find(trait.name):
                self._declared.append(trait)
                for name in (trait.name, *trait.aliases):
                    self._by_words.setdefault(_words(name), trait)

    def find(self, name: str | None) -> Trait | None:
        return self._by_words.get(_words(name)) if name else None

    def of(self, name: str, kind: str = ANY_KIND) -> Trait:
        """A trait under a matcher of this kind. If nobody declared it, it is only itself."""
        declared = self.find(name)
        if declared and kind in (ANY_KIND, declared.kind):
            return declared
        return Trait(name, kind, single=name != kind)

    def singles(self, kind: str) -> list[Trait]:
        """Those of a kind that a person has one of each, such as the ten fingers."""
        return [trait for trait in self if trait.single and trait.kind == kind]

    def spellings(self) -> list[str]:
        return [name for trait in self for name in (trait.name, *trait.aliases)]

    def spelled_as(self, name: str, held: Collection[str]) -> str:
        """As a gallery that holds these traits spells it."""
        if name in held or not (declared := self.find(name)):
            return name
        spellings = (declared.name, *declared.aliases)
        typed = (one for one in spellings if _words(one) == _words(name))
        return next((one for one in held if self.find(one) is declared), None) or next(typed)


def trait_name(text: str) -> str:
    """`Right Index`, `right-index` and `right_index` are one trait."""
    return re.sub(r"[\s/_-]+", "_", unicodedata.normalize("NFC", text.strip().casefold()))


def checked_trait(text: str) -> str:
    if not trait_name(text).strip("_"):
        raise InputError("a trait needs a name, such as right_index or face")
    return trait_name(text)


@lru_cache(1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))
