"""The service's limits. All were chosen, to bound its memory."""

#: Bytes in one request, by default.
UPLOAD_BYTES = 32 * 2**20
#: Files in one request.
MOST_FILES = 64
#: Commas and opening brackets in a JSON body. The most that a person's fields can hold is less.
MOST_JSON_VALUES = 250_000
#: Seconds for a request's body, and for each next part of it. A client that stalls holds one of the
#: few places for requests.
UPLOAD_SECONDS, STALLED_SECONDS = 60, 10
#: Requests in hand at once for each core, by default.
REQUESTS_A_CORE = 8
#: Seconds that a search waits for a core, before it starts all the same.
SEARCH_WAIT_SECONDS = 0.5
#: Exchanges open at once, and the seconds that each may last.
MOST_EXCHANGES, EXCHANGE_SECONDS = 256, 300
#: Characters in a token, if other machines can reach the service.
SHORTEST_TOKEN = 16
#: Seconds that the command line waits for a connection, for an answer, and for a busy server.
CONNECT_SECONDS, ANSWER_SECONDS, BUSY_SECONDS = 10, 3600, 60
#: Wrong tokens from one address that are not slowed, and the seconds that they count for.
FREE_FAILURES, FAILURES_KEPT_SECONDS = 5, 60
#: Seconds between that address's further tries, and the longest wait before one is refused.
TURN_SECONDS, LONGEST_WAIT_SECONDS = 1.0, 5.0
#: Addresses whose tries are remembered.
MOST_ADDRESSES = 10_000
#: Entries in one page of a list.
LONGEST_PAGE = 1000
#: Seconds that requests in hand get to finish when the service stops.
STOP_SECONDS = 10
