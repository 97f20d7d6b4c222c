"""The cheap questions that tell how far a watch has got."""

from typing import Any

import orjson

from poolfit.cluster.kind import Kind
from poolfit.kube.client import METADATA, KubeApi
from poolfit.kube.errors import ApiError

_PEEK_SECONDS = 1


async def latest_versions(api: KubeApi, kind: Kind[Any], key: str | None = None) -> tuple[int, int | None]:
    """That of the kind's storage at this moment, and that of the object with this key if there is one."""
    # In one namespace even with no key, because etcd counts all that a list leaves out.
    namespace, _, name = (key or "default/").rpartition("/")
    name = kind.only_name or name  # the role may allow no other
    query = {"limit": 1} | (kind.selectors_of(name) if name else {})
    page = await api.request("GET", kind.path_in(namespace), query=query, accept=METADATA.format("List"))
    found = page["items"][0]["metadata"]["resourceVersion"] if key and page["items"] else None
    return int(page["metadata"]["resourceVersion"]), found and int(found)


async def next_change(api: KubeApi, kind: Kind[Any], since: int) -> int | None:
    """The version of the first change after that one. Raises ApiError, with 410 if that is forgotten."""
    query = {"watch": "true", "resourceVersion": since, "timeoutSeconds": _PEEK_SECONDS} | kind.selectors
    async with api.open("GET", kind.path, query=query, accept=METADATA.format("")) as response:
        line = await response.content.readline()
    if not line.endswith(b"\n"):
        return None
    event = orjson.loads(line)
    if event["type"] == "ERROR":
        status = event["object"]
        raise ApiError(status.get("code"), f"a watch on {kind.name} failed: {status.get('message')}")
    return int(event["object"]["metadata"]["resourceVersion"])
