"""The fingers, as people name them."""

from __future__ import annotations

from itertools import product

from biofuse import Trait

KIND = "fingerprint"
_DIGITS = {
    "thumb": (),
    "index": ("forefinger", "fore", "pointer"),
    "middle": (),
    "ring": (),
    "little": ("pinky", "pinkie", "small"),
}


def _finger(hand: str, digit: str) -> Trait:
    words = product((hand, hand[0], f"{hand}_hand"), (digit, *_DIGITS[digit]), ("", "_finger"))
    name, *aliases = (f"{side}_{which}{word}" for side, which, word in words)
    return Trait(name, KIND, tuple(aliases))


def _of_either_hand(digit: str) -> Trait:
    aliases = [f"{which}_finger" for which in (digit, *_DIGITS[digit])]
    return Trait(digit, KIND, (*aliases, *["pinky"] * (digit == "little")), single=False)


#: In the order of the standards' position codes, from 1.
FINGERS = [_finger(hand, digit) for hand in ("right", "left") for digit in _DIGITS]
SLAPS = ("right_slap", "left_slap", "thumbs")
TRAITS = [
    *FINGERS,
    *(Trait(name, KIND, single=False, several=True) for name in SLAPS),
    Trait(KIND, KIND, ("finger",), single=False),
    *map(_of_either_hand, _DIGITS),
]
