"""Runs one command on toy samples in a child process, for the parent to interrupt."""

import multiprocessing
import os
import signal
import sys
import time

import filelock  # noqa: F401 - loaded ahead, so that the interruptions land in our own code
from click.testing import CliRunner

import biofuse
from biofuse.cli import main
from biofuse.index import parameters as index_parameters
from biofuse.search import parameters as gallery_parameters
from biofuse.storage import connection
from biofuse.storage import parameters as storage_parameters
from tests import toys

# A fork server starts children quickly, and holds no JVM.
CONTEXT = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
CONTEXT.set_forkserver_preload([__name__])


class Slow(toys.Toy):
    def extract(self, sample):
        time.sleep(0.0005)
        return super().extract(sample)


class _Steps:
    """Counts SQL statements and renames, and kills the process just before a chosen one."""

    def __init__(self, killed_at):
        self.count, self._killed_at, opening = 0, killed_at, connection._connect

        def traced(*arguments):
            db = opening(*arguments)
            db.set_trace_callback(self.step)
            return db

        connection._connect = traced
        # With so few pages in memory, the file is written before a transaction's end.
        storage_parameters.CACHE_BYTES = 2**15
        sys.addaudithook(lambda event, _: event == "os.rename" and self.step(event))

    def step(self, _):
        self.count += 1
        if self.count == self._killed_at:
            os.kill(os.getpid(), signal.SIGKILL)


def _run(arguments, file_limit, killed_at, pipe):
    # A shell's background jobs inherit an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    steps = _Steps(killed_at)
    biofuse.register(Slow)
    gallery_parameters.COMMIT_SECONDS, index_parameters.CHUNK = 0.005, 20
    if file_limit:
        import resource  # Windows has none.

        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    pipe.send("ready")
    result = CliRunner().invoke(main, list(map(str, arguments)))
    pipe.send((result.exit_code, result.stderr, steps.count))


class WriterProcess:
    def __init__(self, arguments, file_limit=0, killed_at=None):
        self._pipe, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_run, args=(arguments, file_limit, killed_at, theirs))
        self.process.start()
        theirs.close()
        assert self._pipe.recv() == "ready"

    def outcome(self):
        """Its exit status, error output and steps; None if it died first."""
        self.process.join()
        with self._pipe:
            try:
                return self._pipe.recv()
            except EOFError:
                return None
