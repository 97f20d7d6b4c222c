"""Which proxy leads to a server, by Go's rules: urllib's lack CIDRs, and proxy loopback."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

_SCHEMES = ("http", "https", "socks5", "socks5h")
_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):([^:]*)")


def proxy_for(server: URL, stated: str | None, env: Mapping[str, str] = os.environ) -> URL | None:
    """The one that the kubeconfig states, or else the environment's. Raises ValueError."""

    def setting(name: str) -> str:
        return env.get(name) or env.get(name.lower(), "")

    variable = f"{server.scheme.upper()}_PROXY"
    rules = ["localhost", "127.0.0.0/8", "::1", *setting("NO_PROXY").lower().replace(",", " ").split()]
    if not stated and (not setting(variable) or any(_matches(rule, server) for rule in rules)):
        return None
    text = stated or setting(variable)
    with suppress(ValueError):  # whose words may quote a password
        if (proxy := URL(text if "://" in text else f"http://{text}")).scheme in _SCHEMES and proxy.host:
            return proxy.with_port(proxy.port or 1080)
    raise ValueError(f"{'proxy-url' if stated else variable} must be a URL of {', '.join(_SCHEMES)}")


def _matches(rule: str, server: URL) -> bool:
    host = server.host or ""
    if parts := _WITH_PORT.fullmatch(rule):
        if parts[3] not in ("", str(server.port)):
            return False
        rule = parts[1] or parts[2]
    with suppress(ValueError):
        address = ip_address(host)
        with suppress(ValueError):
            return address in ip_network(rule, strict=False)
        return rule == "*"
    if rule == "*" or rule.startswith((".", "*.")):
        return host.endswith(rule.removeprefix("*"))
    return f".{host}".endswith(f".{rule}")
