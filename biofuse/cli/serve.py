from __future__ import annotations

import logging
import re
import secrets
import signal
import sys
import threading
import webbrowser
from dataclasses import replace
from html import escape
from pathlib import Path

import click

from biofuse import Gallery, GalleryError, InputError
from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import complain
from biofuse.cli.tuning import OWN_PROCESS
from biofuse.contract.programs import private_folder
from biofuse.server.protocol import is_loopback

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def check_installed() -> None:
    try:
        import biofuse.server.serving  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"serving needs {error.name}; install biofuse with the extra [serve]"
        ) from None


@click.command("serve")
@options.gallery
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--token",
    envvar="BIOFUSE_TOKEN",
    show_envvar=True,
    help="An admin's token, beside those of `biofuse tokens`.",
)
@click.option("--create", is_flag=True, help="Start with an empty gallery if there is none.")
@options.keep_images
@click.option("--open", "browse", is_flag=True, help="Open the page in a browser.")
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
@click.option(
    "--tls-cert", type=_FILE, metavar="FILE", help="Speak HTTPS with this PEM certificate."
)
@click.option("--tls-key", type=_FILE, metavar="FILE", help="Its private key, if in another file.")
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    callback=lambda _, __, texts: tuple(map(_origin, texts)),
    metavar="URL",
    help="Let this site's pages use the service (CORS). May be repeated.  [default: none]",
)
@click.option("--json-logs", is_flag=True, help="Log each request to standard error, as JSON.")
@options.scheduler
def command(
    gallery: Path,
    port: int,
    host: str,
    token: str | None,
    create: bool,
    keep_images: bool,
    browse: bool,
    max_upload: int,
    max_requests: int | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    origins: tuple[str, ...],
    json_logs: bool,
    scheduler: str | None,
) -> None:
    """Serve a gallery over HTTP, with a page at / and the API's documentation at /docs.

    It always needs a token. If no admin has one, it makes one for this run, and prints it in a
    link.
    """
    check_installed()
    from biofuse.server.guard import Limits
    from biofuse.server.logs import start_log
    from biofuse.server.serving import Tls, listen, serve

    if not (create or gallery.exists()):
        raise GalleryError(f"no gallery at {gallery}; add --create to start with an empty one")
    if tls_key and not tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    tls, exposed = Tls(tls_cert, tls_key) if tls_cert else None, not is_loopback(host)
    if exposed:
        _require_lasting_token(gallery, host, token)
    own_process = click.get_current_context().obj is OWN_PROCESS
    if own_process:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        start_log(as_json=json_logs)
    tell = logging.getLogger("biofuse.server").info if json_logs else complain
    with (
        open_gallery(gallery, create=create, scheduler=scheduler) as opened,
        listen(host, port) as socket,
        private_folder() as private,
    ):
        if keep_images:
            opened.configure(keep_images=True)
        recording = opened.audit.start()
        opened.warm_up()
        name = f"[{host}]" if ":" in host else host
        address = f"{'https' if tls else 'http'}://{name}:{socket.getsockname()[1]}/"
        tell(f"Serving {gallery} at {address} (Ctrl-C stops)")
        limits = Limits(
            token=token or None,
            upload_bytes=max_upload * 2**20,
            requests=max_requests,
            origins=origins,
        )
        lacks_admin = not token and "admin" not in _roles(opened)
        if lacks_admin and exposed:
            tell("Warning: no token is an admin's; make one with `biofuse tokens`")
        elif lacks_admin:
            limits = replace(
                limits, token=secrets.token_urlsafe(32), token_holder="this run's token"
            )
            address += f"#token={limits.token}"
            tell(f"This link signs in as an admin, until the service stops: {address}")
        if browse:
            _browse(address, private)
        if not recording:
            tell("Warning: the gallery is read-only, so searches are not audited")
        if exposed and not tls:
            tell("Warning: tokens and samples travel unencrypted; use --tls-cert, or a proxy")
        serve(opened, socket, limits, tls, own_process=own_process)


def _origin(text: str) -> str:
    """As a browser sends it."""
    found = re.fullmatch(r"([a-z][\w+.-]*)://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?", text.lower())
    if not found:
        raise click.BadParameter("name each site alone, as https://clinic.example:8443")
    usual = {"http": ":80", "https": ":443"}.get(found[1])
    return f"{found[1]}://{found[2]}{'' if found[3] in (None, usual) else found[3]}"


def _roles(gallery: Gallery) -> set[str]:
    return {one.role for one in gallery.tokens.list() if not one.revoked}


def _require_lasting_token(path: Path, host: str, token: str | None) -> None:
    """A run's own token is printed, and such a service's output often goes to a shared log."""
    from biofuse.server.parameters import SHORTEST_TOKEN

    if len(token or "") >= SHORTEST_TOKEN:
        return
    if not token and path.exists():
        with open_gallery(path) as gallery:
            if _roles(gallery):
                return
    raise InputError(
        f"{host} can be reached from other machines; make a token with `biofuse tokens`, or "
        f"set BIOFUSE_TOKEN to a secret of at least {SHORTEST_TOKEN} characters"
    )


def _browse(address: str, private: Path) -> None:
    """Through a file, since other users can see a browser's arguments."""
    (page := private / "open.html").write_text(
        f'<meta http-equiv="refresh" content="0;url={escape(address)}">', "utf-8"
    )
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
