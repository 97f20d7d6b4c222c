"""Asks the server whether we may write, since a standby or a quiet cluster would not find out by trying."""

import asyncio
from collections.abc import Iterator
from typing import NoReturn

from poolfit.cluster.kinds import NODE_POOL
from poolfit.controller.informer.informers import Informers
from poolfit.controller.settings import Settings
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import AccessError

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_PERIOD_SECONDS = 60


def _needed(settings: Settings) -> Iterator[dict[str, str]]:
    pools = {"group": NODE_POOL.group, "resource": NODE_POOL.plural}
    yield pools | {"verb": "patch", "subresource": "status"}
    yield {"verb": "create", "resource": "events", "namespace": "default"}
    if settings.discovery:
        yield from (pools | {"verb": verb} for verb in ("create", "delete"))
    if lease := settings.lease:
        leases = {"group": "coordination.k8s.io", "resource": "leases", "namespace": lease.namespace}
        yield leases | {"verb": "create"}
        yield from (leases | {"verb": verb, "name": lease.name} for verb in ("get", "update"))


def _described(access: dict[str, str]) -> str:
    resource = ".".join(filter(None, (access["resource"], access.get("group"))))
    resource = "/".join(filter(None, (resource, access.get("subresource"))))
    return f"{access['verb']} {resource}" + (
        f" in namespace {access['namespace']}" if "namespace" in access else ""
    )


async def check_permissions(api: KubeApi, informers: Informers, settings: Settings) -> None:
    async def check() -> None:
        missing = []
        for access in _needed(settings):
            review = await api.request("POST", _REVIEWS, body={"spec": {"resourceAttributes": access}})
            if not review["status"]["allowed"]:
                missing.append(_described(access))
        if missing:
            raise AccessError(f"the operator may not {', '.join(missing)}; grant that permission")

    await informers.persist("check the permissions", check)


async def keep_checking_permissions(api: KubeApi, informers: Informers, settings: Settings) -> NoReturn:
    while True:
        await asyncio.sleep(_PERIOD_SECONDS)
        await check_permissions(api, informers, settings)
