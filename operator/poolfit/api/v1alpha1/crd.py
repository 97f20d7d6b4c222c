"""The CustomResourceDefinitions, generated from the models."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from poolfit.api import GROUP, VERSION
from poolfit.api.v1alpha1.instance_catalog import InstanceCatalogSpec
from poolfit.api.v1alpha1.node_pool import NodePoolSpec
from poolfit.api.v1alpha1.status import PoolStatus
from poolfit.schema import Model

Schema = dict[str, Any]

PLURAL = "nodepools"
CATALOG_PLURAL = "instancecatalogs"

# Name, type, path under status, and whether only `-o wide` shows it.
_COLUMNS = (
    ("Ready", "string", 'conditions[?(@.type=="Ready")].status', False),
    ("MinValues", "string", 'conditions[?(@.type=="MinValuesSatisfied")].status', False),
    ("Types", "integer", "instanceTypes.matching", False),
    ("Usable", "integer", "instanceTypes.usable", False),
    ("Nodes", "integer", "usage.nodes", False),
    ("Daemon-CPU", "string", "daemonSetOverhead.max.cpu", False),
    ("Daemon-Memory", "string", "daemonSetOverhead.max.memory", False),
    ("Free-CPU", "string", "usage.free.cpu", True),
    ("Free-Memory", "string", "usage.free.memory", True),
    ("Profile", "string", "resolved.profile", True),
    ("Region", "string", "resolved.region", True),
    ("Summary", "string", "summary", False),
)


def nodepool_crd() -> Schema:
    status = _schema(PoolStatus, keep_required=False)
    # Until the operator writes a status, tools such as Flux and kstatus then see "in progress".
    status["default"] = {"observedGeneration": -1}
    status["properties"]["conditions"]["items"]["required"] = ["type", "status"]
    columns = [
        {"name": name, "type": kind, "jsonPath": f".status.{path}", "priority": int(wide)}
        for name, kind, path, wide in _COLUMNS
    ]
    return _crd(
        {"kind": "NodePool", "plural": PLURAL, "shortNames": ["pf"]},
        "A pool of nodes that poolfit reports on. It launches and evicts nothing.",
        {"spec": _schema(NodePoolSpec, keep_required=True), "status": status},
        columns,
    )


def catalog_crd() -> Schema:
    return _crd(
        {"kind": "InstanceCatalog", "plural": CATALOG_PLURAL},
        "Instance types of any cloud or of bare metal, for NodePools whose catalog names it.",
        {"spec": _schema(InstanceCatalogSpec, keep_required=True)},
        [],
    )


def _crd(names: Schema, description: str, properties: Schema, columns: list[Schema]) -> Schema:
    envelope = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    root = {
        "description": description,
        "type": "object",
        "required": ["spec"],
        "properties": envelope | properties,
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        **({"subresources": {"status": {}}} if "status" in properties else {}),
        "additionalPrinterColumns": [
            *columns,
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": root},
    }
    kind = names["kind"]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": names | {"listKind": f"{kind}List", "singular": kind.lower(), "categories": ["poolfit"]},
            "versions": [version],
        },
    }


class _WithoutDefaults(GenerateJsonSchema):
    """Defaults stay out of the CRD, so that a stored spec is exactly what its user wrote."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def _schema(model: type[Model], *, keep_required: bool) -> Schema:
    """Pydantic's JSON Schema in the structural form that Kubernetes demands: no references, no null."""
    document = model.model_json_schema(schema_generator=_WithoutDefaults)
    definitions = document.pop("$defs")
    dropped = {"title", "$ref", "anyOf"} | (set() if keep_required else {"required"})

    def structural(source: Schema) -> Schema:
        schema: Schema = {}
        if "$ref" in source:
            schema = structural(definitions[source["$ref"].rpartition("/")[2]])
        if "anyOf" in source:
            (not_null,) = (option for option in source["anyOf"] if option.get("type") != "null")
            schema = structural(not_null)
        for key, value in source.items():
            if key == "properties":
                schema[key] = {name: structural(field) for name, field in value.items()}
            elif key == "const":
                schema["enum"] = [value]
            elif key == "additionalProperties" and isinstance(value, bool):
                schema |= {"x-kubernetes-preserve-unknown-fields": True} if value else {}
            elif key not in dropped:
                schema[key] = structural(value) if isinstance(value, dict) else value
        return schema

    return structural(document)
