"""The registry's tuned constants. All were chosen."""

#: Fields of a person, and characters in a field's name and in its value.
MOST_FIELDS, LONGEST_FIELD_NAME, LONGEST_FIELD = 100, 100, 2000
#: Audit entries, and people to export, that are read in one transaction.
READ_TOGETHER, EXPORTED_TOGETHER = 2000, 100
#: Nats between a gallery's threshold and its matcher's own, beyond which `info` warns.
FAR_THRESHOLD = 6.0
#: Free bytes below which an audit entry, with its journal, may not fit.
LEAST_FREE_BYTES = 2**18
#: Source files that `info` looks for. A larger gallery would keep it waiting.
MOST_FILES_LOOKED_FOR = 20_000
#: Characters in a site's name.
LONGEST_SITE_NAME = 60
#: Records up to which a sync is one transaction, and the records in each transaction of a larger
#: one. Searches wait for a transaction, which takes about a millisecond a record.
JOINED_AT_ONCE, JOINED_TOGETHER = 200, 16
#: Passes of `changes` over a gallery that is being written. What is left goes in the next delivery.
MOST_PASSES = 3
