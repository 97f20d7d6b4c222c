"""A realistic cluster. The API server stores one pod of each shape, and copies of those bytes go to etcd."""

import base64
import itertools
import random
import uuid
from typing import NamedTuple

import httpx

from poolfit.providers.aws import ec2
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    ZONE,
    affinity,
    container,
    daemon_set,
    pool,
    ready_node,
    replica,
    req,
    spread_over,
)
from tests.clusters import usual_daemon_sets
from tests.e2e.api import Api, checked, collection, eventually

DEPLOYMENTS, OWNERLESS_SHAPES, POOLS, DAEMONS_PER_NODE = 400, 740, 10, 8
TYPES = ("m5.8xlarge", "m6i.8xlarge", "c6i.12xlarge", "r6i.8xlarge", "m7g.8xlarge")
STAMP = "2026-01-01T00:00:00Z"
# Protobuf gives each string's length, so a copy may replace one only by another as long.
SERIAL, NODE, CONTAINER_ID = "serial0", "node-xxxxx", "1" * 64


def pools():
    """Each over the whole catalog. No two have the same node settings."""
    return [
        pool(
            req(FAMILY, "Exists", minValues=5),
            name=f"pool-{index}",
            labels={"team": f"team-{index}"},
            limits={"cpu": "1000000"},
            node={"kubelet": {"systemReserved": {"memory": f"{100 + index}Mi"}}},
        )
        for index in range(POOLS)
    ]


def daemon_sets():
    size = {"cpu": "50m", "memory": "64Mi"}
    by_team = (daemon_set(f"team-{n}", requests=size, nodeSelector={"team": f"team-{n}"}) for n in range(6))
    return [*usual_daemon_sets(), *by_team]


def fleshed_out(bare, name):
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
    env = [
        {"name": f"{name.upper().replace('-', '_')}_SETTING_{n}", "value": f"value-{n}-of-{name}"}
        for n in range(7)
    ]
    mounts = [{"name": "config", "mountPath": "/etc/app"}]
    return bare | {"env": env, "livenessProbe": probe, "readinessProbe": probe, "volumeMounts": mounts}


def workload(index, rng):
    requests = {"cpu": f"{rng.randint(1, 60) * 10}m", "memory": f"{rng.randint(1, 64) * 32}Mi"}
    app = container(
        "app", requests=requests, limits={"memory": requests["memory"]}, ports=[{"containerPort": 8080}]
    )
    proxy = container("proxy", requests={"cpu": "20m", "memory": "64Mi"})
    return replica(
        f"app-{index}",
        containers=[fleshed_out(app, f"app-{index}"), fleshed_out(proxy, "proxy")],
        volumes=[{"name": "config", "configMap": {"name": f"app-{index}"}}],
        affinity=affinity([req(CAPACITY_TYPE, "In", "spot", "on-demand")]) if index % 4 == 0 else None,
        **(spread_over(ZONE) if index % 3 == 0 else {}),
    )


def running(manifest):
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    statuses = [
        {
            "name": entry["name"],
            "image": entry["image"],
            "imageID": f"{entry['image']}@sha256:{'0' * 64}",
            "containerID": f"containerd://{CONTAINER_ID}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": STAMP}},
            "allocatedResources": entry["resources"].get("requests", {}),
            "resources": entry["resources"],
        }
        for entry in manifest["spec"]["containers"]
    ]
    conditions = [{"type": kind, "status": "True", "lastTransitionTime": STAMP} for kind in kinds]
    manifest["status"] |= {
        "phase": "Running",
        "conditions": conditions,
        "containerStatuses": statuses,
        "startTime": STAMP,
    }
    return manifest


def node_of(type_name, name, labels):
    instance_type = ec2.types_by_name()[type_name]
    cores, mebibytes = (
        instance_type.capacity["cpu"] // 1000,
        instance_type.capacity["memory"] // 1000 // 2**20,
    )
    capacity = {"cpu": str(cores), "memory": f"{mebibytes * 97 // 100}Mi", "pods": "234"}
    allocatable = capacity | {"cpu": f"{cores * 1000 - 150}m", "memory": f"{mebibytes * 97 // 100 - 3100}Mi"}
    return ready_node(
        name, type_name, capacity=capacity, allocatable=allocatable, labels={**instance_type.labels, **labels}
    )


def pod_of(stored):
    """As the DaemonSet controller makes it."""
    spec, name = stored["spec"]["template"]["spec"], stored["metadata"]["name"]
    containers = [fleshed_out(entry, name) for entry in (*spec["containers"], container("reloader"))]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": stored["metadata"]["uid"]}
    metadata = {
        "name": name,
        "namespace": "default",
        "labels": {"pod-template-generation": "1"},
        "ownerReferences": [owner | {"controller": True}],
    }
    own = {
        "containers": containers,
        "volumes": [{"name": "config", "configMap": {"name": name}}],
        "affinity": affinity({"matchFields": [req("metadata.name", "In", NODE)]}),
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec | own}


class Stored(NamedTuple):
    """A pod as etcd holds it."""

    name: str
    uid: str
    content: bytes

    def copy(self, serial, node, restarts=0):
        swaps = {
            SERIAL: f"{serial:07}",
            NODE: f"node-{node:05}",
            self.uid: str(uuid.UUID(int=serial)),
            CONTAINER_ID: f"{restarts:064}",
        }
        content = self.content
        for old, new in swaps.items():
            content = content.replace(old.encode(), new.encode())
        return {"requestPut": {"key": self.key(serial), "value": base64.b64encode(content).decode()}}

    def key(self, serial):
        return key_of(self.name.replace(SERIAL, f"{serial:07}"))


class Fleet:
    """The replicas of Deployments and DaemonSets, or else pods that have no owner at all."""

    def __init__(self, plane, *, ownerless):
        self.api, self.nodes, self.pods = Api(plane), 0, 0
        self._etcd = httpx.Client(base_url=plane.etcd_url, trust_env=False, timeout=120)
        self._rng, self._serial = random.Random(9), itertools.count(1)
        workloads = [workload(n, self._rng) for n in range(OWNERLESS_SHAPES if ownerless else DEPLOYMENTS)]
        for manifest in workloads if ownerless else ():
            del manifest["metadata"]["ownerReferences"]
            manifest["metadata"]["labels"] = {"app": manifest["metadata"]["name"]}
        self._workloads = list(map(self._stored, workloads))
        stored = self.api.create(*daemon_sets())
        everywhere = [ds for ds in stored if "nodeSelector" not in ds["spec"]["template"]["spec"]]
        self._daemons = (
            [] if ownerless else [self._stored(pod_of(ds)) for ds in everywhere[:DAEMONS_PER_NODE]]
        )
        self._movable = []
        self.pod_bytes = 0

    def reset_pools(self):
        checked(self.api.http.delete(collection("NodePool")))
        self.api.create(*pools())

    def grow(self, pods, nodes):
        new = range(self.nodes, nodes)
        self.api.create(*map(self._node, new))
        self._write(daemon.copy(next(self._serial), node) for node in new for daemon in self._daemons)
        self.pods, self.nodes = self.pods + len(new) * len(self._daemons), nodes
        self._write(self._start_pod() for _ in range(pods - self.pods))
        self.pods = pods
        shape, serial, _ = self._movable[-1]
        path = f"{collection('Pod')}/{shape.name.replace(SERIAL, f'{serial:07}')}"
        # Reading from its cache shows when the server has caught up.
        eventually(lambda: self.api.http.get(path, params={"resourceVersion": "0"}).status_code, 200, 900)
        self.pod_bytes = len(self.api.http.get(path).content)

    def apply_churn(self, rounds):
        """Each round is three events: a pod goes, another comes, and a third has a container restarted."""
        for _ in range(rounds):  # a transaction each, as etcd refuses two changes to one key in one
            gone, gone_serial, _ = self._take()
            shape, serial, node = kept = self._take()
            self._movable.append(kept)
            deletion = {"requestDeleteRange": {"key": gone.key(gone_serial)}}
            self._write(iter([deletion, shape.copy(serial, node, next(self._serial)), self._start_pod()]))

    def _take(self):
        index = self._rng.randrange(len(self._movable))
        self._movable[index], self._movable[-1] = self._movable[-1], self._movable[index]
        return self._movable.pop()

    def _stored(self, manifest):
        name = manifest["metadata"]["name"] = f"{manifest['metadata']['name']}-{SERIAL}"
        manifest["spec"]["nodeName"] = NODE
        (made,) = self.api.create(manifest)
        checked(self.api.http.put(f"{collection('Pod')}/{name}/status", json=running(made)))
        (entry,) = self._etcd.post("/v3/kv/range", json={"key": key_of(name)}).json()["kvs"]
        self.api.delete("Pod", name)
        return Stored(name, made["metadata"]["uid"], base64.b64decode(entry["value"]))

    def _node(self, index):
        labels = {
            "karpenter.sh/nodepool": f"pool-{index % POOLS}",
            "team": f"team-{index % POOLS}",
            ZONE: f"us-east-1{'abc'[index % 3]}",
        }
        return node_of(self._rng.choice(TYPES), f"node-{index:05}", labels)

    def _start_pod(self):
        shape, serial, node = (
            self._rng.choice(self._workloads),
            next(self._serial),
            self._rng.randrange(self.nodes),
        )
        self._movable.append((shape, serial, node))
        return shape.copy(serial, node)

    def _write(self, operations):
        while batch := list(itertools.islice(operations, 100)):
            self._etcd.post("/v3/kv/txn", json={"success": batch}).raise_for_status()


def key_of(pod_name):
    return base64.b64encode(f"/registry/pods/default/{pod_name}".encode()).decode()
