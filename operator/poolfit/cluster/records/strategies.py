"""How a Deployment, a StatefulSet or a DaemonSet replaces its pods when its template changes."""

import re
from dataclasses import dataclass

from poolfit.schema import Manifest, field_at, text_at

ROLLING, RECREATE, ON_DELETE = "RollingUpdate", "Recreate", "OnDelete"
# By kind, its field, and its default maxSurge and maxUnavailable.
_OF_KINDS: dict[str, tuple[str, int | str, int | str]] = {
    "Deployment": ("strategy", "25%", "25%"),
    "StatefulSet": ("updateStrategy", 0, 1),
    "DaemonSet": ("updateStrategy", 0, 1),
}


@dataclass(frozen=True, slots=True)
class Strategy:
    type: str
    max_surge: int | str
    max_unavailable: int | str
    partition: int = 0
    is_assumed: bool = False
    """The default stands in, as an older snapshot left it out or a value is no number."""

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


def read_strategy(kind: str, manifest: Manifest) -> Strategy | None:
    """None for a kind that has none."""
    if kind not in _OF_KINDS:
        return None
    name, *defaults = _OF_KINDS[kind]
    given = field_at(manifest, "spec", name)
    own_type, rolling = text_at(given, "type") or ROLLING, field_at(given, "rollingUpdate")
    stated = [field_at(rolling, field) for field in ("maxSurge", "maxUnavailable")]
    surge, unavailable = (s if _is_amount(s) else usual for s, usual in zip(stated, defaults, strict=True))
    # The server fills it in, so only a snapshot lacks it.
    is_left_out = own_type == ROLLING and rolling is None and kind != "StatefulSet" and _is_stored(manifest)
    is_assumed = is_left_out or any(each is not None and not _is_amount(each) for each in stated)
    partition = field_at(rolling, "partition")
    return Strategy(own_type, surge, unavailable, partition if type(partition) is int else 0, is_assumed)


def _is_stored(manifest: Manifest) -> bool:
    return bool(field_at(manifest, "metadata", "uid"))


def _is_amount(value: object) -> bool:
    return bool(re.fullmatch("[0-9]{1,9}%" if isinstance(value, str) else "[0-9]{1,9}", str(value)))
