"""Compiled Hamming distances over bit planes, which hold the same bit of every code.

A search reads only the planes that its query names. It adds them up for 512 codes at once, in
counters that are bit planes too, with carry-save adders (Harley and Seal's method).
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from biofuse.contract.compiling import compiler

Words = NDArray[np.uint64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Signs = NDArray[np.int8]
Singles = NDArray[np.float32]

#: The words, and the codes, in one cache line of a plane.
LINE_WORDS, LINE_CODES = 8, 512
# A counter's binary digits, of which the last is its sign. And the planes that are added at once.
_DIGITS, _GROUP = 11, 16
# The bits of a float other than its sign.
_SIZE = 2**31 - 1
_LONG = ir.IntType(64)
_LINE = ir.VectorType(_LONG, LINE_WORDS)
_compiled = compiler([Path(__file__)], fastmath={"reassoc", "nsz"})


@_compiled
def fill_planes(codes: Words, planes: Words) -> None:
    """Transpose them in squares of 64 bits, by exchanging ever smaller blocks."""
    last, words = len(codes) - 1, codes.shape[1]
    squares = np.empty((LINE_WORDS, 64, words), np.uint64)
    for start in range(0, len(codes), LINE_CODES):
        for code in range(LINE_CODES):
            for word in range(words):
                squares[code // 64, code % 64, word] = codes[min(start + code, last), word]
        for square in squares:
            side, mask = 32, np.uint64(2**32 - 1)
            while side:
                for row in range(64):
                    for word in range(0 if row & side else words):
                        upper, lower = square[row, word], square[row | side, word]
                        differing = (upper >> np.uint64(side) ^ lower) & mask
                        square[row, word] = upper ^ differing << np.uint64(side)
                        square[row | side, word] = lower ^ differing
                side //= 2
                mask ^= mask << np.uint64(side)
        for bit in range(64 * words):
            for at in range(LINE_WORDS):
                # In each byte of a code, the first bit is the highest.
                planes[bit, start // 64 + at] = squares[at, bit % 64 ^ 7, bit // 64]


@_compiled
def strongest(values: Singles, count: int) -> tuple[Signs, NDArray[np.float64]]:
    """See `hamming.strongest`. Of values that tie, the first are taken."""
    signs, cosines = np.empty(values.shape, np.int8), np.empty(len(values))
    for row in range(len(values)):
        own, bits = values[row], values[row].view(np.int32)
        # Without its sign, a float's bits are in the order of its size. So they are bisected.
        low, high, spare = 0, _SIZE, count
        while low < high and spare:
            middle, larger = (low + high) // 2, 0
            for at in range(len(bits)):
                larger += int(np.int32(bits[at] & _SIZE) > np.int32(middle))
            low, high, spare = (
                (middle + 1, high, spare) if larger > count else (low, middle, count - larger)
            )
        for at in range(len(own)):
            signs[row, at] = (bits[at] & _SIZE > high) * (1 if own[at] > 0 else -1)
        for at in range(len(own) if spare and high else 0):
            if spare and bits[at] & _SIZE == high:
                signs[row, at], spare = 1 if own[at] > 0 else -1, spare - 1
        along = squares = 0.0
        for at in range(len(own)):
            along, squares = along + own[at] * signs[row, at], squares + own[at] * own[at]
        cosines[row] = along / math.sqrt(squares * (count - spare) + 1e-300)
    return signs, cosines


@intrinsic  # type: ignore[untyped-decorator]
def _add_group(context: Any, addresses: Any, counters: Any, lines: Any) -> Any:
    """Add the `_GROUP` planes whose addresses are listed at `addresses`.

    It is written in LLVM's vectors, since numba does not vectorise a loop over so many arrays.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        listed = builder.inttoptr(arguments[0], _LONG.as_pointer())
        starts = [builder.load(builder.gep(listed, [_LONG(at)])) for at in range(_GROUP)]
        *planes, sums = (builder.inttoptr(at, _LINE.as_pointer()) for at in (*starts, arguments[1]))
        with cgutils.for_range(builder, arguments[2]) as loop:
            own = builder.gep(sums, [builder.mul(loop.index, _LONG(_DIGITS))])
            places = [builder.gep(own, [_LONG(digit)]) for digit in range(_DIGITS)]
            digits = [builder.load(place, align=8) for place in places]

            def carried(group: list[Any]) -> Any:
                """Add 2ⁿ planes to the lowest n digits, and return the carry."""
                if not (half := len(group) // 2):
                    return builder.load(builder.gep(group[0], [loop.index]), align=8)
                first, second, at = carried(group[:half]), carried(group[half:]), half.bit_length()
                odd, before = builder.xor(first, second), digits[at - 1]
                digits[at - 1] = builder.xor(odd, before)
                return builder.or_(builder.and_(first, second), builder.and_(odd, before))

            carry = carried(planes)
            for at in range(_GROUP.bit_length() - 1, _DIGITS):
                digits[at], carry = builder.xor(digits[at], carry), builder.and_(digits[at], carry)
            for digit, place in zip(digits, places, strict=True):
                builder.store(digit, place, align=8)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, signature, words: builder.ctpop(words[0])


@_compiled
def _new_counters(count: int) -> Words:
    """By line, digit and word. One that straddled two cache lines would be slower."""
    size = -(-count // LINE_CODES) * _DIGITS * LINE_WORDS
    space = np.empty(size + LINE_WORDS, np.uint64)
    return space[-np.int64(space.ctypes.data) % 64 // 8 :][:size]


@_compiled
def _count(signs: Signs, planes: Words, radius: int, counters: Words, addresses: Ints) -> None:
    """Set each code's counter to its distance less `radius + 1`, so negative within the radius.

    The planes of the query's ones are subtracted, by adding them before all digits are inverted.
    """
    ones = zeros = 0
    first, step = np.int64(planes.ctypes.data), planes.strides[0]
    for bit in range(len(signs)):
        addresses[0, ones] = addresses[1, zeros] = first + bit * step
        ones, zeros = ones + (signs[bit] > 0), zeros + (signs[bit] < 0)
    for at in range(_GROUP):
        addresses[0, ones + at] = addresses[1, zeros + at] = first + len(signs) * step
    lines = len(counters) // (_DIGITS * LINE_WORDS)
    for line in range(lines):
        for digit in range(_DIGITS):
            start, value = (line * _DIGITS + digit) * LINE_WORDS, -(radius - ones >> digit & 1)
            for at in range(LINE_WORDS):
                counters[np.uint64(start + at)] = value
    for at in range(0, ones, _GROUP):
        _add_group(addresses[0].ctypes.data + 8 * at, counters.ctypes.data, lines)
    for at in range(len(counters)):
        counters[at] = ~counters[at]
    for at in range(0, zeros, _GROUP):
        _add_group(addresses[1].ctypes.data + 8 * at, counters.ctypes.data, lines)


@_compiled
def _digit(counters: Words, word: int, digit: int) -> np.uint64:
    """Of the 64 codes in this word of a plane."""
    line, within = np.uint64(word) // np.uint64(LINE_WORDS), np.uint64(word) % np.uint64(LINE_WORDS)
    return counters[(line * np.uint64(_DIGITS) + np.uint64(digit)) * np.uint64(LINE_WORDS) + within]


@_compiled
def _value(counters: Words, word: int, bit: int) -> int:
    total = 0
    for digit in range(_DIGITS):
        total |= int(np.int64(_digit(counters, word, digit)) >> bit & 1) << digit
    return total - 2 * (total & 2 ** (_DIGITS - 1))


@_compiled
def usual_distances(
    queries: Signs, planes: Words, count: int, deviations: float
) -> NDArray[np.float64]:
    """Means, and standard deviations. A distance counts as no more than so many below the mean."""
    counters, addresses = _new_counters(count), np.empty((2, len(planes) + _GROUP), np.int64)
    found, distances = np.empty((2, len(queries))), np.empty((-(-count // 64), 64), np.int32)
    in_order = distances.reshape(distances.size)[:count]
    no_radius = 0 * count - 1  # For a literal, numba would compile `_count` a second time.
    for row in range(len(queries)):
        _count(queries[row], planes, no_radius, counters, addresses)
        for word in range(len(distances)):
            for bit in range(64):
                distances[word, bit] = _value(counters, word, bit)
        least = 0
        for _ in range(3):
            total = squares = 0
            for at in range(len(in_order)):
                own = int(max(in_order[at], np.int32(least)))
                total, squares = total + own, squares + own * own
            mean = total / max(count, 1)
            spread = math.sqrt(max(squares / max(count, 1) - mean * mean, 1))
            least = int(mean - deviations * spread)
        found[0, row], found[1, row] = mean, spread
    return found


@_compiled
def near(queries: Signs, radii: Ints, planes: Words, live: Bools, ids: Ints, people: Ints) -> Ints:
    """See `hamming.Codes.near`."""
    counters, addresses = _new_counters(len(ids)), np.empty((2, len(planes) + _GROUP), np.int64)
    found, words, size = np.empty((0, 4), np.int64), -(-len(ids) // 64), 0
    for row in range(len(queries)):
        _count(queries[row], planes, radii[row], counters, addresses)
        most = size
        for word in range(words):
            most += _count_bits(_digit(counters, word, _DIGITS - 1))
        if most > len(found):
            found = _enlarged(found, 2 * most)
        for word in range(words):
            within = _digit(counters, word, _DIGITS - 1)
            while within:
                bit = _count_bits(~within & within - np.uint64(1))
                within &= within - np.uint64(1)
                code = 64 * word + bit
                if code < len(ids) and live[code]:
                    found[size, 0], found[size, 1], found[size, 2] = row, ids[code], people[code]
                    found[size, 3] = _value(counters, word, bit) + radii[row] + 1
                    size += 1
    return found[:size]


@_compiled
def _enlarged(rows: Ints, count: int) -> Ints:
    larger = np.empty((count, rows.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            larger[row, column] = rows[row, column]
    return larger
