"""One reading of a running cluster."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from poolfit.cluster.state import ClusterState, Kind
from poolfit.kube.client import ApiError, KubeApi
from poolfit.kube.credentials import Target
from poolfit.sources.reading import CLUSTER, Reading

R = TypeVar("R", bound=Reading)

_RETRY_SECONDS = (1, 3)


async def read_cluster(
    kind_of_reading: Callable[[ClusterState], R],
    target: Target,
    namespace: str | None,
    version: str | None,
    on_page: Callable[[str, int, int | None], None],
) -> R:
    """By the cluster's own version unless one is given. Raises AccessError rather than return a part.

    `on_page` is told the kind, how many of it have been read, and how many there are if that is known.
    """
    api = KubeApi(target)

    async def read(*, cached: bool = False) -> R:
        reading = kind_of_reading(ClusterState(version or await api.kubernetes_version()))
        for resource in reading.resources:
            if resource.crd and not await api.serves(resource):
                continue
            count = 0
            async for page in api.pages(resource, namespace, cached=cached and resource.kind == Kind.POD):
                count += len(page.items)
                on_page(resource.name, count, None if page.remaining is None else count + page.remaining)
                for item in page.items:
                    key = resource.key(item["metadata"].get("namespace"), item["metadata"]["name"])
                    reading.add(CLUSTER, resource, key, item)
        reading.finish()
        return reading

    try:
        for attempt, delay in enumerate(_RETRY_SECONDS):
            try:
                return await read(cached=not attempt)  # the cache's version may have been compacted
            except ApiError as error:
                # A busy server is worth waiting for; a person should hear at once of one that is not there.
                if error.status is None or not error.is_transient:
                    raise
                await asyncio.sleep(delay)
        return await read()
    finally:
        await api.close()
