"""Nodes of the pools with pods on them, loosely packed, as after a scale-down."""

import json
from copy import deepcopy
from functools import cache

from poolfit import Quantity
from poolfit.providers.aws import ec2
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    REGION,
    ZONE,
    daemon_pod,
    followed,
    karpenter_pool,
    node_class,
    req,
    rows,
)
from tests.placement import HOST, REQUIRED, bound, in_zone, labelled_pod, mounting
from tests.random_clusters.pools import FAMILIES, THREE_SUBNETS
from tests.random_clusters.workloads import EBS

_SIZES = ("large", "xlarge", "xlarge", "2xlarge", "2xlarge", "4xlarge")
_RESOURCES = ("cpu", "memory", "pods")


def meets(labels, expressions):
    def holds(key, operator, values=(), **_):
        if operator in ("Gt", "Lt"):
            return (int(labels[key]) - int(values[0])) * (1 if operator == "Gt" else -1) > 0
        return labels.get(key) in values if operator == "In" else key in labels

    return all(holds(**expression) for expression in expressions)


def suits(spec, labels, taints):
    """As far as the pods of this generator go."""
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms")
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and (not terms or any(meets(labels, term["matchExpressions"]) for term in terms))
        and bool(spec.get("tolerations") or not taints)
    )


@cache
def _sizes(of_nodes):
    return rows(followed(karpenter_pool(req(FAMILY, "In", *FAMILIES)), json.loads(of_nodes)))


def _needs(spec):
    requests = spec["containers"][0]["resources"]["requests"] | {"pods": 1}
    return {name: Quantity(str(requests.get(name, 0))).milli_value for name in _RESOURCES}


def pending_replica(workload, index, **changes):
    app, template = workload["metadata"]["name"], deepcopy(workload["spec"]["template"])
    is_stateful = workload["kind"] == "StatefulSet"
    owner, kind = (app, "StatefulSet") if is_stateful else (f"{app}-5d4f", "ReplicaSet")
    labels = {"app": app} | ({} if is_stateful else {"pod-template-hash": "5d4f"})
    pod = labelled_pod(f"{owner}-{index}", labels, owner=kind, **template["spec"], **changes)
    pod["metadata"]["ownerReferences"][0]["name"] = owner
    pod["metadata"]["annotations"] = template["metadata"].get("annotations", {})
    return pod


def running_replica(workload, index, node):
    """Its claim and volume if it has any, and then the pod."""
    running = {"on": node["metadata"]["name"], "phase": "Running"}
    if workload["kind"] != "StatefulSet":
        return [pending_replica(workload, index, **running)]
    name = f"data-{workload['metadata']['name']}-{index}"
    volumes = bound(name, in_zone(node["metadata"]["labels"][ZONE]), driver=EBS)
    return [*volumes, pending_replica(workload, index, **running, **mounting(name))]


class _Node:
    def __init__(self, manifest):
        self.manifest, self.labels, self.pods = manifest, manifest["metadata"]["labels"], []
        self.name, self.taints = manifest["metadata"]["name"], manifest["spec"]["taints"]

    def has_room(self, spec):
        specs, room = [spec, *(pod["spec"] for pod in self.pods)], self.manifest["status"]["allocatable"]
        ports = [port["hostPort"] for each in specs for port in each["containers"][0].get("ports", ())]
        totals = {name: sum(_needs(each)[name] for each in specs) for name in _RESOURCES}
        return len(ports) == len(set(ports)) and all(
            totals[n] <= Quantity(room[n]).milli_value for n in totals
        )


class Nodes:
    def __init__(self, rng, pools, of_nodes, daemons):
        self._rng, self._pools, self._daemons = rng, pools, daemons
        self._class = json.dumps(of_nodes or node_class(status={"subnets": THREE_SUBNETS}))
        self._nodes, self._others = [], []

    @property
    def objects(self):
        return [
            *(n.manifest for n in self._nodes),
            *self._others,
            *(pod for n in self._nodes for pod in n.pods),
        ]

    def run(self, workload, replicas):
        """Returns how many found a Node."""
        rng, name, started = self._rng, workload["metadata"]["name"], 0
        if rng.random() < 0.1:
            workload["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
        while started < replicas and (node := self._place_for(workload)):
            *volumes, pod = running_replica(workload, started, node.manifest)
            self._others += volumes
            node.pods.append(pod)
            started += 1
        if started and rng.random() < 0.25:
            allowed = rng.choice([0, 1, 1, 1])
            self._others.append(
                {
                    "apiVersion": "policy/v1",
                    "kind": "PodDisruptionBudget",
                    "metadata": {"name": name, "namespace": "default"},
                    "spec": {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": allowed},
                    "status": {
                        "disruptionsAllowed": allowed,
                        "expectedPods": started,
                        "currentHealthy": started,
                        "desiredHealthy": started - allowed,
                    },
                }
            )
        return started

    def add_idle(self, *, is_settled):
        """Sometimes an empty Node, and sometimes one that is starting."""
        if self._rng.random() < 0.3 and (node := self._new_node()):
            self._nodes.append(node)
        if not is_settled and self._rng.random() < 0.3 and (node := self._new_node(is_starting=True)):
            self._nodes.append(node)

    def _place_for(self, workload):
        spec = workload["spec"]["template"]["spec"]
        known = self._rng.sample(self._nodes, len(self._nodes)) if self._rng.random() < 0.8 else []
        for node in (*known, *[None] * 12):
            node = node or self._new_node()
            if (
                node
                and suits(spec, node.labels, node.taints)
                and node.has_room(spec)
                and self._allows(workload, node)
            ):
                self._nodes += [node] * (node not in self._nodes)
                return node
        return None

    def _allows(self, workload, node):
        """By the hard rules on other pods and on volumes. A spread is kept even where it is soft."""
        spec, app = workload["spec"]["template"]["spec"], workload["metadata"]["name"]

        def count(key, wanted, value):
            there = (pod for other in self._nodes if other.labels[key] == value for pod in other.pods)
            return sum(pod["metadata"]["labels"].get("app") == wanted for pod in there)

        def terms(of, kind):
            for term in of.get("affinity", {}).get(kind, {}).get(REQUIRED, ()):
                yield term["topologyKey"], term["labelSelector"]["matchLabels"]["app"]

        def is_even(key, skew):
            values = {other.labels[key] for other in self._nodes} | {node.labels[key]}
            least = 0 if key == HOST or len(values) < 2 else min(count(key, app, value) for value in values)
            return count(key, app, node.labels[key]) + 1 - least <= skew

        is_shunned = any(
            wanted == app and other.labels[key] == node.labels[key]
            for other in self._nodes
            for pod in other.pods
            for key, wanted in terms(pod["spec"], "podAntiAffinity")
        )
        classes = [
            each["spec"]["storageClassName"] for each in workload["spec"].get("volumeClaimTemplates", ())
        ]
        return (
            not is_shunned
            and not any(
                count(key, wanted, node.labels[key]) for key, wanted in terms(spec, "podAntiAffinity")
            )
            and all(count(key, wanted, node.labels[key]) for key, wanted in terms(spec, "podAffinity"))
            and all(
                is_even(c["topologyKey"], c["maxSkew"]) for c in spec.get("topologySpreadConstraints", ())
            )
            and ("gp3-a" not in classes or node.labels[ZONE] == THREE_SUBNETS[0]["zone"])
        )

    def _new_node(self, *, is_starting=False):
        rng, pool = self._rng, self._rng.choice(self._pools)
        template, name = pool["spec"]["template"], f"{pool['metadata']['name']}-{len(self._nodes) + 1}"
        for _ in range(50):
            subnet, of_type = rng.choice(THREE_SUBNETS), f"{rng.choice(FAMILIES)}.{rng.choice(_SIZES)}"
            labels = ec2.types_by_name()[of_type].labels | template["metadata"]["labels"]
            labels |= {
                ZONE: subnet["zone"],
                "topology.k8s.aws/zone-id": subnet["zoneID"],
                REGION: ec2.DEFAULT_REGION,
            }
            labels |= {HOST: name, CAPACITY_TYPE: rng.choice(["spot", "on-demand"])}
            is_sold = (
                of_type
                in ec2.find_zone(ec2.DEFAULT_REGION, (subnet["zone"], subnet["zoneID"])).instance_types
            )
            if is_sold and meets(labels, template["spec"]["requirements"]):
                break
        else:
            return None
        labels |= {"karpenter.sh/nodepool": pool["metadata"]["name"], "karpenter.sh/registered": "true"}
        labels |= {"karpenter.k8s.aws/ec2nodeclass": "default"}
        labels |= {} if is_starting else {"karpenter.sh/initialized": "true"}
        starting = [
            *template["spec"].get("startupTaints", ()),
            {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"},
        ]
        size = _sizes(self._class)[of_type]
        node = _Node(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": labels},
                "spec": {"taints": template["spec"]["taints"] + starting * is_starting},
                "status": {
                    "capacity": size["capacity"],
                    "allocatable": size["karpenterAllocatable"],
                    "conditions": [{"type": "Ready", "status": str(not is_starting)}],
                },
            }
        )
        for daemon in () if is_starting else self._daemons:
            spec = deepcopy(daemon["spec"]["template"]["spec"])
            if suits(spec, labels, node.taints):
                spec.pop("affinity", None)
                node.pods.append(daemon_pod(daemon["metadata"]["name"], name, phase="Running", **spec))
                del node.pods[-1]["metadata"]["uid"]
        return node
