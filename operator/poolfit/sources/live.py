"""One reading of a running cluster."""

import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import POD
from poolfit.cluster.state import ClusterState
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import AccessError, ApiError, status_of
from poolfit.kube.kubeconfig import Target
from poolfit.kube.retry import Backoff, is_transient, retrying
from poolfit.sources.reading import CLUSTER, Reading

R = TypeVar("R", bound=Reading)

_ATTEMPTS = 3


async def read_cluster(
    new_reading: Callable[[ClusterState], R],
    target: Target,
    namespace: str | None,
    version: str | None,
    on_page: Callable[[str, int, int | None], None],
) -> R:
    """By the cluster's own version unless one is given. Raises AccessError rather than return a part.

    `on_page` is told the kind, how many of it have been read, and how many there are if that is known.
    """
    api, failures = KubeApi(target), 0

    async def read_kind(reading: Reading, kind: Kind[Any]) -> None:
        count = 0
        # From the cache only at first, because its version may have been compacted.
        async for page in api.pages(kind, namespace, cached=kind is POD and not failures):
            count += len(page.items)
            on_page(kind.name, count, None if page.remaining is None else count + page.remaining)
            for item in page.items:
                key = kind.key(item["metadata"].get("namespace"), item["metadata"]["name"])
                reading.add(CLUSTER, kind, key, item)

    async def read() -> R:
        reading = new_reading(ClusterState(version or await api.kubernetes_version()))
        for kind in reading.kinds:
            try:
                if not kind.crd or await api.serves(kind):
                    await read_kind(reading, kind)
            except ApiError as error:
                is_spared = kind in reading.spared and error.status == HTTPStatus.FORBIDDEN
                if not (is_spared or kind.can_do_without(error.status)):
                    raise
                reading.cluster.set_refused(kind, is_refused=True)
                reading.notes.append(f"going on without {kind.name}: {error}")
        reading.note_time(int(time.time()))
        reading.finish()
        return reading

    def should_retry(error: AccessError) -> bool:
        nonlocal failures
        failures += 1
        # A busy server is worth waiting for; a person should hear at once of one that is not there.
        return failures < _ATTEMPTS and status_of(error) is not None and is_transient(error)

    try:
        return await retrying(read, should_retry, Backoff())
    finally:
        await api.close()
