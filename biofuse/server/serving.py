"""Binding an address and running the application on it."""

from __future__ import annotations

import socket
from contextlib import suppress

import uvicorn

from biofuse.errors import InputError
from biofuse.gallery.api import Gallery
from biofuse.server import parameters
from biofuse.server.app import create_app
from biofuse.server.guard import Limits
from biofuse.server.protocol import is_loopback


def listen(host: str, port: int, limits: Limits) -> socket.socket:
    if not is_loopback(host) and len(limits.token or "") < parameters.SHORTEST_TOKEN:
        raise InputError(
            f"{host} can be reached from other machines; set BIOFUSE_TOKEN to a secret of at "
            f"least {parameters.SHORTEST_TOKEN} characters"
        )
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


def server_for(gallery: Gallery, limits: Limits) -> uvicorn.Server:
    # An access log would be a record of whose names were asked about.
    config = uvicorn.Config(
        create_app(gallery, limits), access_log=False, log_level="warning", ws="none"
    )
    return uvicorn.Server(config)


def serve(gallery: Gallery, listener: socket.socket, limits: Limits) -> None:
    with suppress(KeyboardInterrupt):
        server_for(gallery, limits).run([listener])
