from __future__ import annotations

from pathlib import Path

import click

from biofuse import Gallery, InputError
from biofuse.cli import options
from biofuse.cli.output import complain


@click.command("serve")
@options.gallery
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token."
)
@click.option(
    "--token", envvar="BIOFUSE_TOKEN", show_envvar=True, help="Clients send it as a bearer token."
)
@click.option("--create", is_flag=True, help="Start with an empty gallery if there is none.")
@click.option(
    "--max-upload",
    type=click.IntRange(1),
    default=32,
    show_default=True,
    metavar="MB",
    help="The limit of one request.",
)
@click.option(
    "--max-requests",
    type=click.IntRange(1),
    metavar="N",
    help="Requests in hand at once; more get 503.  [default: 8 a core]",
)
@options.scheduler
def command(
    gallery: Path,
    port: int,
    host: str,
    token: str | None,
    create: bool,
    max_upload: int,
    max_requests: int | None,
    scheduler: str | None,
) -> None:
    """Serve a gallery over HTTP, with a page at / and the API's documentation at /docs."""
    try:
        from biofuse.server.guard import Limits
        from biofuse.server.serving import listen, serve
    except ImportError as error:
        raise InputError(
            f"serving needs {error.name}; install biofuse with the extra [serve]"
        ) from None
    limits = Limits(token=token or None, upload_bytes=max_upload * 2**20, requests=max_requests)
    with (
        listen(host, port, limits) as socket,
        Gallery(gallery, create=create, scheduler=scheduler) as opened,
    ):
        opened.warm_up()
        address = f"[{host}]" if ":" in host else host
        complain(f"Serving {gallery} at http://{address}:{socket.getsockname()[1]}/ (Ctrl-C stops)")
        serve(opened, socket, limits)
