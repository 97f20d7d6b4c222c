"""The types, zones and reservations that an EC2NodeClass leaves to a pool."""

import json

import pytest
import yaml

from poolfit.providers.aws.node_class import EC2_NODE_CLASS
from poolfit.schema import InvalidObject
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    ZONE,
    alarms,
    deployment,
    findings,
    followed,
    instance_catalog,
    karpenter_pool,
    node_class,
    ready_node,
    req,
    rows,
)
from tests.commands import poolfit, saved

ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"
GPUS, ACCELERATORS = (f"karpenter.k8s.aws/instance-{name}-count" for name in ("gpu", "accelerator"))
RESERVATION = "karpenter.k8s.aws/capacity-reservation-"
ZONE_ID = "topology.k8s.aws/zone-id"
NESTED = {"cpuOptions": {"nestedVirtualization": "enabled"}}
AMD64 = req(ARCH, "In", "amd64")
PLAIN = [AMD64, req(GPUS, "DoesNotExist"), req(ACCELERATORS, "DoesNotExist")]
BY_ID = {"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-secret", "tags": {"a": "1", "b": "2"}}]}

read = EC2_NODE_CLASS.read


def of_types(*names):
    return karpenter_pool(req(TYPE, "In", *names))


def with_images(*images, **spec):
    amis = [{"id": "ami-secret", "requirements": requirements} for requirements in images]
    return node_class(status={"subnets": SUBNETS, "amis": amis}, **spec)


def interfaces(*further):
    """The primary one, and EFA-only ones by card and device."""
    listed = [(0, 0, "interface"), *((*place, "efa-only") for place in further)]
    return [{"networkCardIndex": c, "deviceIndex": d, "interfaceType": kind} for c, d, kind in listed]


def said(status, code):
    return " ".join(finding["message"] for finding in findings(status, code))


def explained(*objects):
    result = poolfit("explain", "deploy/web", "-f", "-", "-o", "json", stdin=yaml.safe_dump_all(objects))
    return json.loads(result.stdout)["items"][0]["pools"][0]


# The class, a type that it leaves, one that it rules out, and why.
RULES = {
    "architecture": (with_images([AMD64]), "m5.large", "m6g.large", "no arm64 image"),
    "GPU": (with_images(PLAIN), "m5.large", "g5.xlarge", f"with this {GPUS}"),
    "no GPU": (with_images([AMD64, req(GPUS, "Exists")]), "g5.xlarge", "m5.large", f"without {GPUS}"),
    "a second image": (
        with_images(PLAIN, [AMD64, req(GPUS, "Gt", "0")]),
        "g5.xlarge",
        "inf1.xlarge",
        "no amd64 image for a type",
    ),
    "Windows": (
        with_images([AMD64, req(OS, "In", "windows")], alias="windows2022@latest"),
        "m5.large",
        "m6g.large",
        "Windows needs amd64",
    ),
    "AL2023": (node_class(), "m6g.large", "a1.large", "Graviton2"),
    "nested": (node_class(**NESTED), "m8i.large", "m5.large", "nested virtualization"),
    "enclaves": (node_class(enclaveOptions={"enabled": True}), "m5.xlarge", "t3.large", "Enclaves"),
    "tracking on Xen": (node_class(connectionTracking={}), "m5.large", "m4.large", "Nitro"),
    "tracking on metal": (node_class(connectionTracking={"udpTimeout": 30}), "m5.large", "m5.metal", "Nitro"),
    "ENA": (node_class(networkInterfaces=interfaces()), "r4.large", "c4.large", "ENA"),
    "EFA": (node_class(networkInterfaces=interfaces((0, 1))), "c5n.18xlarge", "c5.large", "1 EFA device"),
    "card": (node_class(networkInterfaces=interfaces((1, 0))), "p4d.24xlarge", "c5n.18xlarge", "card 1"),
    "device": (node_class(networkInterfaces=interfaces((1, 2))), "p4d.24xlarge", "p5.48xlarge", "device 2"),
}


@pytest.mark.parametrize(("manifest", "left", "gone", "reason"), RULES.values(), ids=RULES)
def test_a_class_rules_types_out_and_a_snapshot_of_it_the_same(tmp_path, manifest, left, gone, reason):
    assert list(rows(followed(of_types(left, gone), manifest))) == [left]
    assert reason in said(followed(of_types(gone), manifest), "NoUsableInstanceTypes")
    snapshot = poolfit("snapshot", "-f", saved(tmp_path, manifest), "-o", "json").stdout
    assert read(json.loads(snapshot)["items"][0]) == read(manifest)


def test_settings_that_are_off_rule_nothing_out():
    off = node_class(
        "al2@latest",
        cpuOptions={"nestedVirtualization": "disabled"},
        enclaveOptions={"enabled": False},
        networkInterfaces=[],
    )
    status = followed(of_types("a1.large", "c4.large"), off, ready_node())
    assert (len(rows(status)), said(status, "AssumptionMade")) == (2, "")


def test_a_snapshot_keeps_names_of_what_is_unread_and_no_id(tmp_path):
    manifest = with_images(PLAIN, placementGroupSelector={"id": "pg-secret"}, novelty="secret", **BY_ID)
    snapshot = poolfit("snapshot", "-f", saved(tmp_path, manifest), "-o", "json").stdout
    again = poolfit("snapshot", "-f", "-", "-o", "json", stdin=snapshot).stdout
    assert ("secret" in snapshot, read(json.loads(again)["items"][0])) == (False, read(manifest))


@pytest.mark.parametrize(
    "manifest",
    [
        with_images([req(GPUS, "Gt", "many")]),
        with_images([req(ARCH, "Is", "amd64")]),
        node_class(networkInterfaces=[{"networkCardIndex": -1}]),
        node_class(amiSelectorTerms=7),
        node_class() | {"spec": []},
    ],
)
def test_a_bad_class_is_refused(tmp_path, manifest):
    with pytest.raises(InvalidObject):
        read(manifest)
    assert poolfit("snapshot", "-f", saved(tmp_path, manifest)).exit_code == 2


def test_an_images_requirement_on_an_unknown_label_is_named():
    status = followed(of_types("m5.large"), with_images([AMD64, req("example.com/boot", "In", "uefi")]))
    assert (list(rows(status)), "example.com/boot" in said(status, "AssumptionMade")) == (["m5.large"], True)


@pytest.mark.parametrize("catalog", [{}, {"source": "Nodes"}])
def test_a_running_type_that_is_ruled_out_is_not_learnt_and_still_counts(catalog):
    limited = karpenter_pool(req(TYPE, "In", "m5.large", "m8i.large"), limits={"cpu": 10})
    running = ready_node(), ready_node("node-2", "m8i.large")
    status = followed(limited, node_class(**NESTED), *running, catalog=catalog)
    assert (list(rows(status)), status["usage"]["remainingLimits"]) == (["m8i.large"], {"cpu": "6"})


def test_a_type_that_only_nodes_show_is_judged_by_the_labels_that_they_have():
    running = ready_node("a", "m99g.large", labels={ARCH: "arm64"}), ready_node("b", "m99.large")
    status = followed(of_types("m99g.large", "m99.large"), with_images([AMD64], **NESTED), *running)
    assert list(rows(status)) == ["m99.large"]
    assert "whether m99.large would do" in said(status, "AssumptionMade")


def test_a_catalog_that_lacks_a_feature_falls_back_on_the_bundle_and_else_says_so():
    def entry(name, **features):
        limits = {"networkInterfaces": 3, "addressesPerInterface": 10}
        return {"name": name, "capacity": {"cpu": 2, "memory": "8Gi"}, "ec2": limits | features}

    catalog = instance_catalog(
        *map(entry, ("m5.large", "m8i.large", "m99.large")),
        entry("c5.large", nestedVirtualization=True),
        entry("c99.large", nestedVirtualization=False),
    )
    source = {"source": "InstanceCatalog", "name": "metal"}
    status = followed(karpenter_pool(), node_class(**NESTED), catalog, catalog=source)
    assert set(rows(status)) == {"m8i.large", "m99.large", "c5.large"}
    assert "whether m99.large would do" in said(status, "AssumptionMade")


@pytest.mark.parametrize(("operator", "values"), [("In", ["m5", "m8i"]), ("NotIn", ["c5"])])
def test_min_values_blames_the_class(operator, values):
    types = req(TYPE, "In", "m5.large", "m8i.large")
    status = followed(
        karpenter_pool(types, req(FAMILY, operator, *values, minValues=2)), node_class(**NESTED)
    )
    message = said(status, "MinValuesUnsatisfied")
    assert ("node class rules out m5.large" in message, "There is no" in message) == (True, False)


def test_explain_shows_the_class_as_a_step_and_as_the_remedy():
    entry = explained(
        of_types("m5.large", "m6g.large"), with_images([AMD64]), deployment(nodeSelector={ARCH: "arm64"})
    )
    steps = [(step["step"], step["types"]) for step in entry["funnel"][1:3]]
    assert steps == [("requirements", 2), ("node class", 1)]
    assert "rules out m6g.large, because status.amis has no arm64 image" in entry["message"]
    assert explained(of_types("m5.large"), node_class(**NESTED), deployment())["removedBy"] == "node class"


@pytest.mark.parametrize(
    ("name", "manifest", "words"),
    [("g5.xlarge", with_images(PLAIN), "rules out g5.xlarge"), ("g4ad.xlarge", node_class(), "amd.com/gpu")],
)
def test_explain_says_where_a_gpu_went(name, manifest, words):
    wanting = deployment()
    wanting["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
    assert words in explained(of_types("m5.large", name), manifest, wanting)["message"]


@pytest.mark.parametrize("requirements", [[], [req(OS, "In", "windows")]])
def test_custom_is_said_to_be_linux(requirements):
    objects = karpenter_pool(*requirements), node_class(amiFamily="Custom")
    assert (
        "Custom is always Linux" in explained(*objects, deployment(nodeSelector={OS: "windows"}))["message"]
    )


def test_kubelet_config_names_the_cause(tmp_path):
    source = saved(tmp_path, karpenter_pool(), node_class(**NESTED))
    result = poolfit("kubelet-config", "general", "--instance-type", "m5.large", "-f", source)
    assert (result.exit_code, "needs nested virtualization" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("stored", "applied", "inherits"),
    [
        ({}, {"alias": "al2023@v20260101"}, True),
        ({}, {"alias": "bottlerocket@latest"}, False),
        (BY_ID, BY_ID | {"amiSelectorTerms": [{"tags": {"b": "2", "a": "1"}, "id": "ami-secret"}]}, True),
        (BY_ID, BY_ID | {"amiSelectorTerms": [{"id": "ami-other"}]}, False),
    ],
)
def test_a_manifest_inherits_images_only_if_it_selects_the_same(stored, applied, inherits):
    result = read(node_class(status={}, **applied)).applied_over(read(with_images([AMD64], **stored)))
    assert (bool(result.images), bool(result.unread)) == (inherits, bool(stored) and not inherits)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [([], (None, 0)), (interfaces(), (0, 0)), (interfaces((0, 1), (1, 0), (2, 0)), (3, 1))],
)
def test_efa_only_interfaces_are_counted(listed, expected):
    result = read(node_class(networkInterfaces=listed))
    assert (result.efa_interfaces, result.interfaces_without_pods, result.unread) == (*expected, ())


def reservation(name, **fields):
    return {"id": f"cr-{name[:2]}", "instanceType": name, "availabilityZone": "us-east-1a", **fields}


def reserving(*reservations):
    return node_class(status={"subnets": SUBNETS, "capacityReservations": list(reservations)})


RESERVING = reserving(
    reservation("m5.large"),
    reservation("c5.large", reservationType="capacity-block", interruptible=True),
    reservation("r5.large", state="expiring"),
)
THREE = req(TYPE, "In", "m5.large", "c5.large", "r5.large")


@pytest.mark.parametrize("source", ["EC2", "InstanceCatalog"])
@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        (req(CAPACITY_TYPE, "In", "reserved"), {"m5.large", "c5.large"}),
        (req(RESERVATION + "id", "In", "cr-m5", "cr-r5"), {"m5.large"}),
        (req(RESERVATION + "type", "In", "capacity-block"), {"c5.large"}),
        (req(RESERVATION + "interruptible", "In", "false"), {"m5.large"}),
        (req(RESERVATION + "id", "NotIn", "cr-m5"), {"m5.large", "c5.large", "r5.large"}),
    ],
)
def test_reservations_by_state_and_label(requirement, expected, source):
    listed = instance_catalog(
        *({"name": n, "capacity": {"cpu": 2, "memory": "8Gi"}} for n in THREE["values"])
    )
    catalog = {"source": source} | ({} if source == "EC2" else {"name": "metal"})
    lingering = ready_node(instance_type="r5.large", labels={CAPACITY_TYPE: "reserved"})
    status = followed(karpenter_pool(THREE, requirement), RESERVING, listed, lingering, catalog=catalog)
    assert (set(rows(status)), said(status, "AssumptionMade")) == (expected, "")


def test_a_pod_can_select_a_reservation_unless_it_is_expiring():
    def selecting(name):
        return explained(
            karpenter_pool(THREE), RESERVING, deployment(nodeSelector={RESERVATION + "id": name})
        )

    assert selecting("cr-c5")["instanceTypes"] == ["c5.large"]
    assert "expiring" in selecting("cr-r5")["message"]


def test_a_status_without_reservation_ids_is_not_judged_by_them():
    status = followed(
        karpenter_pool(THREE, req(RESERVATION + "id", "In", "cr-1")),
        reserving(reservation("m5.large", id=None)),
    )
    assert (alarms(status), RESERVATION + "id" in said(status, "AssumptionMade")) == ([], True)


@pytest.mark.parametrize(
    ("requirement", "status", "named"),
    [
        (req(ZONE, "In", "us-east-1a", "us-east-1c"), None, "us-east-1c"),
        (req(ZONE_ID, "In", "use1-az1", "use1-az4"), None, "use1-az4"),
        (req(ZONE, "In", "us-east-1a"), None, None),
        (req(ZONE, "NotIn", "us-east-1c"), None, None),
        (req(ZONE, "In", "us-east-1a", "us-east-1c"), {}, None),
        (req(ZONE_ID, "NotIn", "use1-az4"), {"subnets": [{"zone": "us-east-1a"}]}, None),
    ],
)
def test_a_named_zone_needs_a_subnet(requirement, status, named):
    result = followed(karpenter_pool(THREE, requirement), node_class(status=status))
    assert alarms(result) == (["ZoneWithoutSubnet"] if named else [])
    assert not named or f"names {named}," in said(result, "ZoneWithoutSubnet")
