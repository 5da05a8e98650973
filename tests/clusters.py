"""A real Dask scheduler and worker processes on loopback, started as the docs say."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

_SHARED = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"


@contextmanager
def started(folder, workers, port=0):
    """Gives a client and the workers' processes. The workers know the toy matchers."""
    file = str(folder / "scheduler.json")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file]
            process = subprocess.Popen(
                command + _SHARED.split(),
                cwd=Path(__file__).parent.parent,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        processes = [
            start("worker", "--nthreads", "1", "--no-nanny", "--name", str(number))
            for number in range(workers)
        ]
        client = stack.enter_context(Client(scheduler_file=file, timeout=60, set_as_default=False))
        client.wait_for_workers(workers, timeout=60)
        client.run(_register_toys)
        yield client, processes


def _register_toys():
    import biofuse
    from tests import toys

    for matcher in toys.MATCHERS:
        biofuse.register(matcher)
