"""Random selectors, affinities and tolerations, over a few labels and taints."""

from tests.builders import FAMILY, VCPUS, ZONE, affinity, req

VALUES = {
    FAMILY: ["m5", "c6g"],
    VCPUS: ["2", "8"],
    ZONE: ["us-east-1a", "us-east-1b"],
    "team": ["a", "b"],
    "no": ["x"],
}
TAINTS = [
    {"key": "dedicated", "value": "db", "effect": "NoSchedule"},
    {"key": "dedicated", "value": "web", "effect": "NoExecute"},
    {"key": "soft", "effect": "PreferNoSchedule"},
    {"key": "node.kubernetes.io/network-unavailable", "effect": "NoSchedule"},
    {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
]
TOLERATIONS = [
    {"operator": "Exists"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": "dedicated", "operator": "Exists"},
    {"key": "dedicated", "value": "db"},
]


def random_placement(rng):
    def expression():
        key, operator = (
            rng.choice(list(VALUES)),
            rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]),
        )
        if operator in ("Gt", "Lt"):
            return req(VCPUS, operator, rng.choice("248"))
        return req(key, operator, *([rng.choice(VALUES[key])] if "In" in operator else []))

    terms = [[expression() for _ in range(rng.randint(0, 2))] for _ in range(rng.randint(0, 3))]
    return {
        "nodeSelector": {key: rng.choice(VALUES[key]) for key in rng.sample(list(VALUES), rng.randint(0, 1))},
        "tolerations": rng.sample(TOLERATIONS, rng.randint(0, 1)),
        "hostNetwork": rng.random() < 0.3,
        "affinity": affinity(*terms) if terms else None,
    }
