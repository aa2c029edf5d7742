"""What can be told from a route's address."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> tuple[str, str, int] | None:
    """The scheme, host and port. None for what is no http(s) address."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    return None


def host_of(url: str) -> str:
    return found[1] if (found := origin(url)) else ""


def on_this_machine(url: str) -> bool:
    """The same rule as the plugin's isLoopback. One table tests both."""
    host = host_of(url).rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def without_endpoint(url: str) -> str:
    """Providers' pages show the whole endpoint, but DSH appends this path itself."""
    return re.sub(r"/+chat/completions/*$", "", url)


def name_for(url: str) -> str:
    """A route name that belongs to the address, such as local-8080 or api-acme-example."""
    host = "local" if on_this_machine(url) else host_of(url)
    return re.sub(r"[^a-z0-9]+", "-", f"{host} {urlsplit(url).port or ''}").strip("-")
