"""Nodes, pods and volumes of no pool, and Pending pods. Values are few, so that the rules often bite."""

from tests.builders import FAMILY, REGION, VCPUS, ZONE, container, req
from tests.placement import (
    DRIVER,
    HOST,
    NO_PROVISIONER,
    RACK,
    REQUIRED,
    bound,
    claim,
    csi_node,
    labelled_pod,
    leaving,
    machine,
    mounting,
    spread,
    storage_class,
    volume,
)
from tests.random_clusters.placement import TAINTS, TOLERATIONS, VALUES, random_placement

NAMESPACES = ("blue", "green", "red")
ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
RACKS = ("r1", "r2")
DRIVERS = (DRIVER, DRIVER, "files.example.com")
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
POD_LABELS = {"app": ("web", "db"), "tier": ("front", "back"), "rev": ("1", "2")}
NAMESPACE_LABELS = {"env": ("prod", "test"), "owner": ("a", "b")}

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_UNREADY = {
    "False": {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"},
    "Unknown": {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"},
}


class Oddities:
    def __init__(self, rng, probes):
        self._rng = rng
        self.objects = []
        """In the order of creation. A deletionTimestamp or a status is for the caller to bring about."""
        self.namespaces = {name: self._labels(NAMESPACE_LABELS) for name in NAMESPACES}
        self.late_taints = {}
        """By node, all its taints once the node controller has seen its condition."""
        self.undecided = set()
        """The probes with a claim that is bound without a look at the pod, and is not bound yet."""
        self.with_free_volumes = set()
        """The probes that may take one. They get no node until the volume controller has bound it."""
        self._mounted = {name: [] for name in NAMESPACES}
        self._nodes = [f"n{index}" for index in range(rng.randint(3, 9))]
        self._sizes = iter(rng.sample(range(1000, 4000), 100))  # the scheduler breaks a tie by chance
        for name in self._nodes:
            self._add_node(name)
        self._add_storage()
        for index in range(rng.randint(1, 4) * len(self._nodes)):
            self._add_resident(f"old-{index}")
        self.probes = {f"probe-{index}": self._probe(f"probe-{index}") for index in range(probes)}

    def _chance(self, share):
        return self._rng.random() < share

    def _some(self, values, most=2):
        return self._rng.sample(list(values), self._rng.randint(1, most))

    def _labels(self, choices, share=0.8):
        return {key: self._rng.choice(values) for key, values in choices.items() if self._chance(share)}

    def _namespace(self):
        return self._rng.choices(NAMESPACES, (6, 2, 1))[0]

    def _add_node(self, name):
        rng = self._rng
        labels = self._labels({ZONE: ZONES, RACK: RACKS}, 0.85)
        labels |= self._labels({key: VALUES[key] for key in (FAMILY, VCPUS, "team")})
        if ZONE in labels or self._chance(0.3):
            labels[REGION] = "us-east-1"
        taints = rng.sample(TAINTS, self._chance(0.2))
        cordoned, ready = self._chance(0.1), rng.choices(["True", *_UNREADY], (18, 1, 1))[0]
        implied = (_CORDON if cordoned else None, _UNREADY.get(ready))
        settled = taints + [taint for taint in implied if taint and taint not in taints]
        if self._chance(0.5):
            taints = settled
        elif settled != taints:
            self.late_taints[name] = settled
        room = {"cpu": rng.choice("248"), "pods": rng.choice(["4", "30", "30", "30"])}
        room["example.com/gpu"] = rng.choice("012")
        self.objects.append(machine(name, labels, taints=taints, cordoned=cordoned, ready=ready, room=room))
        if self._chance(0.8):
            limits = {driver: rng.choice([None, 0, 1, 1, 2, 3]) for driver in dict.fromkeys(DRIVERS)}
            self.objects.append(csi_node(name, limits))

    def _add_storage(self):
        rng = self._rng

        def topologies():
            both = {ZONE: self._some(ZONES), RACK: self._some(RACKS, 1)}
            return self._some([{ZONE: self._some(ZONES)}, {RACK: self._some(RACKS, 1)}, both])

        self.objects += [
            storage_class("anywhere", provisioner=rng.choice(DRIVERS)),
            storage_class("zonal", *topologies(), default=self._chance(0.7)),
            storage_class("mixed", *topologies(), provisioner=rng.choice(DRIVERS)),
            storage_class("static", provisioner=NO_PROVISIONER),
            storage_class("immediate", mode="Immediate"),
        ]
        for index in range(rng.randint(2, 10)):
            terms, options = self._place()
            options["labels"] |= self._labels({"disk": ("ssd", "hdd")})
            options |= {"size": f"{next(self._sizes)}Mi", **self._modes()}
            free = volume(f"free-{index}", rng.choice(["static", "static", "mixed"]), *terms, **options)
            if self._chance(0.1):
                free["spec"]["claimRef"] = {"namespace": "gone", "name": "gone"}
                free["status"]["phase"] = "Released"
            self.objects.append(leaving(free) if self._chance(0.08) else free)

    def _modes(self):
        return {
            "access": "ReadWriteMany" if self._chance(0.1) else "ReadWriteOnce",
            "volumeMode": "Block" if self._chance(0.1) else "Filesystem",
        }

    def _place(self):
        """Of a volume: the terms of its node affinity, and its other options."""
        rng, labels = self._rng, {}
        in_zone, on_host = req(ZONE, "In", *self._some(ZONES)), req(HOST, "In", *self._some(self._nodes))
        by_name = {"matchFields": [req("metadata.name", "In", rng.choice(self._nodes))]}
        every = [[in_zone], [in_zone], [on_host], [in_zone, req(RACK, "NotIn", "r1")]]
        terms = self._some(every + [by_name] * self._chance(0.3)) if self._chance(0.55) else []
        if self._chance(0.15 if terms else 0.6):
            labels[rng.choice([ZONE, ZONE, OLD_ZONE])] = "__".join(self._some(ZONES))
            labels |= self._labels({REGION: ("us-east-1", "us-east-1", "us-west-2")}, 0.3)
        return terms, {"labels": labels, "driver": rng.choice(DRIVERS)}

    def _bound_claim(self, name, namespace):
        terms, options = self._place()
        access = "ReadWriteOncePod" if self._chance(0.25) else "ReadWriteOnce"
        self.objects += bound(name, *terms, namespace=namespace, access=access, **options)
        return name

    def _add_resident(self, name):
        rng, namespace = self._rng, self._namespace()
        spec = self._containers(0.15)
        if self._chance(0.15):
            spec["affinity"] = {"podAntiAffinity": self._terms(narrow=True)}
        if self._chance(0.1):  # which binds no later pod
            spec.setdefault("affinity", {})["podAffinity"] = self._terms()
        if self._chance(0.35):
            mounted = self._mounted[namespace]
            if not mounted or self._chance(0.75):
                mounted.append(self._bound_claim(name, namespace))
                spec |= mounting(name)
            else:
                spec |= mounting(rng.choice(mounted))
        owner = rng.choice([None, "ReplicaSet", "ReplicaSet", "StatefulSet", "DaemonSet"])
        spec |= {"owner": owner, "phase": "Succeeded" if self._chance(0.05) else None}
        on = rng.choice(self._nodes)
        resident = labelled_pod(name, self._labels(POD_LABELS), on=on, namespace=namespace, **spec)
        self.objects.append(leaving(resident) if self._chance(0.12) and not spec["phase"] else resident)

    def _containers(self, with_port):
        rng = self._rng
        requests = {"cpu": f"{rng.choice([0, 1, 1, 2, 4, 15])}00m", "memory": f"{rng.choice('00126')}Gi"}
        limits = {"example.com/gpu": 1} if self._chance(0.06) else {}
        port = {
            "containerPort": 80,
            "hostPort": rng.choice([80, 80, 81]),
            "protocol": rng.choice(["TCP", "TCP", "UDP"]),
            "hostIP": rng.choice(["", "127.0.0.1", "127.0.0.2"]),
        }
        ports = [port] * self._chance(with_port)
        holder = rng.choice([{}, {}, {}, {"restartPolicy": "Always"}, {"restartPolicy": None}])
        return {
            "containers": [container(requests=requests, limits=limits, ports=[] if holder else ports)],
            "initContainers": [container("init", ports=ports, **holder)] if holder else [],
        }

    def _selector(self, choices, keys):
        rng, selector = self._rng, {"matchLabels": {}, "matchExpressions": []}
        for key in keys:
            operator = rng.choice(["=", "=", "=", "In", "NotIn", "Exists", "DoesNotExist"])
            if operator == "=":
                selector["matchLabels"][key] = rng.choice(choices[key])
            else:
                values = self._some(choices[key]) if "In" in operator else ()
                selector["matchExpressions"].append(req(key, operator, *values))
        return selector

    def _about_pods(self, key_lists, counts):
        """A selector that may be empty or absent, and label keys that it does not use itself."""
        if self._chance(0.05):
            return {}
        keys = self._rng.sample(list(POD_LABELS), len(POD_LABELS))
        count = self._rng.choice(counts)
        about = {"labelSelector": self._selector(POD_LABELS, keys[:count])}
        spare = zip(self._rng.sample(key_lists, len(key_lists)), keys[count:], strict=False)
        return about | {field: [key] for field, key in spare if self._chance(0.25)}

    def _terms(self, *, narrow=False):
        rng = self._rng

        def term():
            counts = (1, 2, 2) if narrow else (0, 1, 1, 1, 1, 2, 3)
            entry = self._about_pods(["matchLabelKeys", "mismatchLabelKeys"], counts)
            if self._chance(0.25):
                entry["namespaces"] = self._some(NAMESPACES)
            if self._chance(0.3):
                choices = NAMESPACE_LABELS | {"kubernetes.io/metadata.name": NAMESPACES}
                keys = rng.sample(list(choices), rng.choice([0, 1, 1]))
                entry["namespaceSelector"] = self._selector(choices, keys)
            return entry | {"topologyKey": rng.choice([HOST, HOST, ZONE, ZONE, RACK])}

        soft = [{"weight": 1, "podAffinityTerm": term()}] * self._chance(0.15)
        return {
            REQUIRED: [term() for _ in range(rng.choice([1, 1, 2]))],
            "preferredDuringSchedulingIgnoredDuringExecution": soft,
        }

    def _constraint(self, key):
        rng, policies = self._rng, ("Honor", "Ignore")
        entry = self._about_pods(["matchLabelKeys"], (0, 1, 1, 1, 1, 2))
        entry |= {"topologyKey": key, "maxSkew": rng.choice([1, 1, 1, 2])}
        entry |= self._labels({"nodeAffinityPolicy": policies, "nodeTaintsPolicy": policies}, 0.7)
        if self._chance(0.08):
            return entry | {"whenUnsatisfiable": "ScheduleAnyway"}
        return entry | self._labels({"minDomains": (2, 3, 4, 8)}, 0.3)

    def _probe(self, name):
        rng, namespace = self._rng, self._namespace()
        spec = self._containers(0.25) | {"tolerations": rng.sample(TOLERATIONS, self._chance(0.3))}
        if self._chance(0.15):
            spec |= random_placement(rng) | {"hostNetwork": False}
        elif self._chance(0.2):
            spec["nodeSelector"] = {"team": rng.choice(VALUES["team"])}
        for field in ("podAffinity", "podAntiAffinity"):
            if self._chance(0.25):
                spec["affinity"] = (spec.get("affinity") or {}) | {field: self._terms()}
        if self._chance(0.4):
            spec |= spread(*map(self._constraint, self._some([HOST, ZONE, RACK])))
        if self._chance(0.45):
            claims = (self._claim(name, index, namespace) for index in range(rng.choice([1, 1, 2, 3])))
            spec |= mounting(*claims)
        return labelled_pod(name, self._labels(POD_LABELS), namespace=namespace, **spec)

    def _claim(self, probe, index, namespace):
        """What `mounting` takes."""
        rng, name = self._rng, f"{probe}-{index}"
        kind = rng.choices(["bound", "shared", "unbound", "ephemeral", "broken"], (5, 4, 8, 3, 1.5))[0]
        if kind == "shared" and self._mounted[namespace]:
            return rng.choice(self._mounted[namespace])
        if kind in ("bound", "shared"):
            return self._bound_claim(name, namespace)
        if kind == "broken":
            waiting = claim(name, "anywhere", namespace=namespace)
            no_volume = claim(name, "", namespace=namespace, volumeName="gone")
            lost = no_volume | {"status": {"phase": "Lost"}}
            no_class = claim(name, rng.choice(["gone", ""]), namespace=namespace)
            self.objects += rng.choice([[], [leaving(waiting)], [no_volume], [lost], [no_class]])
            return name
        names = ["anywhere", "zonal", "mixed", "static", "immediate", None]
        (class_name,) = rng.choices(names, (2, 3, 4, 6, 1, 2))
        if class_name == "immediate":
            self.undecided.add(probe)
        options = {"size": f"{rng.choice([500, 1000, 1500, 2500])}Mi", **self._modes()}
        if class_name in ("static", "mixed"):
            self.with_free_volumes.add(probe)
            if self._chance(0.2):
                options["selector"] = self._selector({"disk": ("ssd", "hdd")}, ["disk"])
        if kind == "ephemeral":
            return claim(name, class_name, **options)
        on = rng.choice(self._nodes) if self._chance(0.1) else ""
        self.objects.append(claim(name, class_name, namespace=namespace, on=on, **options))
        return name
