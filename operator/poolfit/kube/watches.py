"""Opening a watch, and the cheap questions that tell how far one has got."""

from typing import Any

import aiohttp
import orjson

from poolfit.cluster.kind import Kind
from poolfit.kube.client import Json, KubeApi
from poolfit.kube.errors import ApiError

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_PEEK_SECONDS = 1


async def open_watch(api: KubeApi, kind: Kind[Any], since: int) -> aiohttp.ClientResponse:
    """The events after a version, a line each, until the server ends the watch."""
    query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": since} | kind.selectors
    return await api.open("GET", kind.path, query=query, is_stream=True)


async def latest_version(api: KubeApi, kind: Kind[Any]) -> int:
    """The version of the kind's storage at this moment, which every earlier change is at or below."""
    return (await latest_versions(api, kind, None))[0]


async def latest_versions(api: KubeApi, kind: Kind[Any], key: str | None) -> tuple[int, int | None]:
    """As above, and that of the object with this key, if there is one."""
    # In one namespace even with no key, because etcd counts all that a list leaves out.
    namespace, _, name = (key or "default/").rpartition("/")
    name = kind.only_name or name  # the role may allow no other
    query = {"limit": 1} | ({"fieldSelector": f"metadata.name={name}"} | kind.selectors if name else {})
    page = await api.request("GET", kind.path_in(namespace), query=query, accept=_METADATA.format("List"))
    found = page["items"][0]["metadata"]["resourceVersion"] if key and page["items"] else None
    return int(page["metadata"]["resourceVersion"]), found and int(found)


async def next_change(api: KubeApi, kind: Kind[Any], since: int) -> Json | None:
    """The metadata of the first object to change after a version, or None if none has.

    Raises ApiError, with 410 if the server no longer knows.
    """
    query = {"watch": "true", "resourceVersion": since, "timeoutSeconds": _PEEK_SECONDS} | kind.selectors
    content = b""
    with api.reaching():
        async with await api.open("GET", kind.path, query=query, accept=_METADATA.format("")) as response:
            while b"\n" not in content and (chunk := await response.content.readany()):
                content += chunk
    if not content:
        return None
    try:
        event = orjson.loads(content.partition(b"\n")[0])
    except ValueError as error:
        raise ApiError(None, f"a watch on {kind.name} ended in the middle of an event") from error
    if event["type"] == "ERROR":
        status = event["object"]
        raise ApiError(status.get("code"), f"a watch on {kind.name} failed: {status.get('message')}")
    metadata: Json = event["object"]["metadata"]
    return metadata
