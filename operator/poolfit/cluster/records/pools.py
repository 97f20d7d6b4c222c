"""What is kept of a NodePool, ours or Karpenter's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from pydantic import Field

from poolfit.api.acknowledgements import Acknowledgement, read_acknowledgements
from poolfit.api.v1alpha1.node_pool import KarpenterSpec, NodePoolSpec
from poolfit.api.v1alpha1.status import NodeTemplate
from poolfit.cluster.records.pool_validation import spec_errors, template_errors
from poolfit.providers.node_class import POOL_HASH, SettingsHash
from poolfit.providers.readiness import REGISTRATION_HEALTHY, conditions_of, why_unready
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.affinity import Clause, label_requirements
from poolfit.scheduling.requirements import Requirement
from poolfit.schema import FieldError, InvalidObject, Labels, Manifest, Model, ObjectMeta, OwnKind, parse

# On the pools that the operator creates, and the only ones that it deletes.
GENERATED_LABELS = {"app.kubernetes.io/managed-by": "poolfit"}


class _Metadata(ObjectMeta):
    labels: Labels = Field(default_factory=dict)


class _Envelope(Model):
    metadata: _Metadata
    status: dict[str, Any] = Field(default_factory=dict)


class _Status(Model):
    node_templates: tuple[NodeTemplate, ...] = ()


class _PoolManifest(OwnKind):
    spec: NodePoolSpec


class _KarpenterManifest(Model):
    spec: KarpenterSpec


@dataclass(frozen=True, slots=True, kw_only=True)
class Pool:
    """One of poolfit's NodePools, valid or not."""

    name: str
    uid: str
    generation: int | None
    resource_version: str
    stored_status: bytes
    """As JSON, which is a tenth of the size."""
    spec: NodePoolSpec | None
    """None where it does not even fit the schema."""
    errors: tuple[FieldError, ...]
    generated: bool
    node_templates: tuple[NodeTemplate, ...] = ()
    """From its status."""
    acknowledged: tuple[Acknowledgement, ...] = ()

    @property
    def status(self) -> Mapping[str, Any]:
        return cast(Mapping[str, Any], json.loads(self.stored_status))

    @property
    def follows(self) -> str | None:
        reference = self.spec and self.spec.karpenter_node_pool_ref
        return reference.name if reference else None

    @property
    def selector(self) -> Clause | None:
        """What a Node must satisfy to belong to the pool."""
        if self.spec is None or self.errors:
            return None
        selector = self.spec.node_selector
        if selector is None:
            return label_requirements({labels.NODEPOOL: self.follows or self.name}, LABELS)
        expressions = (Requirement.of(e.key, e.operator, e.values) for e in selector.match_expressions)
        return (*label_requirements(selector.match_labels, LABELS), *expressions)


def read_pool(manifest: Manifest) -> Pool:
    """A pool with an invalid spec is still a pool: its status says what is wrong."""
    envelope = parse(_Envelope, manifest)
    try:
        spec = parse(_PoolManifest, manifest).spec
        errors = tuple(spec_errors(spec))
    except InvalidObject as invalid:
        spec, errors = None, invalid.errors
    meta = envelope.metadata
    return Pool(
        name=meta.name,
        uid=meta.uid,
        generation=meta.generation,
        resource_version=meta.resource_version,
        stored_status=json.dumps(envelope.status, default=str, skipkeys=True, separators=(",", ":")).encode(),
        spec=spec,
        errors=errors,
        # Whoever gives a generated pool a template has made it their own.
        generated=GENERATED_LABELS.items() <= meta.labels.items() and spec is not None and not spec.template,
        node_templates=_stored_templates(envelope.status),
        acknowledged=read_acknowledgements(manifest),
    )


def _stored_templates(status: Mapping[str, Any]) -> tuple[NodeTemplate, ...]:
    try:
        return parse(_Status, status).node_templates
    except InvalidObject:  # the next status replaces them
        return ()


@dataclass(frozen=True, slots=True)
class KarpenterPool:
    spec: KarpenterSpec
    unready: str | None
    """Why Karpenter does not use it."""
    acknowledged: tuple[Acknowledgement, ...] = ()
    template_hash: SettingsHash | None = None
    fails_to_register: bool = False
    """Karpenter says that of its last NodeClaims."""

    def applied_over(self, stored: "KarpenterPool") -> "KarpenterPool":
        """Applying a manifest leaves the status, which another node class would soon change."""
        same_class = self.spec.template.spec.node_class_ref == stored.spec.template.spec.node_class_ref
        unready = self.unready or (stored.unready if same_class else None)
        return replace(
            self,
            unready=unready,
            template_hash=self.template_hash or stored.template_hash,
            fails_to_register=self.fails_to_register
            or (stored.fails_to_register and self.spec == stored.spec),
        )


def read_karpenter_pool(manifest: Manifest) -> KarpenterPool:
    """A newer Karpenter may have fields that we do not know, and its server admits labels that we do not."""
    spec = parse(_KarpenterManifest, manifest, lenient=True).spec
    is_stored = bool(parse(_Envelope, manifest).metadata.uid)
    if errors := tuple(template_errors(spec.template, any_label=is_stored)):
        raise InvalidObject(*errors)
    return KarpenterPool(
        spec,
        why_unready(manifest),
        read_acknowledgements(manifest),
        POOL_HASH.of_object(manifest),
        conditions_of(manifest).get(REGISTRATION_HEALTHY) == "False",
    )
