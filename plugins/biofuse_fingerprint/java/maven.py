"""Which Maven repository to fetch from."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from biofuse import MatcherError

#: Our own variable, then those that Maven's wrapper and container images read.
MIRROR_VARIABLES = ("BIOFUSE_MAVEN_URL", "MVNW_REPOURL", "MAVEN_MIRROR_URL")


def repository() -> str:
    """A mirror named in the environment or in `~/.m2/settings.xml`, or else Maven Central."""
    from jgo.constants import MAVEN_CENTRAL_URL

    named = next(filter(None, (os.environ.get(v, "").strip() for v in MIRROR_VARIABLES)), None)
    return (named or _mirror(Path.home() / ".m2" / "settings.xml") or MAVEN_CENTRAL_URL).rstrip("/")


def _mirror(path: Path) -> str | None:
    """As Maven chooses: a mirror of exactly `central`, or else the first that covers it."""
    if not path.is_file():
        return None
    try:
        settings = ElementTree.parse(path)
    except ElementTree.ParseError as error:
        raise MatcherError(f"{path} is not valid XML ({error})") from None
    mirrors = sorted(
        settings.findall("{*}mirrors/{*}mirror"), key=lambda m: _text(m, "mirrorOf") != "central"
    )
    for mirror in mirrors:
        covered = {name.strip() for name in _text(mirror, "mirrorOf").split(",")}
        if covered & {"central", "*", "external:*"} and "!central" not in covered:
            url = _text(mirror, "url")
            for server in settings.findall("{*}servers/{*}server"):
                if _text(server, "id") == _text(mirror, "id") and _text(server, "username"):
                    login = (quote(_text(server, tag), safe="") for tag in ("username", "password"))
                    url = url.replace("://", f"://{':'.join(login)}@", 1)
            return url
    return None


def _text(element: ElementTree.Element, tag: str) -> str:
    text = element.findtext(f"{{*}}{tag}", "").strip()
    return re.sub(r"\$\{env\.(\w+)\}", lambda found: os.environ.get(found[1], ""), text)
