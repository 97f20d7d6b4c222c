"""The lists of PodSpec's fields, held to the real server's schema."""

import pytest

from poolfit.pods.spec import EVALUATED
from poolfit.pods.spec_fields import IRRELEVANT, IRRELEVANT_VOLUMES
from tests.builders import deployment, node_class, ready_node
from tests.e2e.api import checked
from tests.verdicts import general, item_of

# Disks that a pod names itself. Whether a node can attach them is not evaluated.
DISKS = {
    *("awsElasticBlockStore", "azureDisk", "azureFile", "cinder", "flocker", "gcePersistentDisk", "iscsi"),
    *("photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos", "vsphereVolume"),
}
# Read only to be named as what the answer depends on.
ONLY_NAMED = {
    "schedulerName": "volcano",
    "schedulingGates": [{"name": "quota"}],
    "resourceClaims": [{"name": "gpu"}],
}
SINCE = {"hostnameOverride": "1.34"}


@pytest.fixture(scope="module")
def fields_of(plane):
    schemas = checked(plane.http.get("/openapi/v3/api/v1"))["components"]["schemas"]
    return lambda name: set(schemas[f"io.k8s.api.core.v1.{name}"]["properties"])


def answer(**spec):
    return item_of([general(), node_class(), ready_node(), deployment(**spec)], "deploy/web")


def test_every_field_of_a_pod_is_evaluated_or_cannot_matter_or_gives_unknown(fields_of, plane):
    newer = {field for field, version in SINCE.items() if plane.version < version}
    assert not EVALUATED & IRRELEVANT
    assert fields_of("PodSpec") == (EVALUATED | IRRELEVANT) - newer
    assert answer()["verdict"] == "FitsNow"
    for field, value in (ONLY_NAMED | {"fieldOfALaterRelease": True}).items():
        assert answer(**{field: value})["verdict"] == "Unknown", field


def test_every_kind_of_volume_is_evaluated_or_cannot_matter_or_gives_unknown(fields_of):
    sources = fields_of("Volume") - {"name", "persistentVolumeClaim", "ephemeral"}
    assert sources == IRRELEVANT_VOLUMES | DISKS
    for source in sources:
        item = answer(volumes=[{"name": "data", source: {}}])
        is_named = source in item.get("reason", "")
        assert (item["verdict"], is_named) == (("Unknown", True) if source in DISKS else ("FitsNow", False))
