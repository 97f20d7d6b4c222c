"""Where kube-scheduler puts the replicas of a Deployment. tests/e2e holds these answers to the real one.

Each case turns on one rule, without which the pods would go to the Node `a`, or stay Pending.
"""

from tests.builders import ZONE, deployment, req
from tests.placement import HOST, RACK, labelled_pod, machine, near, priority_class, spread, term
from tests.verdicts import PREFERRED, preferring

A, B = machine("a"), machine("b")
SMALL = {"cpu": "100m", "memory": "400Mi"}
SOFT = {"whenUnsatisfiable": "ScheduleAnyway"}


def resident(on, app="other", cpu="1", memory="4Gi", name="", **spec):
    requests = {"cpu": cpu, "memory": memory} if cpu else None
    return labelled_pod(name or f"{app}-on-{on}", {"app": app}, on=on, requests=requests, **spec)


def new(replicas=1, name="web", requests=SMALL, **spec):
    return deployment(name, replicas=replicas, requests=requests, **spec)


def rather(relation, app, weight=10):
    entry = {"weight": weight, "podAffinityTerm": term(HOST, {"app": app})}
    return {"affinity": {relation: {PREFERRED: [entry]}}}


def tiny(on, app, **spec):
    return resident(on, app, "10m", "40Mi", **spec)


ON_B = {"b": {"web": 1}}
CASES = {
    "the least allocated": ([A, B, resident("a"), new()], ON_B),
    "cpu and memory used alike": (
        [A, B, resident("a", cpu="1900m", memory="1Mi"), resident("b"), new()],
        ON_B,
    ),
    "pods with no requests count for something": (
        [A, B, *(resident("a", cpu="", name=f"idle-{n}") for n in range(9)), tiny("b", "other"), new()],
        ON_B,
    ),
    "a soft taint": (
        [machine("a", taints=[{"key": "soft", "effect": "PreferNoSchedule"}]), B, resident("b"), new()],
        ON_B,
    ),
    "preferred node affinity": ([A, B, resident("b"), new(**preferring(req(HOST, "In", "b")))], ON_B),
    "a soft spread": (
        [A, B, resident("b"), new(2, **spread(term(HOST, {"app": "web"}) | SOFT))],
        {"a": {"web": 1}} | ON_B,
    ),
    "a soft spread shuns a Node without its label": (
        [A, machine("b", {RACK: "r1"}), resident("b"), new(**spread(term(RACK, {"app": "web"}) | SOFT))],
        ON_B,
    ),
    "replicas are spread by default": ([A, B, resident("b"), new(2)], {"a": {"web": 1}} | ON_B),
    "preferred pod affinity": ([A, B, resident("b"), new(**rather("podAffinity", "other"))], ON_B),
    "preferred pod anti-affinity": (
        [A, B, tiny("a", "db"), resident("b"), new(**rather("podAntiAffinity", "db"))],
        ON_B,
    ),
    "another pod's preference": ([A, B, resident("b", **rather("podAffinity", "web")), new()], ON_B),
    "a hard spread": (
        [
            machine("a", {ZONE: "x"}, room={"cpu": "64", "memory": "256Gi"}),
            machine("b", {ZONE: "y"}),
            resident("b"),
            new(4, **spread(term(ZONE, {"app": "web"}))),
        ],
        {"a": {"web": 2}, "b": {"web": 2}},
    ),
    "the higher priority first": (
        [
            B,
            priority_class("high", 100),
            new(1, "large", {"cpu": "3"}),
            new(1, "web", {"cpu": "2"}, priorityClassName="high"),
        ],
        ON_B,
    ),
    "a second turn for a pod that waits for another": (
        [B, new(1, "app", {"cpu": "2"}, **near(term(HOST, {"app": "web"}))), new()],
        {"b": {"app": 1, "web": 1}},
    ),
}
