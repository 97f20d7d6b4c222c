"""What is kept of a ControllerRevision: the template that a DaemonSet's older pods were made from."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from poolfit.cluster.records.pods import REVISION_LABEL
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload, read_workload
from poolfit.schema import InvalidObject, Manifest, Model, ObjectMeta, descend, parse


class _Metadata(ObjectMeta):
    labels: dict[str, Any] = Field(default_factory=dict)


class _Envelope(Model):
    metadata: _Metadata


@dataclass(frozen=True, slots=True)
class DaemonRevision:
    """One template of a DaemonSet, past or present."""

    daemon: str
    """The DaemonSet's `namespace/name`."""
    hash: str
    """As its pods' labels give it."""
    workload: Workload


def read_revision(namespace: str, manifest: Manifest, rules: Rules) -> DaemonRevision | None:
    """None for a StatefulSet's."""
    meta = parse(_Envelope, manifest).metadata
    owner = meta.controller
    if owner is None or owner.kind != "DaemonSet" or REVISION_LABEL not in meta.labels:
        return None
    try:
        workload = read_workload(
            "DaemonSet", {**descend(manifest, ["data"]), "metadata": {"uid": owner.uid}}, rules
        )
    except InvalidObject as invalid:
        errors = (replace(e, field=f"data.{e.field}") if e.field != "data" else e for e in invalid.errors)
        raise InvalidObject(*errors) from None
    return DaemonRevision(f"{namespace}/{owner.name}", str(meta.labels[REVISION_LABEL]), workload)
