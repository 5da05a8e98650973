"""Reading the big-endian fields of an ISO 19794 or ANSI INCITS record, never past its end."""

from __future__ import annotations

import struct

from biofuse_containers.parts import unreadable


class Cursor:
    def __init__(self, data: bytes, name: str, at: int = 0) -> None:
        #: `name` is what messages call the record.
        self.data, self.name, self.at = data, name, at

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, size: int) -> bytes:
        if not 0 <= size <= self.left:
            detail = f", which ask for {size - self.left} more byte(s)" if size > 0 else ""
            raise unreadable(
                f"the {self.name} is truncated or damaged: "
                f"its content does not fit its lengths{detail}"
            )
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f">{layout}", self.take(struct.calcsize(f">{layout}")))

    def block(self) -> Cursor:
        """The next block, whose first four bytes are its length, placed after those."""
        return Cursor(self.take(self.number(4) - 4), self.name)

    def skip_capture_header(self, certified: int) -> None:
        """What each representation of the 2011 editions begins with: the date and the device,
        then qualities, and the device's certificates if the record has any."""
        self.take(14)
        self.take(5 * self.number(1))
        if certified:
            self.take(3 * self.number(1))
