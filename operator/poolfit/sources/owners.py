"""Which objects of other projects' kinds are workloads."""

import re
from typing import Any, NamedTuple

from poolfit.api import GROUP
from poolfit.cluster.kind import Kind, ReadContext
from poolfit.cluster.kinds import KINDS, TEMPLATES, WATCHED
from poolfit.cluster.owner_kinds import WELL_KNOWN, owner_kind
from poolfit.cluster.records.workloads import has_containers
from poolfit.pods.workloads import ROLLOUT
from poolfit.schema import faults_of
from poolfit.sources.reading import Reading
from poolfit.sources.unfilled import without_unfilled

_KIND = re.compile(r"[A-Za-z][A-Za-z0-9]*")
_GROUP = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
_READ_GROUPS = {GROUP, *(kind.group for kind in (*WATCHED, *TEMPLATES))}
_TAKEN = {kind.title.lower() for kind in KINDS.values()} | {title.lower() for title in WELL_KNOWN}
# These put a pod on each node, so no node is launched for them.
_ON_EVERY_NODE = ("DaemonSet", "BroadcastJob")
_KNATIVE = WELL_KNOWN["Service"][0]
# Knative keeps these beside the fields of the pod.
_KNATIVE_FIELDS = (
    "containerConcurrency",
    "timeoutSeconds",
    "responseStartTimeoutSeconds",
    "idleTimeoutSeconds",
)


class Owner(NamedTuple):
    kind: Kind[Any]
    manifest: dict[str, Any]


def as_owner(reading: Reading, manifest: dict[str, Any]) -> Owner | str | None:
    """The workload that an object is, or why its pods are left out. None if it has no pods."""
    kind, group = manifest.get("kind"), str(manifest.get("apiVersion")).rpartition("/")[0]
    if group in _READ_GROUPS or not (
        isinstance(kind, str) and _KIND.fullmatch(kind) and _GROUP.fullmatch(group)
    ):
        return None
    is_its_own = kind in WELL_KNOWN and WELL_KNOWN[kind][0] == group
    title = kind if is_its_own or kind.lower() not in _TAKEN else f"{kind}.{group}"
    if title == ROLLOUT:  # whose schema is known, so that a fault in it is an error
        return Owner(owner_kind(title), manifest)
    if not has_containers(title, manifest):
        return None
    metadata = manifest["metadata"] if isinstance(manifest.get("metadata"), dict) else {}
    name = metadata.get("name") or metadata.get("generateName")
    left_out = f"{title}{f'/{name}' if name else ''}"
    if kind.endswith(_ON_EVERY_NODE):
        return f"{left_out} runs on every node, but only the DaemonSets of apps/v1 count as overhead"
    owner = Owner(owner_kind(title), _as_kubernetes_would_have_it(group, manifest))
    context = ReadContext("default", reading.cluster.policies, reading.cluster.rules)
    if faults := faults_of(
        owner.kind.read, without_unfilled(owner.kind, owner.manifest, reading.cluster), context
    ):
        return f"{left_out} has a template that cannot be read as a pod: {faults[0]}"
    return owner if name and isinstance(name, str) else f"{left_out} has no name"


def _as_kubernetes_would_have_it(group: str, manifest: dict[str, Any]) -> dict[str, Any]:
    """Without its status, whose conditions need not mean what a Job's do."""
    plain = {key: value for key, value in manifest.items() if key != "status"}
    if group == _KNATIVE:
        template = plain["spec"]["template"]
        pod = {key: value for key, value in template["spec"].items() if key not in _KNATIVE_FIELDS}
        plain["spec"] = plain["spec"] | {"template": template | {"spec": pod}}
    return plain
