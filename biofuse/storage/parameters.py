"""The storage layer's tuned constants. All were chosen."""

#: Seconds that a transaction waits for another process's.
BUSY_SECONDS = 60
#: Seconds that a second writer waits for the first.
WRITER_WAIT_SECONDS = 5.0
#: Bytes up to which a file is checked whole when it is opened. More would slow a cold search.
ALWAYS_VERIFIED_BYTES = 64 * 2**20
