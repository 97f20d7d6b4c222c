"""Which proxy the environment gives a server, by Go's rules: urllib's lack CIDRs and proxy loopback."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_LONGEST_SOCKS_LOGIN = 255
_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):([^:]*)")


def parse_url(text: str, schemes: Sequence[str]) -> SplitResult:
    """The ValueError does not quote the URL, which may hold a password."""
    try:
        url = urlsplit(text)
        is_clean = text.isprintable() and " " not in url.netloc
        is_whole = url.scheme in schemes and (url.hostname or "").encode("idna") and port_of(url)
    except ValueError:
        is_clean = False
    if not is_clean or not is_whole:
        raise ValueError(f"must be a URL with a host, whose scheme is one of {', '.join(schemes)}")
    login = unquote(url.netloc.rpartition("@")[0])
    if url.scheme.startswith("socks") and (not login.isascii() or len(login) > _LONGEST_SOCKS_LOGIN):
        raise ValueError(f"may hold a SOCKS login of at most {_LONGEST_SOCKS_LOGIN} characters, all ASCII")
    return url


def port_of(url: SplitResult) -> int:
    return _PORTS[url.scheme] if url.port is None else url.port


def proxy_from_environment(server: SplitResult, env: Mapping[str, str] = os.environ) -> SplitResult | None:
    """Raises ValueError for a proxy that would be used and cannot be."""

    def setting(name: str) -> str:
        return env.get(name) or env.get(name.lower(), "")

    variable = f"{server.scheme.upper()}_PROXY"
    proxy = setting(variable)
    if not proxy or _is_exempt(server, setting("NO_PROXY")):
        return None
    try:
        return parse_url(proxy if "://" in proxy else f"http://{proxy}", tuple(_PORTS))
    except ValueError as error:
        raise ValueError(f"{variable} {error}") from error


def _is_exempt(server: SplitResult, rules: str) -> bool:
    host = server.hostname or ""
    if host == "localhost" or ((address := _address(host)) and address.is_loopback):
        return True
    return any(_matches(rule.strip(), host, port_of(server)) for rule in rules.lower().split(","))


def _matches(rule: str, host: str, port: int) -> bool:
    if rule == "*":
        return True
    address = _address(host)
    if "/" in rule:
        with suppress(ValueError):
            is_cidr = rule.partition("/")[2].isdecimal()  # Python would take a netmask too
            return is_cidr and address is not None and address in ip_network(rule, strict=False)
        return False
    if parts := _WITH_PORT.fullmatch(rule):
        if parts[3] not in ("", str(port)):
            return False
        rule = parts[1] or parts[2]
    if address:
        return address == _address(rule)
    if rule.startswith((".", "*.")):
        return host.endswith(rule.removeprefix("*"))
    return bool(rule) and f".{host}".endswith(f".{rule}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
