"""Fetching a plugin's model or runtime."""

from __future__ import annotations

import sys
from pathlib import Path
from urllib.parse import urlsplit

from biofuse.errors import MatcherError
from biofuse.matchers import parameters


def download(url: str, sha256: str, path: Path, *, advice: str = "check the connection") -> None:
    """Fetch a file to `path`, whole and with this checksum, or not at all.

    The usual proxy variables and `~/.netrc` apply. Every user may read the file, so that a folder
    filled by one account serves another. A `MatcherError` names the cause, then gives `advice`.
    """
    import pooch  # Importing it takes a fifth of a second.

    pooch.get_logger().setLevel("WARNING")
    fetch = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(), timeout=parameters.DOWNLOAD_SECONDS
    )
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, downloader=fetch)
        path.chmod(0o644)
    except (OSError, ValueError) as error:
        # Only the host is named, since an address may hold a password.
        host = urlsplit(url).hostname
        source = f" from {host}" if host else ""
        raise MatcherError(
            f"cannot fetch {path.name}{source}: {connection_failure(error)}; {advice}"
        ) from error


def connection_failure(error: Exception) -> str:
    """In a user's words, and without the address, which may hold a password."""
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    causes = {
        exceptions.SSLError: "its certificate is not trusted (see REQUESTS_CA_BUNDLE)",
        exceptions.ProxyError: "the proxy cannot be reached, or refuses",
        exceptions.Timeout: "it did not answer in time",
        exceptions.ConnectionError: "there is no connection to it",
        exceptions.ChunkedEncodingError: "the connection broke",
    }
    for kind, cause in causes.items():
        if isinstance(error, kind):
            return cause
    if isinstance(error, exceptions.RequestException):
        invalid = isinstance(error, ValueError)
        return "the address is not a valid http or https one" if invalid else type(error).__name__
    if isinstance(error, OSError):
        return f"cannot write {error.filename or 'it'} ({error.strerror or error})"
    return "what came has a wrong checksum"
