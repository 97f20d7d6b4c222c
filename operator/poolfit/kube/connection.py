"""One set of credentials, and the requests that go out under it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from weakref import WeakSet

import aiohttp
from kubernetes_asyncio import client

from poolfit.kube import tls
from poolfit.kube.credentials import Credentials, Target
from poolfit.kube.kubeconfig import user
from poolfit.kube.kubeconfig.choice import choose
from poolfit.kube.kubeconfig.cluster import route_to
from poolfit.kube.route import Route, only_aiohttp_errors

# Loading again picks up a rotated token file and reruns an exec plugin.
CREDENTIAL_LIFETIME_SECONDS = 300


class Connection:
    """A pool of sockets to one cluster, as one user."""

    def __init__(self, api: client.ApiClient, expiry: datetime | None) -> None:
        self.host = str(api.configuration.host)
        self.lifetime_seconds: float = CREDENTIAL_LIFETIME_SECONDS
        """After these, the credentials are loaded again."""
        if expiry:
            # At least one, or a clock that is ahead would run the plugin for every request.
            left = max((expiry - datetime.now(UTC)) // timedelta(seconds=1), 1)
            self.lifetime_seconds = min(self.lifetime_seconds, left)
        self._client = api
        self._responses: WeakSet[aiohttp.ClientResponse] = WeakSet()

    @classmethod
    async def to(cls, target: Target) -> Self:
        """Raises AccessError."""
        choice = choose(target)
        route = route_to(choice)
        user.check(choice.user, choice.user_origin)
        impersonation = user.impersonation(choice.user, choice.user_origin)
        # Like kubectl, we show a server without TLS no credentials.
        credentials = await user.log_in(choice) if route.server.scheme == "https" else Credentials()
        if credentials.key_pair:
            try:
                tls.present(route.tls, credentials.key_pair)
            except ValueError as error:
                raise choice.user_origin.fault("", error) from error
        api = await _api_client(route, impersonation)
        if credentials.authorization:
            api.set_default_header("Authorization", credentials.authorization)
        if choice.cluster.disable_compression:
            api.set_default_header("Accept-Encoding", "identity")
        target.context = choice.context or None
        return cls(api, credentials.expiry)

    async def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        headers: Mapping[str, str],
        body: Mapping[str, Any] | None,
        limits: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        """Whatever the status is, and with the body unread. Raises aiohttp's errors and TimeoutError."""
        with only_aiohttp_errors():
            response: aiohttp.ClientResponse = await self._client.call_api(
                path,
                method,
                query_params=list(query.items()),
                header_params=dict(headers),
                body=body,
                _preload_content=False,  # skips the slow generated models, and also the status check
                _request_timeout=limits,
            )
        self._responses.add(response)
        return response

    @property
    def is_in_use(self) -> bool:
        return not all(response.closed for response in self._responses)

    async def close(self) -> None:
        # Closing only the session would leave the reader of a watch waiting for ever.
        for response in list(self._responses):
            response.close()
        await self._client.close()


async def _api_client(route: Route, impersonation: list[tuple[str, str]]) -> client.ApiClient:
    configuration = client.Configuration(host=route.server.geturl())
    configuration.proxy = route.http_proxy
    configuration.proxy_headers = route.proxy_headers
    api = client.ApiClient(configuration)
    api.user_agent = "poolfit"
    # Its own session takes keys only from files, knows no SOCKS, and cannot repeat Impersonate-Group.
    await api.rest_client.close()
    api.rest_client.pool_manager = route.session(impersonation)
    return api
