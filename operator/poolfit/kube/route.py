"""The way to a server: directly, or through an HTTP or SOCKS proxy."""

import base64
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote

import aiohttp
import aiohttp_socks

from poolfit.kube.proxies import port_of

# A watch event can be as large as etcd allows, which is 1.5 MiB.
_READ_BUFFER_BYTES = 2**21


@dataclass(frozen=True, slots=True, repr=False)
class Route:
    server: SplitResult
    proxy: SplitResult | None
    tls: ssl.SSLContext
    """As in Go, it is for an https proxy too."""

    @property
    def http_proxy(self) -> str | None:
        """For each request to name. It lacks the password, since aiohttp's errors quote it."""
        if not self.proxy or self._is_socks:
            return None
        return f"{self.proxy.scheme}://{self.proxy.netloc.rpartition('@')[2]}"

    @property
    def proxy_headers(self) -> dict[str, str]:
        user, password = self._proxy_login
        return (
            {"Proxy-Authorization": basic(user, password)} if self.http_proxy and (user or password) else {}
        )

    def session(self, headers: Sequence[tuple[str, str]] = ()) -> aiohttp.ClientSession:
        """The headers may repeat, and follow a redirect to any host."""

        # Not as the session's own headers, which aiohttp also sends to a proxy, outside the tunnel.
        async def add_headers(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            request.headers.extend(headers)
            if not request.is_ssl():  # there is no tunnel, so the proxy reads the request itself
                request.headers.update(self.proxy_headers)
            return await send(request)

        return aiohttp.ClientSession(
            connector=self._connector(),
            middlewares=[add_headers],
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=_READ_BUFFER_BYTES,
            trust_env=False,  # which would read ~/.netrc
        )

    @property
    def _is_socks(self) -> bool:
        return self.proxy is not None and self.proxy.scheme.startswith("socks")

    @property
    def _proxy_login(self) -> tuple[str, str]:
        if not self.proxy:
            return "", ""
        return unquote(self.proxy.username or ""), unquote(self.proxy.password or "")

    def _connector(self) -> aiohttp.TCPConnector:
        if not self.proxy or not self._is_socks:
            return aiohttp.TCPConnector(ssl=self.tls)
        user, password = self._proxy_login
        return aiohttp_socks.ProxyConnector(
            host=self.proxy.hostname or "",
            port=port_of(self.proxy),
            username=user,
            password=password,
            rdns=True,  # the server's name may mean something only behind the proxy
            ssl=self.tls,
        )


def basic(user: str, password: str) -> str:
    # aiohttp's own refuses a colon in the name, which a ServiceAccount's has and Go sends.
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode(errors='replace')).decode()}"


@contextmanager
def only_aiohttp_errors() -> Iterator[None]:
    """Those of aiohttp-socks descend from none of them."""
    try:
        yield
    except aiohttp_socks.ProxyTimeoutError as error:
        raise TimeoutError("the SOCKS proxy gave no answer in time") from error
    except (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError) as error:
        raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from error
    except aiohttp.ClientHttpProxyError as error:
        raise aiohttp.ClientConnectionError(f"the proxy answered {error.status} {error.message}") from error
