"""One kind's objects on their way into the state, ordered by their resource versions."""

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


class StartOver(Exception):
    """What kopf has delivered, or will deliver, cannot be trusted."""


class NewestChange(NamedTuple):
    """The latest that a store knows of any object, and so the first that a restore of etcd would undo."""

    key: str
    version: int
    is_deletion: bool


class Store:
    def __init__(self, kind: Kind[Any], cluster: ClusterState, on_change: Callable[[], None]) -> None:
        self.kind = kind
        self.newest: NewestChange | None = None
        self.awaited: dict[str, int] = {}
        """The versions that the last comparison found on the server, and that have yet to arrive."""
        self._cluster, self._on_change = cluster, on_change
        self._versions: dict[str, int] = {}
        self._deletions: dict[str, int] = {}
        self._unlisted: set[str] | None = None  # during a comparison
        self._listed_at = 0

    def __len__(self) -> int:
        return len(self._versions)

    def observe(self, manifest: Manifest, *, deleted: bool = False) -> None:
        """An event, or the answer to one of our own writes."""
        key, version = self._identify(manifest)
        # kopf orders events per uid, so those of a deleted object can follow those of its successor.
        if version < self._known(key) or (version == self._known(key) and not deleted):
            return
        if key not in self._versions and key not in self.awaited:
            if version <= self._listed_at:
                return  # kopf's list was older than ours, and the object has gone in between
            if self._unlisted is not None:
                self._unlisted.add(key)
        if self.awaited.get(key, version + 1) <= version:
            del self.awaited[key]
        if self.newest is None or version > self.newest.version:
            self.newest = NewestChange(key, version, deleted)
        if deleted:
            self._remove(key, version)
            return
        self._versions[key] = version
        known_fault = self._cluster.unreadable[self.kind].get(key)
        try:
            self._cluster.put(self.kind, key, manifest)
        except InvalidObject as invalid:
            if str(invalid) != known_fault:
                log.warning("%s/%s is left out, because it cannot be read: %s", self.kind.title, key, invalid)
        self._on_change()

    async def compare(self, pages: AsyncIterable[Page], position: int) -> int:
        """With a list of metadata, whose version it returns. After the last page it drops what is gone.

        Every change up to `position` has been delivered. Raises StartOver if the list says otherwise.
        """
        self.awaited, self._listed_at = {}, 0
        self._unlisted = unlisted = set(self._versions)
        listed_at = 0
        try:
            async for page in pages:
                listed_at = page.version
                for key, version in map(self._identify, page.items):
                    unlisted.discard(key)
                    known = self._known(key)
                    if known < version <= position or version < known <= listed_at or listed_at < position:
                        raise StartOver(f"{self.kind.title}/{key} is not what its events have said")
                    if known < version:
                        self.awaited[key] = version
        finally:
            self._unlisted = None
        for key in (key for key in unlisted if self._known(key) <= listed_at):
            self.newest = None if self.newest and self.newest.key == key else self.newest
            self._remove(key, listed_at)
        self._listed_at = listed_at
        return listed_at

    def knows(self, manifest: Manifest) -> bool:
        return bool(self._known(self._identify(manifest)[0]))

    def forget_versions(self) -> None:
        """So that each object is read again, since a restore of etcd reuses them."""
        self._versions, self._deletions, self.newest = dict.fromkeys(self._versions, 0), {}, None
        self._listed_at = 0

    def clear(self) -> None:
        for key in list(self._versions):
            self._remove(key, 0)

    def _identify(self, manifest: Manifest) -> tuple[str, int]:
        metadata = manifest["metadata"]
        return self.kind.key(metadata.get("namespace"), metadata["name"]), int(metadata["resourceVersion"])

    def _known(self, key: str) -> int:
        return self._versions.get(key) or self._deletions.get(key, 0)

    def _remove(self, key: str, version: int) -> None:
        self._deletions.pop(key, None)
        self._deletions[key] = version
        while len(self._deletions) > _DELETIONS_REMEMBERED and self._unlisted is None:
            del self._deletions[next(iter(self._deletions))]
        if self._versions.pop(key, None) is not None:
            self._cluster.remove(self.kind, key)
            self._on_change()
