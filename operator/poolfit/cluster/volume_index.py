"""Which nodes can reach the volume behind each claim."""

from collections.abc import Iterable

from poolfit.cluster.records.pod_requirements import Reach, WorkloadShape, shared
from poolfit.cluster.records.volumes import Volume
from poolfit.cluster.totals import swap
from poolfit.scheduling.affinity import Clause


class VolumeIndex:
    """The PersistentVolumes, by their claims."""

    def __init__(self) -> None:
        self._by_claim: dict[str, dict[str, tuple[Clause, ...]]] = {}

    def replace(self, name: str, previous: Volume | None, volume: Volume | None) -> list[str]:
        """Returns the claims that this changes."""
        changes = [(v[0], v[1] if v is volume else None) for v in (previous, volume) if v]
        for claim, reach in changes:
            bound = self._by_claim.get(claim, {})
            swap(bound, name, reach)
            swap(self._by_claim, claim, bound or None)
        return [claim for claim, _ in changes]

    def bind(self, workload: WorkloadShape, claims: Iterable[str]) -> WorkloadShape:
        """The workload, held to the nodes that reach these claims' volumes."""
        return shared(
            WorkloadShape,
            workload.owner,
            workload.requirements.with_volumes(frozenset(map(self._reach, claims))),
        )

    def _reach(self, claim: str) -> Reach:
        bound = self._by_claim.get(claim)
        return bound[min(bound)] if bound else None
