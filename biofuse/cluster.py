"""A Dask cluster as an executor, so that work takes the same path as on local threads."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from biofuse.errors import BiofuseError, InputError

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 30


@dataclass(frozen=True, repr=False)
class _Sealed:
    """Dask logs the arguments of a task that fails, and ours are images and templates."""

    content: Any


@dataclass(frozen=True)
class _Shared:
    future: Any


def _run(task: _Sealed, *shared: _Sealed) -> Any:
    """A None among the arguments' seals is the place of the next shared value."""
    call, arguments = task.content
    values = iter(shared)
    return call(*((argument or next(values)).content for argument in arguments))


def _keep(value: _Sealed) -> _Sealed:
    return value


class _Cluster(Executor):
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    def share(self, value: object) -> _Shared:
        """Sent once. The scheduler keeps the recipe, so it outlives any worker."""
        return _Shared(self._client.submit(_keep, _Sealed(value), pure=False))

    def submit(self, call: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        sealed = [None if isinstance(a, _Shared) else _Sealed(a) for a in arguments]
        shared = [a.future for a in arguments if isinstance(a, _Shared)]
        return self._executor.submit(_run, _Sealed((call, sealed)), *shared)


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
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
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({type(error).__name__})"
        ) from None
    with client:
        deadline = time.monotonic() + _WORKER_SECONDS
        while not client.nthreads():
            if time.monotonic() > deadline:
                raise InputError(
                    f"{address} has no workers; start one with `dask worker {address}`"
                )
            time.sleep(0.2)
        try:
            yield _Cluster(client)
        except KilledWorker:
            raise BiofuseError(
                "one task killed every worker that tried it; see their logs"
            ) from None
