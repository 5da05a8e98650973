"""The real server, on a free loopback port."""

import threading
from contextlib import ExitStack, contextmanager

import httpx

from biofuse.server.guard import Limits
from biofuse.server.serving import listen, server_for

TOKEN = "a-token-for-the-tests"


@contextmanager
def served(gallery, **limits):
    """Gives an admin's client, unless a `token` is given: then the test sends its own."""
    with ExitStack() as stack:
        listener = stack.enter_context(listen("127.0.0.1", 0))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {} if "token" in limits else {"Authorization": f"Bearer {TOKEN}"}
        server = server_for(gallery, Limits(**{"token": TOKEN} | limits))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        client = stack.enter_context(
            httpx.Client(base_url=address, timeout=60, trust_env=False, headers=headers)
        )
        client.get("/health")
        yield client
