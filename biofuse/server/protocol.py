"""What the service and its client both know. Neither needs the other's libraries for it."""

from __future__ import annotations

import ipaddress

#: The multipart field of a file that names no trait.
UNKNOWN_TRAIT = "sample"
#: The multipart field of an enrollment that holds the person's free fields, as JSON.
FIELDS = "fields"
#: The multipart field that gives each file its own resolution, as JSON.
RESOLUTIONS = "resolutions"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
