"""What each claim of a pod that has no node yet asks of one, as the scheduler's volume filters read it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import CLAIM, CSI_DRIVER, CSI_NODE, POD, STORAGE_CLASS, VOLUME
from poolfit.cluster.pool_inputs import Records
from poolfit.cluster.records.pod_requirements import PodVolume, WorkloadShape
from poolfit.cluster.records.pods import Pod
from poolfit.cluster.records.storage.claims import Claim, ClaimTemplates
from poolfit.cluster.records.storage.volumes import FOR_MANY_NODES, Volume
from poolfit.cluster.volume_index import VolumeIndex
from poolfit.scheduling.affinity import NODE_NAME
from poolfit.scheduling.requirements import Requirement

# By node and driver, how many more volumes can be attached.
FreeAttachments = Mapping[str, Mapping[str, int]]


class ClaimResolver:
    """For one moment of a cluster."""

    def __init__(self, cluster: Records, volumes: VolumeIndex) -> None:
        self._cluster, self._volumes = cluster, volumes
        self._pods, self._claims = cluster.records(POD), cluster.records(CLAIM)

    def resolve(
        self,
        workload: WorkloadShape,
        claims: Iterable[str],
        templates: ClaimTemplates,
        is_own: Callable[[str, Pod], bool],
    ) -> WorkloadShape:
        """`is_own` picks the pods that would give their volumes up to it."""
        made = dict(templates)
        volumes = (self._of_claim(key, made, is_own) for key in dict.fromkeys(claims))
        return workload.with_volumes(tuple(volumes))

    def free_attachments(self) -> FreeAttachments:
        limits = self._cluster.records(CSI_NODE)
        used: dict[str, Counter[str]] = defaultdict(Counter)
        for claim, claimants in self._volumes.claimants.items() if limits else ():
            driver = self._driver(claim)
            for node in {self._pods[key].node for key in claimants}:
                used[node][driver] += 1
        return {
            node: {driver: most - used[node][driver] for driver, most in drivers.items()}
            for node, drivers in limits.items()
        }

    def _driver(self, key: str) -> str:
        if volume := self._volume(key):
            return volume.driver
        claim = self._claims.get(key)
        storage_class = claim and self._cluster.records(STORAGE_CLASS).get(claim.wish.class_name or "")
        return storage_class.driver if storage_class else ""

    def _volume(self, key: str) -> Volume | None:
        claim = self._claims.get(key)
        if claim and claim.volume:
            return self._cluster.records(VOLUME).get(claim.volume)
        return self._volumes.of_claim(key)

    def _of_claim(
        self, key: str, made: Mapping[str, Claim | None], is_own: Callable[[str, Pod], bool]
    ) -> PodVolume:
        claim, volume = self._claims.get(key) or made.get(key), self._volume(key)
        title = f"its claim {key}" if key in self._claims or key not in made else "its claim template"
        users = {name: self._pods[name] for name in self._volumes.claimants.get(key, ())}
        holders = sorted(name for name, pod in users.items() if pod.node and not is_own(name, pod))
        if claim and claim.fault:
            return PodVolume(fault=f"{title} {claim.fault}. Make a new one")
        if claim and holders and "ReadWriteOncePod" in claim.wish.access_modes:
            return PodVolume(fault=f"{title} is ReadWriteOncePod, and {holders[0]} has it")
        if volume:
            is_waiting = claim and claim.is_being_bound
            found = PodVolume(
                reach=volume.reach,
                driver=volume.driver,
                doubt=f"{title}, which is not bound yet" if is_waiting else None,
            )
        elif claim is None and key in made:
            found = PodVolume(doubt=f"{title}, which cannot be read")
        elif claim is None:
            found = self._missing(CLAIM, key, "Create it")
        elif claim.volume:
            found = self._missing(VOLUME, claim.volume, f"Restore it, or make {title} anew")
        else:
            found = self._unbound(title, claim)
        modes = set(claim.wish.access_modes if claim and key not in made else ())
        nodes = frozenset(pod.node for pod in users.values() if pod.node)
        return replace(
            found,
            attached_to=nodes,
            shared_claim=key if modes & FOR_MANY_NODES else "",
            is_for_one_node=modes == {"ReadWriteOnce"},
            is_exclusive="ReadWriteOncePod" in modes,
        )

    def _missing(self, kind: Kind[Any], key: str, remedy: str) -> PodVolume:
        cluster, title = self._cluster, f"{kind.kind} {key}"
        if key in cluster.unreadable[kind]:
            return PodVolume(doubt=f"{title}, which cannot be read")
        if self._shows_all(kind):
            return PodVolume(fault=f"there is no {title}. {remedy}")
        return PodVolume(doubt=f"{title}, which the input lacks")

    def _shows_all(self, kind: Kind[Any]) -> bool:
        return not self._cluster.policies.partial and kind not in self._cluster.refused

    def _unbound(self, title: str, claim: Claim) -> PodVolume:
        classes, name = self._cluster.records(STORAGE_CLASS), claim.wish.class_name
        if name is None:  # the newest default wins, and then the first name
            defaults = sorted(key for key, entry in classes.items() if entry.is_default)
            name = max(defaults, key=lambda key: classes[key].created, default="")
            if not name and not self._shows_all(STORAGE_CLASS):
                return PodVolume(doubt="the default StorageClass, which the input lacks")
        offers = sorted((v.offer.size, key, v.offer, v) for key, v in self._volumes.free.items() if v.offer)
        answers = [(key, v, claim.wish.is_met_by(o)) for _, key, o, v in offers if o.class_name == name]
        candidates = tuple((key, volume.reach) for key, volume, answer in answers if answer)
        may_find_one = not self._shows_all(VOLUME) or any(answer is None for *_, answer in answers)
        storage_class = classes.get(name)
        if storage_class is None and name and not candidates:
            return self._missing(STORAGE_CLASS, name, f"Create it, or make {title} with another class")
        if storage_class is None and not (candidates or may_find_one):
            return PodVolume(fault=f"{title} has no StorageClass, and no free volume suits it. Name a class")
        if storage_class is None or not storage_class.waits_for_pod:
            return PodVolume(doubt=f"where {title} will be bound, which does not wait for the pod")
        reach, driver, doubt = storage_class.reach, storage_class.driver, None
        if claim.selected_node:
            there = (Requirement.of(NODE_NAME, "In", [claim.selected_node]),)
            reach, candidates = tuple(clause + there for clause in reach), ()
        if not driver and not candidates and may_find_one:
            return PodVolume(doubt=f"the free volumes of StorageClass {name}, which the input lacks")
        if self._cluster.records(CSI_DRIVER).get(driver):
            doubt = f"the storage that {driver} has left"
        return PodVolume(
            reach=reach,
            source=f"its StorageClass {name}",
            can_be_made=bool(driver),
            candidates=candidates,
            size=claim.wish.size if candidates else 0,
            driver=driver,
            doubt=doubt,
        )
