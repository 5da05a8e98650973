"""Fuzz one of our own parsers, guided by coverage: `python -m tools.fuzz READER`.

It needs `pip install atheris`. It stops at the first input that raises anything but `SampleError`,
takes over a second of CPU time or allocates too much, and saves that input in the current folder.
"""

from __future__ import annotations

import argparse
import base64
import gc
import inspect
import tempfile
import time
import tracemalloc
from pathlib import Path

import biofuse_containers
from biofuse import Reader, Sample, SampleError
from biofuse.matchers.readers import Base64
from tools.data import containers as write

READERS = {reader.name: reader() for reader in biofuse_containers.biofuse_readers()}
_FUZZED = {**READERS, Base64.name: Base64()}
_MOST_SECONDS, _MOST_BYTES, _MOST_BYTES_A_BYTE = 1.0, 4 * 2**20, 200
_LONGEST_INPUT = 2**14
_GUIDING = ("biofuse_containers.", Base64.__module__)
# Most changes to a transaction break a length. After this mark come a record's type and fields,
# which are given true lengths, so that the fuzzer gets as far as their meaning.
_UNFRAMED = b"*"


def seeds(name: str) -> list[bytes]:
    """Small, sound, synthetic files that between them use every layout of a reader."""
    minutiae = [(10 + 37 * n % 200, 15 + 53 * n % 300, 47 * n % 360, 1 + n % 2) for n in range(6)]
    pictures = [
        write.Picture(bytes(range(12)), 4, 3, raw=True),
        write.Picture(bytes(range(24)), 4, 3, raw=True, bits=12),
        write.Picture(bytes(range(36)), 4, 3, raw=True, bits=24),
        write.Picture(write.lossless_jpeg([[0, 90], [255, 7]]), 2, 2),
    ]
    if name == "xyt":
        text = write.xyt(minutiae)
        sheet = "x;y;t;q\r\n" + text.decode().replace(" ", ";")
        return [text, write.xyt(minutiae, m1=True), sheet.encode("utf-16")]
    if name == "base64":
        text = base64.encodebytes(seeds("minutiae-records")[0])
        return [text, b'"data:image/png;base64,' + text + b'"', text.decode().encode("utf-16")]
    if name == "minutiae-records":
        fingers = [(2, minutiae), (0, minutiae[:2]), (13, minutiae[:1])]
        return [write.minutiae_record(e, fingers, extended=b"ab") for e in write.MINUTIAE_EDITIONS]
    if name == "image-records":
        slap = write.slap_data({2: (0, 0, 2, 2), 3: (1, 0, 3, 1, 2, 2)}, [5])
        return [
            write.finger_record(edition, [(13, one), (7, one), (22, one)], extended=slap)
            for edition in write.IMAGE_EDITIONS
            for one in pictures
        ] + [write.face_record(edition, pictures[3:] * 2) for edition in ("iso2005", "iso2011")]
    outlines: dict[int, write.Value] = {
        18: [(5, "XX")],
        21: [(2, 0, 2, 0, 3)],
        25: [(3, 3, 0, 0, 3, 0, 2, 2)],
    }
    records = [
        write.tagged(2, {2: 0, 84: [(4, "UP")]}),
        *(write.type_4(one, 13, idc=7) for one in pictures[::3]),
        *(write.type_14(one, 13, outlines) for one in pictures),
        *(write.type_10(one) for one in pictures[2:]),
        *(write.type_9(minutiae, 3, layout) for layout in write.TYPE_9_LAYOUTS),
    ]
    return [write.transaction(*records), *(write.transaction(one) for one in records[1:])]


def outcome(reader: Reader, data: bytes, dpi: float | None = None) -> list[bytes] | str | None:
    """The parts' bytes, or the reason for a refusal. Any other exception is a fault."""
    try:
        parts = reader.split(Sample(data, f"file{reader.suffixes[0]}", dpi=dpi))
    except SampleError as error:
        return str(error)
    return None if parts is None else [part.data for part in parts]


def _check(reader: Reader, data: bytes) -> None:
    if data.startswith(_UNFRAMED) and len(data) > 1:
        data = write.transaction(write.framed(data[1], data[2:]))
    tracemalloc.reset_peak()
    started, held = time.process_time(), tracemalloc.get_traced_memory()[0]
    outcome(reader, data, 1000 if len(data) % 3 == 0 else None)
    if (seconds := time.process_time() - started) > _MOST_SECONDS:
        raise RuntimeError(f"it took {seconds:.1f} s")
    taken = tracemalloc.get_traced_memory()[1] - held
    if taken > _MOST_BYTES + _MOST_BYTES_A_BYTE * len(data):
        raise RuntimeError(f"it allocated {taken:,} bytes")


def _unframed(transaction: bytes) -> bytes:
    """A seed's one tagged record, in the form that `_check` frames."""
    length, _, fields = transaction.partition(b"\x1c")[2].partition(b"\x1d")
    kind = length.partition(b".")[0]
    return _UNFRAMED + bytes([int(kind)]) + fields[:-1] if kind.isdigit() else transaction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=_FUZZED)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    import atheris

    reader, inputs = _FUZZED[arguments.reader], seeds(arguments.reader)
    # Libraries are imported on first use, which is not what is measured.
    for data in inputs:
        outcome(reader, data)
    if arguments.reader == "ansi-nist":
        inputs += map(_unframed, inputs[1:])
    for one in gc.get_objects():
        if inspect.isfunction(one) and (one.__module__ or "").startswith(_GUIDING):
            atheris.instrument_func(one)
    corpus = Path(tempfile.mkdtemp(prefix="biofuse-fuzz-"))
    for place, data in enumerate(inputs):
        (corpus / str(place)).write_bytes(data)
    options = {"max_total_time": arguments.seconds, "seed": arguments.seed, "timeout": 120}
    options |= {"max_len": _LONGEST_INPUT, "print_final_stats": 1}
    tracemalloc.start()
    atheris.Setup(
        ["fuzz", str(corpus), *(f"-{key}={value}" for key, value in options.items())],
        lambda data: _check(reader, data),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
