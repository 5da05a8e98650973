"""The service's limits. All were chosen, to bound its memory."""

#: Bytes in one request, by default.
UPLOAD_BYTES = 32 * 2**20
#: Files in one request.
MOST_FILES = 64
#: Seconds for an upload. A client that stalls holds one of the few places for requests.
UPLOAD_SECONDS = 60
#: Requests in hand at once for each core, by default.
REQUESTS_A_CORE = 8
#: Exchanges open at once, and the seconds that each may last.
MOST_EXCHANGES, EXCHANGE_SECONDS = 256, 300
#: Characters in a token, if other machines can reach the service.
SHORTEST_TOKEN = 16
#: Seconds that the command line waits for a connection, for an answer, and for a busy server.
CONNECT_SECONDS, ANSWER_SECONDS, BUSY_SECONDS = 10, 3600, 60
