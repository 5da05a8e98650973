"""The gallery's format. A release only ever appends to `MIGRATIONS`.

Format N is what the first N migrations build. An older one is migrated when it is opened: in
place or, if it is read-only, in a copy in memory. So only the migrations know the older formats.

Ids are never reused, so that a search which began before a removal cannot fetch someone else's
template.
"""

from collections.abc import Callable, Sequence

from biofuse.storage import format_1, format_2, format_3, format_4
from biofuse.storage.queries import Transaction

APPLICATION_ID = int.from_bytes(b"bfus", "big")

#: A step is a statement, or a function of the connection. Foreign keys are off while they run.
MIGRATIONS: list[Sequence[str | Callable[[Transaction], None]]] = [
    format_1.STEPS,
    format_2.STEPS,
    format_3.STEPS,
    format_4.STEPS,
]
FORMAT = len(MIGRATIONS)
