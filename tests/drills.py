"""Small clusters to rehearse on, and what `poolfit drill` says of them."""

from tests.builders import ZONE, deployment, req
from tests.commands import output_of
from tests.fixing import with_option
from tests.placement import apart, term
from tests.settling import machine, pods_on, pool_of
from tests.verdicts import A, B, C, labelled, whole

TWO_ZONES, THREE_ZONES = [req(ZONE, "In", A, B)], [req(ZONE, "In", A, B, C)]
ONE_IN_EACH = [machine(name, zone=zone) for name, zone in zip("abc", (A, B, C), strict=True)]
WEB = {"app": "web"}
APART = apart(term(ZONE, WEB))
MONDAY = "2027-01-04T"


def web(*nodes, cpu="100m", strategy=None, kind="Deployment", **spec):
    """With a pod on each."""
    manifest = deployment("web", replicas=len(nodes), requests={"cpu": cpu}, **spec) | {"kind": kind}
    labelled(manifest["spec"]["template"], **WEB)
    manifest["spec"] |= (
        {"strategy" if kind == "Deployment" else "updateStrategy": strategy} if strategy else {}
    )
    pods = pods_on(*nodes, cpu=cpu, **spec)
    for each in pods if kind != "Deployment" else ():
        each["metadata"]["ownerReferences"][0] |= {"kind": kind, "name": "web"}
    return [manifest, *pods]


def rolling(**amounts):
    return {"type": "RollingUpdate", "rollingUpdate": amounts}


def drilled(name, *manifests, flags=()):
    """By subject. Each fix is applied by other means, and must give the result that it promises."""

    def items(objects):
        return {
            item.get("subject"): item for item in output_of("drill", whole(*objects), name, *flags)["items"]
        }

    found = items(manifests)
    for subject, item in found.items():
        if (fix := item.get("fix")) and name != "ZoneLoss":  # whose pods would have to be rolled out first
            assert items(with_option(manifests, fix))[subject]["result"] == fix["result"]
    return found


def limited(cpu):
    return pool_of(spec={"limits": {"cpu": cpu}})


def full(count, **disruption):
    names = [f"n{number}" for number in range(count)]
    return [pool_of(**disruption), *map(machine, names), *pods_on(*names, cpu="1500m")]
