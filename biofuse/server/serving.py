"""Binding an address and running the application on it."""

from __future__ import annotations

import logging
import os
import signal
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from biofuse.errors import InputError
from biofuse.gallery import Gallery
from biofuse.server import parameters
from biofuse.server.app import create_app
from biofuse.server.guard import Limits

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tls:
    """PEM files. The certificate's may hold the key too."""

    certificate: Path
    key: Path | None = None

    def __post_init__(self) -> None:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InputError(
                "--tls-cert and --tls-key must be a PEM certificate and its private key, with no "
                f"password ({error.strerror})"
            ) from None


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host} port {port} ({error.strerror}); try another --port"
        ) from None
    # Connections inherit it. Without it an answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(gallery: Gallery, limits: Limits, tls: Tls | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(gallery, limits, lambda: server.should_exit),
        # Its access log would be a record of whose names were asked about.
        access_log=False,
        log_config=None,
        log_level="warning",
        ws="none",
        # A client must not choose the address under which its wrong tokens are counted.
        proxy_headers=False,
        timeout_graceful_shutdown=parameters.STOP_SECONDS,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    return server


def serve(
    gallery: Gallery, listener: socket.socket, limits: Limits, tls: Tls | None, *, own_process: bool
) -> None:
    """Until SIGTERM or Ctrl-C. Requests in hand get some time to finish."""
    server = server_for(gallery, limits, tls)
    if own_process:
        threading.Thread(target=_exit_in_time, args=[server], daemon=True).start()
    # uvicorn raises the signal again when it has stopped, which would otherwise kill the process.
    signal.signal(signal.SIGTERM, server.handle_exit)
    with suppress(KeyboardInterrupt):
        server.run([listener])
    _log.info("stopped")


def _exit_in_time(server: uvicorn.Server) -> None:
    """A thread at work cannot be cancelled. A write that is cut off is rolled back."""
    while not server.should_exit:
        time.sleep(0.2)
    time.sleep(parameters.STOP_SECONDS + 1)
    _log.info("stopped, with requests unfinished")
    os._exit(0)
