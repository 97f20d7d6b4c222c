"""Whether kopf can follow a kind. It looks for CRDs only as it starts, and cannot do without a kind."""

import asyncio
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

from poolfit.cluster.kind import Kind
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import ApiError
from poolfit.kube.retry import patiently
from poolfit.kube.versions import latest_versions, next_change

_FIRST_PEEK_SECONDS = 0.2
_CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


async def is_served(api: KubeApi, kind: Kind[Any], *, is_first: bool = False) -> bool:
    """False only for another project's CRD that is absent. Raises ApiError if it cannot be followed yet."""
    if kind.optional and not await api.serves(kind) and not await _has_crd(api, kind):
        return False
    try:
        await _require_a_list_and_a_watch(api, kind, is_first=is_first)
    except ApiError as error:
        if kind.optional and error.status == HTTPStatus.NOT_FOUND:
            raise ApiError(None, f"the CRD of {kind.name} is coming or going") from error
        raise
    return True


async def _require_a_list_and_a_watch(api: KubeApi, kind: Kind[Any], *, is_first: bool) -> None:
    latest, _ = await latest_versions(api, kind)
    # kopf starts from the list of groups, in which a new CRD appears a little later.
    groups = (await api.request("GET", "/apis"))["groups"] if kind.crd else ()
    if kind.crd and all(v["groupVersion"] != kind.api_version for g in groups for v in g["versions"]):
        raise ApiError(None, f"API discovery does not list {kind.name} yet")
    with suppress(TimeoutError):
        # A refusal and a replay both come at once, so at start-up a quiet watch is not waited out.
        async with asyncio.timeout(_FIRST_PEEK_SECONDS if is_first else None):
            await _require_a_sound_cache(api, kind, latest)


async def _require_a_sound_cache(api: KubeApi, kind: Kind[Any], latest: int) -> None:
    """A server that ran through a restore replays the lost changes, and is blind to the new ones."""
    try:
        change = await patiently(partial(next_change, api, kind, latest))
        is_ahead = change is not None and change > (await latest_versions(api, kind))[0]
    except ApiError as error:
        if not (is_ahead := error.status == HTTPStatus.GONE):
            raise
    if is_ahead:
        raise ApiError(
            None, f"the cache of {kind.name} is from before a restore of etcd; restart the API server"
        )


async def _has_crd(api: KubeApi, kind: Kind[Any]) -> bool:
    """A server that is starting serves no custom kind either, so only the CRD's own absence is proof."""
    try:
        crd = await api.find(f"{_CRDS_PATH}/{kind.crd}")
    except ApiError as error:
        if not kind.can_do_without(error.status):
            raise
        return False
    return crd is not None and any(v["name"] == kind.version and v["served"] for v in crd["spec"]["versions"])
