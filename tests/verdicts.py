"""Pods with constraints and volumes, and what `explain` and `check` say of them."""

import copy

from poolfit.analysis.analyzer import Analyzer
from poolfit.cluster.state import ClusterState
from tests import placement
from tests.builders import TYPE, ZONE, address, karpenter_pool, node_class, pod, ready_node, req
from tests.commands import output_of

HOSTNAME, REQUIRED = placement.HOST, placement.REQUIRED
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
A, B, C = "us-east-1a", "us-east-1b", "us-east-1c"
M5 = req(TYPE, "In", "m5.large")


def general(*requirements, **options):
    """With the class of `whole`, it launches in the zones A and B."""
    return karpenter_pool(*(requirements or [M5]), **options)


def whole(*manifests):
    """As a cluster that lacks nothing, where plain manifests may be only a part of one."""
    has_class = any(manifest["kind"] == "EC2NodeClass" for manifest in manifests)
    items = copy.deepcopy([*manifests, *[node_class()] * (not has_class)])
    return [output_of("snapshot", items) | {"complete": True}]


def labelled(manifest, **labels):
    meta = (
        manifest["spec"]["template"]["metadata"] if "template" in manifest["spec"] else manifest["metadata"]
    )
    meta["labels"] = meta.get("labels", {}) | labels
    return manifest


def web(name="web", *, on="", cpu="100m", app="web", **spec):
    return labelled(pod(name, on=on, requests={"cpu": cpu}, **spec), app=app)


def full_node(name, zone, **options):
    """Its only pod slot is for the pod that a test puts there."""
    labels = {ZONE: zone} | options.pop("labels", {})
    return ready_node(name, labels=labels, allocatable={"cpu": "1930m"}, **options), web(
        f"filler-{name}", on=name, cpu="1800m", app="filler"
    )


def term(key, app="web"):
    return placement.term(key, {"app": app})


def apart(key, app="web"):
    return placement.apart(term(key, app))


def near(key, app="web"):
    return placement.near(term(key, app))


def spread(key=ZONE, when="DoNotSchedule", **more):
    return placement.spread(term(key) | {"whenUnsatisfiable": when, **more})


def preferring(*expressions):
    entries = [
        {"weight": 100 - n, "preference": {"matchExpressions": [e]}} for n, e in enumerate(expressions)
    ]
    return {"affinity": {"nodeAffinity": {PREFERRED: entries}}}


def storage_class(name="fast", *zones, **options):
    topologies = [{ZONE: list(zones)}] if zones else []
    return placement.storage_class(name, *topologies, provisioner="ebs.csi.aws.com", **options)


def claim(name="data", of_class="fast", **spec):
    return placement.claim(name, of_class, **spec)


def unready(manifest, status="False"):
    conditions = [{"type": "Ready", "status": status}]
    return manifest | {"status": manifest.get("status", {}) | {"conditions": conditions}}


def item_of(manifests, *flags):
    (item,) = output_of("explain", manifests, *(flags or ["--pending"]))["items"]
    return item


def verdict_of(item):
    return " ".join(item[field] for field in ("verdict", "cause", "nearestPool") if field in item)


def workload_findings(manifests):
    found = output_of("check", manifests)["findings"]
    return [f"{f['severity']} {f['code']} {f['cause']}" for f in found if "cause" in f]


def as_the_operator_finds(objects):
    """Event by event, with all that it keeps from one pass to the next."""
    cluster, analyzer = ClusterState(), Analyzer()
    for position, manifest in enumerate(objects, start=1):
        cluster.put(*address(manifest), manifest)
        cluster.discover()
        if position % 4 == len(objects) % 4:
            analysis = analyzer.analyze(cluster.view(), held={})
    return [f.to_json() for group in (analysis, *analysis.reports.values()) for f in group.findings]
