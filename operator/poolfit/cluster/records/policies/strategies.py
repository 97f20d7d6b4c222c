"""How a Deployment, a StatefulSet or a DaemonSet replaces its pods, and whether a change makes it."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from poolfit.schema import Manifest, field_at, text_at

ROLLING, RECREATE, ON_DELETE = "RollingUpdate", "Recreate", "OnDelete"
# On a snapshot's workload, in place of its images.
IMAGES_DIGEST = "poolfit.dev/images-digest"
# By kind, its field, its other type, and its default maxSurge and maxUnavailable.
_OF_KINDS: dict[str, tuple[str, str, int | str, int | str]] = {
    "Deployment": ("strategy", RECREATE, "25%", "25%"),
    "StatefulSet": ("updateStrategy", ON_DELETE, 0, 1),
    "DaemonSet": ("updateStrategy", ON_DELETE, 0, 1),
}


@dataclass(frozen=True, slots=True)
class Strategy:
    type: str
    max_surge: int | str
    max_unavailable: int | str
    partition: int = 0
    is_assumed: bool = False
    """The default stands in, as an older snapshot left it out."""
    is_refused: bool = False
    """Likewise, as the API server would not take it."""

    def surge(self, replicas: int) -> int:
        """Kubernetes rounds this percentage up, and the other down."""
        if self.type == RECREATE:
            return 0
        return -(-_hundredths(self.max_surge, replicas) // 100)

    def unavailable(self, replicas: int) -> int:
        if self.type == RECREATE:
            return replicas
        return _hundredths(self.max_unavailable, replicas) // 100 or int(not self.surge(replicas))


def _hundredths(amount: int | str, replicas: int) -> int:
    return replicas * int(amount[:-1]) if isinstance(amount, str) else 100 * amount


@dataclass(frozen=True, slots=True)
class TemplateMarks:
    """What starts a rollout, though it changes nothing that a pod asks of a node."""

    images: str
    """A digest. Empty in an older snapshot."""
    others: frozenset[str] | None = field(repr=False)
    """Digests of its variables, arguments, labels and annotations. A snapshot has none."""
    is_paused: bool

    def differ_from(self, old: "TemplateMarks") -> bool:
        """What only the old has may have been added in the cluster, and stays."""
        has_more = self.others is not None and old.others is not None and not self.others <= old.others
        return has_more or bool(self.images and self.images != old.images)


def read_strategy(kind: str, manifest: Manifest) -> Strategy | None:
    """None for a kind that has none."""
    if kind not in _OF_KINDS:
        return None
    name, other_type, *defaults = _OF_KINDS[kind]
    given = field_at(manifest, "spec", name)
    own_type, rolling = text_at(given, "type") or ROLLING, field_at(given, "rollingUpdate")
    stated = [field_at(rolling, amount) for amount in ("maxSurge", "maxUnavailable")]
    surge, unavailable = (usual if s is None else s for s, usual in zip(stated, defaults, strict=True))
    is_valid = all(isinstance(part, dict | None) for part in (given, rolling)) and own_type in (
        ROLLING,
        other_type,
    )
    is_valid = is_valid and _is_amount(surge) and _is_amount(unavailable, "100|[0-9]{1,2}")
    if not is_valid or not (_hundredths(surge, 1) or _hundredths(unavailable, 1)):
        return Strategy(ROLLING, defaults[0], defaults[1], is_refused=True)
    # The server fills it in, so only a snapshot lacks it.
    is_stored = bool(field_at(manifest, "metadata", "uid"))
    is_assumed = is_stored and own_type == ROLLING and rolling is None and kind == "Deployment"
    partition = field_at(rolling, "partition")
    return Strategy(own_type, surge, unavailable, partition if type(partition) is int else 0, is_assumed)


def _is_amount(value: object, percent: str = "[0-9]{1,9}") -> bool:
    return bool(re.fullmatch(f"({percent})%" if isinstance(value, str) else "[0-9]{1,9}", str(value)))


def read_marks(manifest: Manifest) -> TemplateMarks:
    template, is_paused = field_at(manifest, "spec", "template"), field_at(manifest, "spec", "paused") is True
    containers = [*_entries(template, "spec", "initContainers"), *_entries(template, "spec", "containers")]
    if not (images := list(filter(None, (text_at(container, "image") for container in containers)))):
        return TemplateMarks(text_at(manifest, "metadata", "annotations", IMAGES_DIGEST), None, is_paused)
    return TemplateMarks(_digest(images), frozenset(map(_digest, _others(template, containers))), is_paused)


def _others(template: Any, containers: list[Any]) -> Iterator[object]:
    """Only what the server does not fill in."""
    for part in ("labels", "annotations"):
        given = field_at(template, "metadata", part)
        yield from (
            ((part, key, str(value)) for key, value in given.items()) if isinstance(given, dict) else ()
        )
    for container in containers:
        name = text_at(container, "name")
        yield name, _entries(container, "command"), _entries(container, "args")
        yield from (
            (name, text_at(each, "name"), text_at(each, "value")) for each in _entries(container, "env")
        )


def _entries(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := field_at(value, *path), list) else []


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
