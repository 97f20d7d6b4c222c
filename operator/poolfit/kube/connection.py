"""One set of credentials, and the requests that go out under it."""

from collections.abc import Mapping
from typing import Any, Self
from weakref import WeakSet

import aiohttp
from kubernetes_asyncio import client

from poolfit.kube.credentials import AccessError, Target

# Loading again picks up a rotated token file and reruns an exec plugin.
CREDENTIAL_LIFETIME_SECONDS = 300


class Connection:
    """A pool of sockets to one cluster, as one user."""

    def __init__(self, configuration: client.Configuration) -> None:
        self.host: str = configuration.host
        self.lifetime_seconds: float = CREDENTIAL_LIFETIME_SECONDS
        """After these, the credentials are loaded again."""
        self._client = client.ApiClient(configuration)
        self._client.user_agent = "poolfit"
        self._responses: WeakSet[aiohttp.ClientResponse] = WeakSet()

    @classmethod
    async def to(cls, target: Target) -> Self:
        """Raises AccessError."""
        configuration = await target.load()
        try:
            return cls(configuration)
        except OSError as error:
            raise AccessError(f"cannot use the certificates in the kubeconfig: {error}") from error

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
        response: aiohttp.ClientResponse = await self._client.call_api(
            path,
            method,
            query_params=list(query.items()),
            header_params=dict(headers),
            body=body,
            auth_settings=["BearerToken"],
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
