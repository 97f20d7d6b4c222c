"""Keeps one kind in the state equal to the cluster, from watch events and lists that race each other.

Resource versions order the two. A list is the truth for everything up to its version, and an event
is the truth for its object after that. The answer to one of our own writes counts as an event.
"""

import logging
from collections.abc import AsyncIterable, Callable
from typing import Any, NamedTuple

from poolfit.cluster.kind import Kind
from poolfit.cluster.state import ClusterState
from poolfit.kube.client import Page
from poolfit.schema import InvalidObject, Manifest

log = logging.getLogger(__name__)

# Enough to outlast the answer to a write that was on its way.
_DELETIONS_REMEMBERED = 1000


class NewestChange(NamedTuple):
    """The latest that a store knows of any object, and so the first that a restore of etcd would undo."""

    key: str
    version: int
    is_deletion: bool


class Store:
    """The versions of one kind's objects, which decide what may enter the state."""

    def __init__(self, kind: Kind[Any], cluster: ClusterState, on_change: Callable[[], None]) -> None:
        self.kind = kind
        self.listed_version = 0
        self.newest: NewestChange | None = None
        self._cluster = cluster
        self._on_change = on_change
        self._versions: dict[str, int] = {}
        self._deletions: dict[str, int] = {}
        # Only while a list runs: the version of the latest event for each object, deletions included.
        self._during_list: dict[str, int] | None = None

    def __len__(self) -> int:
        return len(self._versions)

    def observe(self, manifest: Manifest, *, deleted: bool = False) -> None:
        key, version = self._identify(manifest)
        # kopf orders events per uid, so those of a deleted object can follow those of its successor.
        if version <= self.listed_version or version < self._versions.get(key, self._deletions.get(key, 0)):
            return
        if self._during_list is not None:
            self._during_list[key] = max(version, self._during_list.get(key, 0))
        if deleted:
            self._deletions.pop(key, None)
            self._deletions[key] = version
            if len(self._deletions) > _DELETIONS_REMEMBERED:
                del self._deletions[next(iter(self._deletions))]
            self._remove(key)
            self._note(key, version, is_deletion=True)
        else:
            self._put(key, version, manifest)

    async def relist(self, pages: AsyncIterable[Page], *, afresh: bool = False) -> None:
        """Repair what changed, and only after the last page drop what is gone.

        `afresh` reads each object again whatever its version, which after a restore may be a reused one.
        """
        if afresh:
            self._versions, self._deletions = dict.fromkeys(self._versions, 0), {}
            self.newest = None
        events: dict[str, int] = {}
        self._during_list = events
        listed = set()
        try:
            async for page in pages:
                self.listed_version = page.version
                for manifest in page.items:
                    key, version = self._identify(manifest)
                    listed.add(key)
                    if events.get(key, 0) <= page.version:
                        self._put(key, version, manifest)
        finally:
            self._during_list = None
        for key in self._versions.keys() - listed:
            if events.get(key, 0) <= self.listed_version:
                self._remove(key)

    @property
    def is_refused(self) -> bool:
        return self.kind in self._cluster.refused

    def set_refused(self, *, is_refused: bool) -> None:
        self._cluster.set_refused(self.kind, is_refused=is_refused)
        self._on_change()

    def clear(self) -> None:
        """For a kind that the server no longer has."""
        for key in list(self._versions):
            self._remove(key)

    def _identify(self, manifest: Manifest) -> tuple[str, int]:
        metadata = manifest["metadata"]
        return self.kind.key(metadata.get("namespace"), metadata["name"]), int(metadata["resourceVersion"])

    def _put(self, key: str, version: int, manifest: Manifest) -> None:
        if self._versions.get(key) == version:
            return
        self._versions[key] = version
        self._note(key, version, is_deletion=False)
        kind = self.kind
        known_fault = self._cluster.unreadable[kind].get(key)
        try:
            self._cluster.put(kind, key, manifest)
        except InvalidObject as invalid:
            if str(invalid) != known_fault:
                log.warning("%s/%s is left out, because it cannot be read: %s", kind.title, key, invalid)
        self._on_change()

    def _note(self, key: str, version: int, *, is_deletion: bool) -> None:
        if self.newest is None or version > self.newest.version:
            self.newest = NewestChange(key, version, is_deletion)

    def _remove(self, key: str) -> None:
        if self.newest and self.newest.key == key:
            self.newest = None
        if self._versions.pop(key, None) is not None:
            self._cluster.remove(self.kind, key)
            self._on_change()
