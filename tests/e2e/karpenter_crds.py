"""CRDs under Karpenter's names. They have no schema, so the server stores whatever Karpenter would."""

from tests.builders import OPTIONAL_KINDS
from tests.e2e.api import checked, eventually

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class KarpenterCrds:
    def __init__(self, http):
        self._http = http

    def install(self, *plurals):
        """All, unless some are named."""
        kinds = [kind for kind in OPTIONAL_KINDS if not plurals or kind.plural in plurals]
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        for resource in kinds:
            spec = {
                "group": resource.group,
                "scope": "Cluster",
                "names": {"kind": resource.kind, "plural": resource.plural},
                "versions": [{"name": resource.version, "served": True, "storage": True, "schema": schema}],
            }
            checked(self._http.post(CRDS, json={"metadata": {"name": resource.crd}, "spec": spec}))
        eventually(lambda: {self._http.get(f"/apis/{r.api_version}").status_code for r in kinds}, {200})

    def remove(self):
        for resource in OPTIONAL_KINDS:
            self._http.delete(f"{CRDS}/{resource.crd}")
        eventually(lambda: {self._http.get(f"{CRDS}/{r.crd}").status_code for r in OPTIONAL_KINDS}, {404})
