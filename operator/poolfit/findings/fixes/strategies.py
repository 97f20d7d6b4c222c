"""A fix to how a workload replaces its pods."""

from collections.abc import Iterator, Mapping

from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate
from poolfit.json_patch import settings
from poolfit.schema import Manifest

_CAVEAT = "Each old pod then goes before its successor starts. With one replica, it is down during a rollout."


def let_old_pods_go_first(scope: FixScope) -> Iterator[Versions]:
    yield without_surge(scope.manifests, scope.finding.subject)


def without_surge(manifests: Mapping[str, Manifest], target: str) -> Iterator[Candidate]:
    if target not in manifests:
        return
    at = ("spec", "strategy" if target.startswith("Deployment/") else "updateStrategy", "rollingUpdate")
    for unavailable in (1, "50%", "100%"):
        values = {"maxSurge": 0, "maxUnavailable": unavailable}
        operations = settings(manifests[target], (((*at, name), value) for name, value in values.items()))
        description = f"In {target}, set maxSurge to 0 and maxUnavailable to {unavailable}"
        caveat = _CAVEAT if unavailable == 1 else f"{unavailable} of its pods are then down during a rollout."
        yield candidate(description, target, operations, Reach.WORKLOAD, caveat)
