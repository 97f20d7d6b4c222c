"""The PersistentVolumes by their claims, and the pods that use each claim."""

from collections import Counter
from collections.abc import Iterable

from poolfit.cluster.records.pod_requirements import PodVolume, WorkloadShape
from poolfit.cluster.records.storage.volumes import Volume
from poolfit.cluster.totals import Sign, swap, tally


class VolumeIndex:
    def __init__(self) -> None:
        self.free: dict[str, Volume] = {}
        """By name, those that no claim has."""
        self.claimants: dict[str, Counter[str]] = {}
        self._by_claim: dict[str, dict[str, Volume]] = {}

    def replace(self, name: str, previous: Volume | None, volume: Volume | None) -> set[str]:
        """Returns the pods that this changes."""
        swap(self.free, name, volume if volume and not volume.claim else None)
        changes = [(v.claim, v if v is volume else None) for v in (previous, volume) if v and v.claim]
        for claim, record in changes:
            bound = self._by_claim.get(claim, {})
            swap(bound, name, record)
            swap(self._by_claim, claim, bound or None)
        return {pod for claim, _ in changes for pod in self.claimants.get(claim, ())}

    def count_pod(self, key: str, claims: Iterable[str], sign: Sign) -> None:
        for claim in claims:
            claimants = self.claimants.get(claim) or Counter()
            tally(claimants, {key: 1}, sign)
            swap(self.claimants, claim, claimants or None)

    def of_claim(self, claim: str) -> Volume | None:
        bound = self._by_claim.get(claim)
        return bound[min(bound)] if bound else None

    def bind(self, workload: WorkloadShape, claims: Iterable[str]) -> WorkloadShape:
        """The workload, held to the nodes that reach these claims' volumes. That is all for a bound pod."""
        bound = filter(None, map(self.of_claim, dict.fromkeys(claims)))
        volumes = (PodVolume(reach=v.reach, driver=v.driver, shared_claim=v.shared_claim) for v in bound)
        return workload.with_volumes(tuple(volumes))
