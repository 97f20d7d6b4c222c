"""Other projects' kinds that hold a pod template. They are read from files only, and never listed."""

from functools import cache
from typing import Any

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.cluster.kind import Kind, ReadContext
from poolfit.cluster.records.snapshot_fields import workload_fields
from poolfit.cluster.records.workloads import (
    StoredWorkload,
    WorkloadRef,
    read_stored_workload,
    read_workload_ref,
)
from poolfit.pods.workloads import ROLLOUT, SCALED_JOB, template_path
from poolfit.schema import Manifest

# By kind: the group that has that name to itself, and kubectl's short name.
WELL_KNOWN = {
    ROLLOUT: ("argoproj.io", "ro"),
    SCALED_JOB: ("keda.sh", "sj"),
    "CloneSet": ("apps.kruise.io", "clone"),
    "DeploymentConfig": ("apps.openshift.io", "dc"),
    "Service": ("serving.knative.dev", "ksvc"),
}


@cache
def owner_kind(title: str) -> Kind[StoredWorkload | WorkloadRef]:
    """One descriptor for all versions of the kind. The title is `Kind`, or `Kind.group` if that is taken."""

    def read(manifest: Manifest, context: ReadContext) -> StoredWorkload | WorkloadRef | None:
        reference = read_workload_ref(title, manifest)
        return reference or read_stored_workload(title, context.namespace, manifest, context.rules)

    fields: dict[str, Any] = workload_fields(title) | keep("apiVersion", "kind")
    if title == ROLLOUT:
        fields["spec"] |= keep(workloadRef=keep("kind", "name"))
    return Kind(
        "",
        title,
        f"{title.lower()}s",
        read=read,
        snapshot_fields=fields,
        labelled_at=template_path(title),
        namespaced=True,
    )


def well_known_owner(name: str, group: str) -> Kind[Any] | None:
    """By a name that kubectl takes, in lower case. The group may be left out."""
    for title, (own_group, short_name) in WELL_KNOWN.items():
        if name in (title.lower(), f"{title.lower()}s", short_name) and group in ("", own_group):
            return owner_kind(title)
    return None
