"""The storage layer's tuned constants. All were chosen."""

#: Seconds that a transaction waits for another process's.
BUSY_SECONDS = 60
#: Seconds that a second writer waits for the first.
WRITER_WAIT_SECONDS = 5.0
#: Bytes up to which a file is checked whole before it is used. More would slow every command.
VERIFIED_BYTES = 16 * 2**20
#: Bytes in a page of a new gallery. Larger pages load a segment quicker, and slow a small write.
PAGE_BYTES = 16 * 2**10
#: Bytes of pages that a connection keeps. They hold a million people's indexes while enrolling.
CACHE_BYTES = 32 * 2**20
#: Compiled statements that a connection keeps, which must be all that we have. Once that cache is
#: full, the binding lets new statements displace one another, and compiles each at every use.
STATEMENTS_KEPT = 2048
#: Templates in a segment. A removal reads one whole, and a search pays for each.
SEGMENT_TEMPLATES = 2048
#: Entries of the change log. A process that has missed more loads its index again.
CHANGES_KEPT = 50_000
#: Damaged records that a refused backup names.
DAMAGE_NAMED = 20
#: Characters in a new key. A copy of the file can be guessed at without limit.
SHORTEST_KEY = 8
#: Seconds for which a gallery counts as in use, and how many times its own duration a step of a
#: long job then pauses.
IN_USE_SECONDS, PAUSE_PER_STEP = 1.0, 1.0
