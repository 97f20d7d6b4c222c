"""A realistic cluster. The API server makes one object of each shape; copies go straight to etcd."""

import base64
import itertools
import json
import random
import uuid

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

SHAPES, POOLS, DAEMONS_PER_NODE = 400, 10, 8
TYPES = ("m5.8xlarge", "m6i.8xlarge", "c6i.12xlarge", "r6i.8xlarge", "m7g.8xlarge")
STAMP = "2026-01-01T00:00:00Z"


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
            "containerID": f"containerd://{'1' * 64}",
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


class Fleet:
    def __init__(self, plane):
        self.api, self.nodes, self.pods = Api(plane), 0, 0
        self._etcd = httpx.Client(base_url=plane.etcd_url, trust_env=False, timeout=120)
        self._rng, self._serial = random.Random(9), itertools.count()
        self._workloads = [running(self._made(workload(index, self._rng))) for index in range(SHAPES)]
        stored = self.api.create(*daemon_sets())
        everywhere = [ds for ds in stored if "nodeSelector" not in ds["spec"]["template"]["spec"]]
        self._daemons = [running(self._made(self._pod_of(ds))) for ds in everywhere[:DAEMONS_PER_NODE]]
        self._nodes = [self._made(self._node(name)) for name in TYPES]
        self._movable = []
        self.pod_bytes = len(json.dumps(self._workloads[0], separators=(",", ":")))

    def reset_pools(self):
        checked(self.api.http.delete(collection("NodePool")))
        self.api.create(*pools())

    def grow(self, pods, nodes):
        operations = itertools.chain.from_iterable(
            self._with_daemons(index) for index in range(self.nodes, nodes)
        )
        self.pods += (nodes - self.nodes) * len(self._daemons)
        self.nodes = nodes
        self._write(operations)
        self._write(self._start_pod() for _ in range(pods - self.pods))
        self.pods = pods
        name = self._movable[-1][0]
        # Reading from its cache shows when the server has caught up.
        cached = {"resourceVersion": "0"}
        eventually(
            lambda: self.api.http.get(f"{collection('Pod')}/{name}", params=cached).status_code, 200, 900
        )

    def churn(self, rounds):
        """Each round is three events: a pod goes, another comes, and a third has a container restarted."""
        for _ in range(rounds):
            gone, *_ = self._take()
            name, shape, node, uid = kept = self._take()
            self._movable.append(kept)
            changed = self._copy(self._workloads[shape], name, uid, nodeName=node)
            first, *others = changed["status"]["containerStatuses"]
            statuses = [first | {"restartCount": next(self._serial)}, *others]
            changed["status"] = changed["status"] | {"containerStatuses": statuses}
            yield {"requestDeleteRange": {"key": encoded(f"/registry/pods/default/{gone}")}}
            yield put("pods/default", changed)
            yield self._start_pod()

    def apply_churn(self, rounds):
        for _ in range(rounds):  # a transaction each, as etcd refuses two changes to one key in one
            self._write(self.churn(1))

    def _take(self):
        index = self._rng.randrange(len(self._movable))
        self._movable[index], self._movable[-1] = self._movable[-1], self._movable[index]
        return self._movable.pop()

    def _made(self, manifest):
        return checked(self.api.post(manifest, dryRun="All"))

    def _pod_of(self, stored):
        spec, name = stored["spec"]["template"]["spec"], stored["metadata"]["name"]
        containers = [fleshed_out(entry, name) for entry in (*spec["containers"], container("reloader"))]
        volumes = [{"name": "config", "configMap": {"name": name}}]
        owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": stored["metadata"]["uid"]}
        metadata = {
            "name": name,
            "namespace": "default",
            "labels": {"pod-template-generation": "1"},
            "ownerReferences": [owner | {"controller": True}],
        }
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": spec | {"containers": containers, "volumes": volumes},
        }

    def _node(self, name):
        instance_type = ec2.types_by_name()[name]
        cores, mebibytes = (
            instance_type.capacity["cpu"] // 1000,
            instance_type.capacity["memory"] // 1000 // 2**20,
        )
        capacity = {"cpu": str(cores), "memory": f"{mebibytes * 97 // 100}Mi", "pods": "234"}
        allocatable = capacity | {
            "cpu": f"{cores * 1000 - 150}m",
            "memory": f"{mebibytes * 97 // 100 - 3100}Mi",
        }
        return ready_node(
            "node", name, capacity=capacity, allocatable=allocatable, labels=instance_type.labels
        )

    def _with_daemons(self, index):
        name, node = f"node-{index}", self._copy(self._rng.choice(self._nodes), f"node-{index}")
        node["metadata"]["labels"] = node["metadata"]["labels"] | {
            "karpenter.sh/nodepool": f"pool-{index % POOLS}",
            "team": f"team-{index % POOLS}",
            "kubernetes.io/hostname": name,
            ZONE: f"us-east-1{'abc'[index % 3]}",
        }
        yield put("minions", node)
        only_there = affinity({"matchFields": [req("metadata.name", "In", name)]})
        for daemon in self._daemons:
            yield put(
                "pods/default",
                self._copy(
                    daemon, f"{daemon['metadata']['name']}-{index}", nodeName=name, affinity=only_there
                ),
            )

    def _start_pod(self):
        shape, node = self._rng.randrange(SHAPES), f"node-{self._rng.randrange(self.nodes)}"
        name, uid = f"app-{shape}-5d4f-{next(self._serial)}", str(uuid.uuid4())
        self._movable.append((name, shape, node, uid))
        return put("pods/default", self._copy(self._workloads[shape], name, uid, nodeName=node))

    @staticmethod
    def _copy(manifest, name, uid=None, **spec):
        metadata = manifest["metadata"] | {"name": name, "uid": uid or str(uuid.uuid4())}
        return manifest | {"metadata": metadata, "spec": manifest["spec"] | spec}

    def _write(self, operations):
        while batch := list(itertools.islice(operations, 100)):
            self._etcd.post("/v3/kv/txn", json={"success": batch}).raise_for_status()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def put(folder, manifest):
    key = f"/registry/{folder}/{manifest['metadata']['name']}"
    return {
        "requestPut": {"key": encoded(key), "value": encoded(json.dumps(manifest, separators=(",", ":")))}
    }
