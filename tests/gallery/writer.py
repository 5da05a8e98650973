"""Runs one command on toy samples in a child process, for the parent to interrupt."""

import multiprocessing
import resource
import time

import filelock  # noqa: F401 - loaded ahead, so that the interruptions land in our own code
from click.testing import CliRunner

import biofuse
from biofuse.cli import main
from biofuse.gallery import parameters as gallery_parameters
from biofuse.index import parameters as index_parameters
from tests import toys

# A fork server starts children quickly, and holds no JVM.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])


class Slow(toys.Toy):
    def extract(self, sample):
        time.sleep(0.0005)
        return super().extract(sample)


def _run(arguments, file_limit, pipe):
    biofuse.register(Slow)
    gallery_parameters.COMMIT_SECONDS, index_parameters.CHUNK = 0.005, 20
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    pipe.send("ready")
    result = CliRunner().invoke(main, list(map(str, arguments)))
    pipe.send((result.exit_code, result.stderr))


class WriterProcess:
    def __init__(self, arguments, file_limit=0):
        self._pipe, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_run, args=(arguments, file_limit, theirs))
        self.process.start()
        theirs.close()
        assert self._pipe.recv() == "ready"

    def outcome(self):
        """Its exit status and error output; None if it died first."""
        self.process.join()
        with self._pipe:
            try:
                return self._pipe.recv()
            except EOFError:
                return None
