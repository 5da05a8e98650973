"""A Dask cluster: an executor, so that work takes the same path as on local threads, and a place
to keep values on chosen workers."""

from __future__ import annotations

import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from biofuse.errors import BiofuseError, InputError, ShardsUnavailable

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 30


@dataclass(frozen=True, repr=False)
class _Sealed:
    """Dask logs the arguments of a task that fails, and ours are images and templates."""

    content: Any


@dataclass(frozen=True)
class _Shared:
    future: Any


class WorkerLost(Exception):
    """A worker has gone, with the values that it held."""


@dataclass
class Placed:
    """A value that one worker holds for as long as this object lives."""

    worker: str
    future: Any
    lost: bool = False

    @property
    def is_there(self) -> bool:
        return (
            not self.lost
            and self.future.status == "finished"
            and self.future.client.status == "running"
        )


def _timeout_error() -> type[Exception]:
    """Dask's. Importing asyncio would slow every command that uses no cluster."""
    import asyncio

    return asyncio.TimeoutError


def _run_at(task: _Sealed, *values: _Sealed) -> _Sealed:
    return _Sealed(pickle.loads(task.content)(*(value.content for value in values)))


def _run(task: _Sealed, *shared: _Sealed) -> Any:
    """A None among the arguments' seals is the place of the next shared value."""
    call, arguments = task.content
    values = iter(shared)
    return call(*((argument or next(values)).content for argument in arguments))


def _keep(value: _Sealed) -> _Sealed:
    return value


class _Watched(Future[Any]):
    """A task's future. Dask's own would wait for ever once the last worker has gone."""

    def __init__(self, task: Future[Any], cluster: Cluster) -> None:
        super().__init__()
        self._task, self._cluster = task, cluster

    def cancel(self) -> bool:
        return self._task.cancel()

    def result(self, timeout: float | None = None) -> Any:
        last_seen = time.monotonic()
        while timeout is None and not wait([self._task], 1).done:
            if self._cluster.workers():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _WORKER_SECONDS:
                raise ShardsUnavailable("the cluster has no worker left; start one")
        return self._task.result(timeout)


class Cluster(Executor):
    """It connects again if its scheduler has been restarted."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect, self._connecting = connect, threading.Lock()
        self._client = connect()
        self._executor = self._client.get_executor(pure=False)

    def close(self) -> None:
        self._client.close()

    def share(self, value: object) -> _Shared:
        """Sent once. The scheduler keeps the recipe, so it outlives any worker."""
        return _Shared(self._client.submit(_keep, _Sealed(value), pure=False))

    def submit(self, call: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        sealed = [None if isinstance(a, _Shared) else _Sealed(a) for a in arguments]
        shared = [a.future for a in arguments if isinstance(a, _Shared)]
        with self._connection():
            return _Watched(self._executor.submit(_run, _Sealed((call, sealed)), *shared), self)

    def workers(self) -> list[str]:
        with self._connection():
            return sorted(self._client.nthreads())

    def place(self, value: object, worker: str) -> Placed:
        with self._connection():
            try:
                (future,) = self._client.scatter(
                    [_Sealed(value)], workers=[worker], hash=False, timeout=_CONNECT_SECONDS
                )
            except (OSError, _timeout_error(), KeyError):
                raise WorkerLost from None
        return Placed(worker, future)

    def start_at(self, values: Sequence[Placed], task: Callable[..., Any]) -> Callable[[], Any]:
        """Start `task(*values)` on the worker that holds them. The result waits for its answer."""
        from distributed import KilledWorker

        worker, held = values[0].worker, [value.future for value in values]
        future = None
        with self._connection(), suppress(CancelledError):
            # As bytes, so that the scheduler does not unpack it.
            sealed = _Sealed(pickle.dumps(task))
            future = self._client.submit(_run_at, sealed, *held, workers=[worker], pure=False)

        def answer() -> Any:
            while future is not None:
                try:
                    with self._connection():
                        return future.result(timeout=1).content
                except _timeout_error():
                    if worker not in self.workers():
                        break
                except (CancelledError, KilledWorker):
                    break
            for value in values:
                value.lost = True
            raise WorkerLost

        return answer

    @contextmanager
    def _connection(self) -> Iterator[None]:
        with self._connecting, suppress(OSError):
            if self._client.status != "running":
                client, self._client = self._client, self._connect()
                self._executor = self._client.get_executor(pure=False)
                client.close(timeout=1)
        try:
            if self._client.status == "running":
                yield
                return
        except _timeout_error():
            raise
        except (OSError, RuntimeError):
            pass
        raise ShardsUnavailable("the cluster's scheduler no longer answers")


@contextmanager
def connected(address: str | None) -> Iterator[Cluster | None]:
    """None, for local threads, if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Dask; install biofuse with the extra [cluster]"
        ) from None
    try:
        cluster = Cluster(partial(Client, address, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({type(error).__name__})"
        ) from None
    with closing(cluster):
        deadline = time.monotonic() + _WORKER_SECONDS
        while not cluster.workers():
            if time.monotonic() > deadline:
                raise InputError(
                    f"{address} has no workers; start one with `dask worker {address}`"
                )
            time.sleep(0.2)
        try:
            yield cluster
        except KilledWorker:
            raise BiofuseError(
                "one task killed every worker that tried it; see their logs"
            ) from None
