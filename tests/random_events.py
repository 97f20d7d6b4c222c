"""Seeded sequences of changes to a small cluster, in which every kind and most fields take part."""

import copy
import random

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    REGION,
    TYPE,
    ZONE,
    address,
    aws_node,
    claiming,
    container,
    daemon_pod,
    daemon_set,
    deployment,
    follower,
    instance_catalog,
    karpenter_pod,
    karpenter_pool,
    kind_of,
    limit_range,
    node_class,
    overlay,
    own_pool,
    pool,
    ready_node,
    replica,
    req,
    revision,
    runtime_class,
    settings_hash,
    spread_over,
    static_pod,
    zonal_volume,
)
from tests.verdicts import HOSTNAME, apart, claim, labelled, near, preferring, spread, storage_class, unready

VERSIONS = ("1.28", "1.34")

_TYPES = ("m5.large", "c5.large", "r5.large")
_ZONES = ("us-east-1a", "us-east-1b", "us-east-1-bos-1a", "eu-west-1a")
_SIZES = ({"cpu": "100m"}, {"cpu": "1"}, {"memory": "1Gi"}, {"memory": "4Gi"}, {"cpu": "3"})
_SELECTORS = ({}, {}, {}, {"team": "a"}, {"gpu": "yes"}, {ZONE: "us-east-1a"}, {FAMILY: "m5"})
_TAINT = {"key": "special", "effect": "NoSchedule"}


class Draw:
    """One random object of each kind. Names are few, so that objects replace and refer to each other."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def one_of(self, *choices):
        return self.random.choice(choices)

    def any_object(self):
        pools = (self.pool, self.pool, self.karpenter_pool, self.node_class, self.catalog)
        nodes = (self.node, self.node, self.node, self.volume, self.policy, self.daemon_set, self.daemon_set)
        pods = (
            self.daemon_pod,
            self.daemon_pod,
            self.static_pod,
            self.replica,
            self.replica,
            self.deployment,
        )
        return self.one_of(*pools, *nodes, *pods, self.revision, self.outside_the_pool, self.on_placement)()

    def edited(self, manifest):
        """With one field changed, which a whole new object would seldom be."""
        edited = copy.deepcopy(manifest)
        if edited["kind"] == "Node" and self.random.random() < 0.25:
            edited["status"]["conditions"][0]["status"] = self.one_of("True", "False", "Unknown")
        elif edited["kind"] == "Node":
            key, values = self.one_of(
                (REGION, ("eu-west-1", "ap-south-1")), (ZONE, _ZONES), (TYPE, ("x8.new", *_TYPES))
            )
            edited["metadata"]["labels"][key] = self.one_of(*values)
        elif edited["kind"] == "EC2NodeClass":
            edited["metadata"]["annotations"] = settings_hash(self.name())
        else:
            edited["spec"]["minValuesPolicy"] = self.one_of("Strict", "BestEffort")
        return edited

    def outside_the_pool(self):
        gates = self.one_of("NodeOverlay=true", "NodeOverlay=false")
        return self.one_of(
            overlay(
                name=self.name(),
                price=self.one_of("1", "2"),
                capacity=self.one_of({}, {"hugepages-2Mi": "1Gi"}),
            ),
            aws_node(**{self.one_of("ENABLE_PREFIX_DELEGATION", "ENABLE_POD_ENI"): "true"}),
            _stored(karpenter_pod(RESERVED_ENIS=self.one_of("0", "1"), FEATURE_GATES=gates)),
        )

    def on_placement(self):
        mode = self.one_of("WaitForFirstConsumer", "WaitForFirstConsumer", "Immediate")
        return self.one_of(storage_class("fast", self.one_of(*_ZONES), mode=mode), claim("unbound"))

    def labelled(self, manifest):
        return labelled(manifest, app=self.one_of("web", "web", "db"))

    def name(self):
        return self.one_of("a", "b")

    def requirements(self):
        zones = req(ZONE, "Exists", minValues=self.one_of(2, 7))
        more = self.one_of(
            [], [req(FAMILY, "Exists", minValues=3)], [zones], [req(CAPACITY_TYPE, "In", "spot")]
        )
        return [req(TYPE, "In", *self.one_of(_TYPES, _TYPES, _TYPES[:1])), *more]

    def template(self):
        return {
            "name": self.name(),
            "labels": self.one_of({}, {"team": "a"}),
            "taints": self.one_of([], [], [_TAINT]),
            "limits": self.one_of({}, {}, {"cpu": "3"}, {"nodes": "1"}),
        }

    def pool(self):
        settings = {
            "node": self.one_of(
                {}, {}, {"profile": "AKS"}, {"kubelet": {"maxPods": 20}}, {"labels": {"gpu": "yes"}}
            ),
            "minValuesPolicy": self.one_of("Strict", "BestEffort"),
        }
        catalog = self.one_of({}, {}, {"source": "InstanceCatalog", "name": "metal"}, {"source": "Nodes"})
        selector = self.one_of(None, None, {"matchLabels": {"team": "a"}})
        return self.one_of(
            pool(*self.requirements(), **self.template(), **settings, catalog=catalog, nodeSelector=selector),
            pool(*self.requirements(), **self.template(), **settings),
            follower(self.name(), **settings),
            self.one_of(follower(self.name()), own_pool(self.name(), weight="invalid")),
        )

    def karpenter_pool(self):
        manifest = karpenter_pool(*self.requirements(), **self.template())
        return self.one_of(*[manifest] * 7, unready(manifest))

    def node_class(self):
        return node_class(
            self.one_of("al2023@latest", "al2@latest", "bottlerocket@latest", "windows2022@latest"),
            annotations=settings_hash(self.name()),
            status=self.one_of(None, {}),
            kubelet=self.one_of({}, {"kubeReserved": {"cpu": "200m"}}, {"maxPods": "vcpus * 2"}),
            userData=self.one_of("", "", "echo", "settings.kubernetes.kube-reserved.cpu = '1'"),
        )

    def catalog(self):
        def entry(name):
            offerings = [{"zone": self.one_of(None, *_ZONES[:2]), "price": self.one_of("1", "2")}]
            ec2 = self.one_of(None, {"networkInterfaces": 3, "addressesPerInterface": 10})
            capacity = {"cpu": self.one_of(2, 4), "memory": "8Gi"}
            return {
                "name": name,
                "labels": {FAMILY: name[:2]},
                "capacity": capacity,
                "offerings": offerings,
                "ec2": ec2,
            }

        return instance_catalog(*map(entry, _TYPES))

    def node(self):
        zone, instance_type = self.one_of(*_ZONES), self.one_of(*_TYPES[:2], "x9.new")
        labels = {
            ZONE: zone,
            REGION: zone[:9],
            FAMILY: instance_type[:2],
            **self.one_of({}, {"team": "a"}, {"gpu": "yes"}),
        }
        member = {
            "karpenter.sh/nodepool": self.name(),
            "karpenter.sh/initialized": self.one_of("true", "true", ""),
        }
        return ready_node(
            self.one_of("a", "b", "c"),
            instance_type,
            group=self.one_of(member, member, member, {"eks.amazonaws.com/nodegroup": "web"}),
            labels=labels,
            allocatable=self.one_of({}, {"memory": "6Gi"}, {"cpu": "4"}),
            annotations=settings_hash(self.name()),
            image=self.one_of("", "", "Bottlerocket OS"),
        )

    def volume(self):
        return zonal_volume(self.one_of("us-east-1a", "nowhere"))

    def policy(self):
        size = self.one_of(*_SIZES)
        return self.one_of(
            runtime_class("a", overhead={"podFixed": size}), limit_range({"type": "Container", "max": size})
        )

    def pod_spec(self):
        ports = self.one_of([], [], [], [{"containerPort": 80, "hostPort": 80}])
        return {
            "containers": [container(requests=self.one_of(*_SIZES), ports=ports)],
            "nodeSelector": self.one_of(*_SELECTORS),
            "tolerations": self.one_of([], [{"operator": "Exists"}]),
        }

    def daemon_set(self):
        unreadable = daemon_set(self.name(), requests={"cpu": "much"})
        readable = daemon_set(self.name(), runtimeClassName=self.one_of("", "", "a"), **self.pod_spec())
        return self.one_of(*[readable] * 7, unreadable)

    def revision(self):
        return revision(daemon_set(self.name(), **self.pod_spec()), "0")

    def daemon_pod(self):
        options = {
            "bound": self.one_of(True, True, False),
            "created": self.one_of("1", "2"),
            "generation": self.one_of("0", "1"),
        }
        return daemon_pod(self.name(), self.one_of("a", "b", "c"), requests=self.one_of(*_SIZES), **options)

    def static_pod(self):
        return _stored(static_pod("proxy", self.one_of("a", "b", "c"), requests=self.one_of(*_SIZES)))

    def workload_spec(self):
        key = self.one_of(ZONE, ZONE, HOSTNAME, "rack")
        volumes = claiming(), claiming("unbound")
        others = spread_over(ZONE), spread(key), spread(key, "ScheduleAnyway"), apart(key), near(key, "db")
        rest = preferring(req(ZONE, "In", self.one_of(*_ZONES))), {"priority": 9}, {"resourceClaims": [{}]}
        return self.pod_spec() | self.one_of({}, {}, {}, *volumes, *others, *rest)

    def replica(self):
        where = {"on": self.one_of("a", "b", "c", "", ""), "phase": self.one_of(None, None, None, "Failed")}
        return _stored(
            self.labelled(replica(self.name(), self.one_of(0, 1), **where, **self.workload_spec()))
        )

    def deployment(self):
        return deployment(self.name(), replicas=self.one_of(0, 2), **self.workload_spec())


def _stored(manifest):
    manifest["metadata"]["uid"] = "stored"
    return manifest


def random_events(seed, count):
    """Some objects to start with, and then this many events.

    Each is `("put", manifest)`, `("remove", manifest)` or `("upgrade", version)`.
    """
    draw, present = Draw(seed), {}
    for make in (draw.catalog, draw.node_class, *[draw.karpenter_pool, draw.pool, draw.node] * 3):
        manifest = make()
        present[address(manifest)] = manifest
        yield "put", manifest
    for verb in draw.random.choices(("put", "edit", "remove", "upgrade"), weights=(12, 7, 2, 1), k=count):
        if verb == "upgrade":
            yield verb, draw.one_of(*VERSIONS)
        elif verb == "remove":
            present.pop(address(manifest := draw.any_object()), None)
            yield verb, manifest
        else:
            editable = [
                m
                for m in present.values()
                if kind_of(m) in ("NodePool", "Node", "EC2NodeClass") and verb == "edit"
            ]
            manifest = draw.edited(draw.one_of(*editable)) if editable else draw.any_object()
            present[address(manifest)] = manifest
            yield "put", manifest
