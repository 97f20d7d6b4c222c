"""An aiohttp session under one set of credentials, for kopf and for poolfit's own requests.

kubernetes-asyncio's client knows no SOCKS and no impersonation, and kopf's no `tls-server-name` either.
"""

import base64
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

import aiohttp
import aiohttp_socks
from kubernetes_asyncio.client import Configuration
from yarl import URL

from poolfit.kube.kubeconfig import Target, fault, load
from poolfit.kube.proxies import proxy_for
from poolfit.schema import entries_at

# A watch event can be as large as etcd allows, which is 1.5 MiB.
_READ_BUFFER_BYTES = 2**21
# Or a clock that is ahead would run the exec plugin for every request.
_SHORTEST_LIFETIME = timedelta(seconds=10)
_AS = {"as": "User", "as-uid": "Uid"}
_SOCKS_ERRORS = (
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)


@dataclass(frozen=True, slots=True)
class Login:
    server: str
    session: aiohttp.ClientSession
    expiry: datetime | None


async def log_in(target: Target) -> Login:
    """Raises AccessError."""
    credentials = await load(target)
    given, expiry = credentials.configuration, credentials.expiry
    try:
        session = _session(given, list(_headers(given, credentials.user)))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        why = (
            "the certificates and key must be PEM, and a pair"
            if isinstance(error, ssl.SSLError)
            else str(error)
        )
        raise fault(f"the context {target.context}", why) from error
    return Login(str(given.host), session, expiry and max(expiry, datetime.now(UTC) + _SHORTEST_LIFETIME))


def _session(given: Configuration, headers: list[tuple[str, str]]) -> aiohttp.ClientSession:
    server = URL(str(given.host))
    if server.scheme not in ("http", "https") or not server.host or server.user:
        raise ValueError("the server must be an https or http URL with no user")
    for name in filter(None, (server.host, given.tls_server_name)):
        name.encode("idna")  # or the first request would raise UnicodeError
    names = {name for name, _ in headers}
    if server.scheme == "https" and not given.cert_file and "Authorization" not in names:
        raise ValueError("the user has no credentials: no token and no client certificate")
    if names - {"Authorization"} and "Impersonate-User" not in names:
        raise ValueError("`as` is required with as-uid, as-groups or as-user-extra")
    if not all(value.isprintable() for _, value in headers):
        raise ValueError("a token or a name has a control character, which no header can carry")
    proxy, tls = proxy_for(server, given.proxy), _tls(given)
    is_socks = bool(proxy and proxy.scheme.startswith("socks"))
    login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()) if proxy and proxy.user else b""
    to_proxy = {"Proxy-Authorization": f"Basic {login.decode()}"} if login and not is_socks else {}

    # Not as the session's own headers, which aiohttp also sends to a proxy, outside the tunnel.
    async def sign(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.origin() == server.origin():
            request.headers.extend(headers + ([] if request.is_ssl() else list(to_proxy.items())))
            request.server_hostname = given.tls_server_name
        if proxy and not is_socks:
            request.update_proxy(proxy.origin(), None, to_proxy)  # aiohttp's errors quote that URL
        try:
            return await send(request)
        except (*_SOCKS_ERRORS, aiohttp.ClientHttpProxyError) as error:  # which kopf would not retry
            raise aiohttp.ClientConnectionError(f"the proxy failed: {error}") from error
        finally:  # the repr of an aiohttp error shows the request's headers
            for secret in ("Authorization", "Proxy-Authorization"):
                request.headers.popall(secret, None)

    connector = (
        aiohttp.TCPConnector(ssl=tls, limit=0)
        if not is_socks
        else (
            aiohttp_socks.ProxyConnector.from_url(
                str(proxy).replace("socks5h", "socks5", 1), rdns=True, ssl=tls
            )
        )
    )
    return aiohttp.ClientSession(
        connector=connector,
        middlewares=[sign],
        headers={"User-Agent": "poolfit"},
        cookie_jar=aiohttp.DummyCookieJar(),
        read_bufsize=_READ_BUFFER_BYTES,
    )


def _tls(given: Configuration) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=given.ssl_ca_cert)
    # Python 3.13 wants key identifiers, which older EKS clusters lack. In Go any certificate is an anchor.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    if not given.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if given.cert_file:
        context.load_cert_chain(given.cert_file, given.key_file, password=b"")  # or OpenSSL would ask for one
    return context


def _headers(given: Configuration, user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if authorization := given.api_key.get("BearerToken"):
        yield "Authorization", authorization.strip()
    yield from ((f"Impersonate-{name}", user[key]) for key, name in _AS.items() if key in user)
    yield from (("Impersonate-Group", group) for group in entries_at(user, "as-groups"))
    for key, values in user.get("as-user-extra", {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)
