"""Write the CRDs from the pydantic models, and deploy/install.yaml from the chart."""

import yaml

from devtools import ROOT
from devtools.chart import CHART, INSTALL_FILE, install_manifest
from poolfit.api.v1alpha1.crd import Schema, catalog_crd, nodepool_crd

CRDS = {f"{crd['metadata']['name']}.yaml": crd for crd in (nodepool_crd(), catalog_crd())}
TARGETS = {
    folder / name: crd
    for folder in (ROOT / "deploy/crds", CHART / "files/crds")
    for name, crd in CRDS.items()
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def render(crd: Schema) -> str:
    body = yaml.dump(crd, Dumper=_Dumper, sort_keys=False, width=120)
    return f"# Generated from operator/poolfit/api by `make manifests`. Do not edit.\n{body}"


if __name__ == "__main__":
    for target, definition in TARGETS.items():
        target.write_text(render(definition), encoding="utf-8")
    INSTALL_FILE.write_text(install_manifest(), encoding="utf-8")
