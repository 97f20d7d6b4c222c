"""Write the schemas from the models, the RBAC from the kinds, and deploy/install.yaml from the chart."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from devtools import ROOT
from devtools.chart import CHART, INSTALL_FILE, install_manifest
from poolfit.api.config import config_schema
from poolfit.api.v1alpha1.crd import catalog_crd, nodepool_crd
from poolfit.cli.render.yaml_text import as_yaml
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import WATCHED

CRDS = {f"{crd['metadata']['name']}.yaml": crd for crd in (nodepool_crd(), catalog_crd())}
CRD_FOLDERS = (ROOT / "deploy/crds", CHART / "files/crds")


def read_rules(kinds: Sequence[Kind[Any]]) -> list[dict[str, list[str]]]:
    """What the operator's ClusterRole needs to follow these kinds."""
    plurals = defaultdict(list)
    for kind in sorted(kinds, key=lambda kind: (kind.group, kind.plural)):
        plurals[kind.group, kind.only_name].append(kind.plural)
    rules = [
        {"apiGroups": [group], "resources": names, "verbs": ["list", "watch"]}
        | ({"resourceNames": [only_name]} if only_name else {})
        for (group, only_name), names in plurals.items()
    ]
    # To tell a CRD that is gone from an API server that is starting.
    crds = {
        "apiGroups": ["apiextensions.k8s.io"],
        "resources": ["customresourcedefinitions"],
        "resourceNames": [kind.name for kind in kinds if kind.optional],
        "verbs": ["get"],
    }
    return [*rules, crds]


def generated_files() -> dict[Path, str]:
    def text(source: str, document: object, *, compact: bool) -> str:
        header = f"# Generated from operator/poolfit/{source} by `make manifests`. Do not edit.\n"
        return header + as_yaml(document, compact=compact)

    crds = {
        folder / name: text("api", crd, compact=False) for folder in CRD_FOLDERS for name, crd in CRDS.items()
    }
    return crds | {
        CHART / "files/read-rules.yaml": text("cluster/kinds.py", read_rules(WATCHED), compact=True),
        ROOT / "docs/poolfit.schema.json": json.dumps(config_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for target, content in generated_files().items():
        target.write_text(content, encoding="utf-8")
    INSTALL_FILE.write_text(install_manifest(), encoding="utf-8")
