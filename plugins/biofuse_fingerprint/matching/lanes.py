"""Operations on 64 one-byte lanes at once, which take addresses and check no bounds.

They are written as LLVM vectors because numba widens bytes to 64 bits before it vectorises. LLVM
splits a vector into the registers that the processor has: AVX-512, AVX2, SSE or NEON.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from biofuse_fingerprint.matching.sketch import KEY_SHIFT, NEIGHBOURS

# One cache line.
LANES = 64
_BYTE, _WORD, _INT, _LONG = map(ir.IntType, (8, 16, 32, 64))
_ROW, _HALF_ROW = ir.VectorType(_BYTE, LANES), ir.VectorType(_BYTE, LANES // 2)


def _at(builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


def _everywhere(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_ROW, None), builder.trunc(value, _BYTE), _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LANES), None))


def _rows(builder: Any, table: Any, words: Any, minutia: Any, kind: Any) -> list[Any]:
    """With its lower bits cleared, a word is its row's offset in eighths of a row."""
    own, rows = builder.gep(words, [builder.mul(minutia, _LONG(NEIGHBOURS))]), []
    for neighbour in range(NEIGHBOURS):
        word = builder.load(builder.gep(own, [_LONG(neighbour)]), align=1)
        offset = builder.and_(builder.zext(word, _LONG), _LONG(-(2**KEY_SHIFT)))
        row = builder.bitcast(builder.gep(table, [offset]), kind.as_pointer())
        rows.append(builder.load(row, align=1))
    return rows


def _raise(builder: Any, best: Any, total: Any) -> None:
    before = builder.load(best)
    builder.store(builder.select(builder.icmp_unsigned(">", total, before), total, before), best)


@intrinsic
def raise_to_similarity(context: Any, table: Any, words: Any, count: Any, lanes: Any) -> Any:
    """For each of `count` minutiae: lanes = max(lanes, the sum of its keys' table rows)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, words = _at(builder, arguments[0], _LONG), _at(builder, arguments[1], _WORD)
        lanes = _at(builder, arguments[3], _ROW)
        best = cgutils.alloca_once_value(builder, builder.load(lanes, align=1))
        with cgutils.for_range(builder, arguments[2]) as loop:
            rows = _rows(builder, table, words, loop.index, _ROW)
            _raise(builder, best, reduce(builder.add, rows))
        builder.store(builder.load(best), lanes, align=1)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp, types.intp, types.intp), generate


@intrinsic
def raise_to_coarse(context: Any, table: Any, words: Any, count: Any, lanes: Any) -> Any:
    """The same for a coarse table, whose byte has a cell of three bits in each half.

    The lower halves are the first 32 lanes. Two rows add up without a carry between the halves.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, words = _at(builder, arguments[0], _INT), _at(builder, arguments[1], _WORD)
        lanes, four = _at(builder, arguments[3], _ROW), ir.Constant(_HALF_ROW, [4] * (LANES // 2))
        best = cgutils.alloca_once_value(builder, builder.load(lanes, align=1))
        with cgutils.for_range(builder, arguments[2]) as loop:
            rows = _rows(builder, table, words, loop.index, _HALF_ROW)
            twos = [builder.add(*rows[at : at + 2]) for at in range(0, NEIGHBOURS, 2)]
            upper = reduce(builder.add, [builder.lshr(two, four) for two in twos])
            lower = builder.sub(reduce(builder.add, twos), builder.shl(upper, four))
            in_order = ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))
            _raise(builder, best, builder.shuffle_vector(lower, upper, in_order))
        builder.store(builder.load(best), lanes, align=1)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp, types.intp, types.intp), generate


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start loading a cache line that will be read once. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _INT, _INT, _INT])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [_at(builder, arguments[0], _BYTE), _INT(0), _INT(0), _INT(1)])
        return context.get_dummy_value()

    return types.void(types.intp), generate


@intrinsic
def fill(context: Any, lanes: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(_everywhere(builder, arguments[1]), _at(builder, arguments[0], _ROW), align=1)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp), generate


@intrinsic
def squared_excess(context: Any, lanes: Any, level: Any) -> Any:
    """The sum over the lanes of (lane − level)². No lane may be below the level."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_at(builder, arguments[0], _ROW), align=1)
        wide = ir.VectorType(_INT, LANES)
        excess = builder.zext(builder.sub(lanes, _everywhere(builder, arguments[1])), wide)
        add_up = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_INT, [wide]), f"llvm.vector.reduce.add.v{LANES}i32"
        )
        return builder.call(add_up, [builder.mul(excess, excess)])

    return types.int32(types.intp, types.intp), generate


@intrinsic
def above(context: Any, lanes: Any, level: Any) -> Any:
    """A bit for each lane that is above the level."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_at(builder, arguments[0], _ROW), align=1)
        higher = builder.icmp_unsigned(">", lanes, _everywhere(builder, arguments[1]))
        return builder.bitcast(higher, _LONG)

    return types.int64(types.intp, types.intp), generate


@intrinsic
def count_bits(context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
