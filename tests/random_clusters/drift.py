"""Changes to a cluster's pools after which some of its Nodes are drifted."""

from tests.builders import CAPACITY_TYPE, VCPUS, ZONE, req
from tests.random_clusters.pools import ARCH

HASH = "karpenter.sh/nodepool-hash"


def template_hash(value):
    return {HASH: value, f"{HASH}-version": "v3"}


def drift(rng, manifests):
    pools = [m for m in manifests if m["kind"] == "NodePool"]
    for pool in rng.sample(pools, rng.randint(1, len(pools))):
        name, spec = pool["metadata"]["name"], pool["spec"]["template"]["spec"]
        if rng.random() < 0.3:
            spec["terminationGracePeriod"] = "1h"
        if rng.random() < 0.5:
            spec["requirements"] = _narrowed(rng, spec["requirements"])
            continue
        pool["metadata"]["annotations"], share = template_hash("now"), rng.choice([0.5, 1])
        for node in (m for m in manifests if m["kind"] == "Node"):
            if node["metadata"]["labels"]["karpenter.sh/nodepool"] == name and rng.random() < share:
                node["metadata"]["annotations"] = template_hash("earlier")


def _narrowed(rng, requirements):
    zones = next(entry["values"] for entry in requirements if entry["key"] == ZONE)
    new = rng.choice(
        [
            req(ARCH, "In", "arm64"),
            req(CAPACITY_TYPE, "In", rng.choice(["spot", "on-demand"])),
            req(VCPUS, "Lt", rng.choice(["5", "9"])),
            req(ZONE, "In", *zones[1:]),
        ]
    )
    return [*(entry for entry in requirements if entry["key"] != new["key"]), new]
