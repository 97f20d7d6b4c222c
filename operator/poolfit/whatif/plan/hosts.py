"""Where a plan can put a pod: a Node, a node of an earlier pass, or a NodeClaim of this one."""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from poolfit.analysis.fit.claim import Claim, Limit
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.records.pod_requirements import PodRequirements, WorkloadShape
from poolfit.scheduling import labels
from poolfit.scheduling.ports import HostPort, first_clash
from poolfit.scheduling.taints import Taint

# A candidate is one integer: how many pods it has, if that decides the order, and then its position.
POSITION_BITS = 24
_POSITION = (1 << POSITION_BITS) - 1
_OPEN = "not chosen yet"  # no label value holds a space


@dataclass(slots=True, eq=False, kw_only=True)
class Host:
    name: str
    taints: Sequence[Taint]
    domains: Mapping[str, str | None]
    """Its labels, or those that its claim is held to."""
    pods: Counter[WorkloadShape] = field(default_factory=Counter)
    """Those that the plan gives it."""
    claim: Claim | None = None
    usage: NodeUsage | None = None
    free: dict[str, int] = field(default_factory=dict)
    ports: tuple[HostPort, ...] = ()
    attachments: dict[str, int] = field(default_factory=dict)
    """By driver, how many more volumes it can attach, where that is known."""

    def become(self, usage: NodeUsage, ports: tuple[HostPort, ...]) -> None:
        self.claim, self.usage, self.ports = None, usage, ports
        self.domains, self.free = usage.state.node.labels, dict(usage.free.items())

    def domain(self, key: str) -> str | None:
        return self.name if key == labels.HOSTNAME else self.domains.get(key)

    def has_room(self, pod: PodRequirements) -> bool:
        """For one that is no claim."""
        if not all(amount <= self.free.get(name, 0) for name, amount in pod.footprint.items() if amount):
            return False
        needed = (
            Counter(v.driver for v in pod.volumes if self.name not in v.attached_to) if pod.volumes else {}
        )
        can_attach = all(count <= self.attachments.get(driver, count) for driver, count in needed.items())
        return can_attach and not (pod.host_ports and first_clash(pod.host_ports, self.ports))

    def fill(self, pod: PodRequirements) -> None:
        for name, amount in pod.footprint.items():
            self.free[name] = self.free.get(name, 0) - amount
        self.ports += pod.host_ports
        for volume in pod.volumes:
            if volume.driver in self.attachments and self.name not in volume.attached_to:
                self.attachments[volume.driver] -= 1


class Candidates:
    """The hosts that may still take one kind of pod, in Karpenter's order.

    One that is full stays so, and is dropped. One in a domain that is full for now waits with its like.
    """

    def __init__(
        self, hosts: Sequence[Host], entries: list[int], current: Sequence[int] | None = None
    ) -> None:
        """`current` has each host's entry, where those change."""
        self._hosts, self._current = hosts, current
        self._unsorted = entries
        self._waiting: dict[tuple[str | None, ...], list[int]] = {}
        self._known = len(hosts)
        heapq.heapify(entries)

    def first(self, limits: Sequence[Limit], takes: Callable[[Host], bool]) -> int | None:
        """The position of the first that takes it."""
        if self._current is not None:
            for entry in self._current[self._known :]:
                heapq.heappush(self._unsorted, entry)
            self._known = len(self._current)
        shared = [limit for limit in limits if limit.key != labels.HOSTNAME]
        own = [limit for limit in limits if limit.key == labels.HOSTNAME]
        heaps = [heap for place, heap in self._waiting.items() if heap and _allow(shared, place)]
        while heap := min(filter(None, (self._unsorted, *heaps)), key=_top, default=None):
            host = self._hosts[position := heap[0] & _POSITION]
            if self._current is not None and heap[0] != self._current[position]:
                heapq.heapreplace(heap, self._current[position])
                continue
            place = tuple(host.domains.get(x.key, _OPEN if host.claim else None) for x in shared)
            if not _allow(shared, place):
                heapq.heappush(self._waiting.setdefault(place, []), heapq.heappop(heap))
            elif all(limit.allows(host.name) for limit in own) and takes(host):
                return position
            else:
                heapq.heappop(heap)
        return None


def _top(heap: list[int]) -> int:
    return heap[0]


def _allow(limits: Sequence[Limit], place: Sequence[str | None]) -> bool:
    return all(domain == _OPEN or limit.allows(domain) for limit, domain in zip(limits, place, strict=True))
