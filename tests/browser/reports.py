"""The cluster that the browser tests report on, and ways to read its page."""

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    daemon_of,
    daemon_pod,
    karpenter_pool,
    node_class,
    pending,
    pool,
    ready_node,
    req,
    three_families,
)
from tests.settling import annotated, machine, pods_on, pool_of

ODD_NAME = '</script><img src=x onerror="alert(1)">{{ 7 * 7 }}é?a=b&c+d%41#'
LONG_NAME = "team.example-" + "x" * 50

OBJECTS = [
    *(pool(req(TYPE, "In", "r5.large"), name=f"a-{number}") for number in range(19)),
    pool(req(CAPACITY_TYPE, "In", "spot"), req(FAMILY, "In", "c5", "m5", "c6a", "r6i", "c7g"), name="spot"),
    pool_of("m5.xlarge", "m6a.xlarge", name="kept"),
    annotated(machine("held", "m5.xlarge", pool="kept")),
    *pods_on("held", cpu="1"),
    pool(req(TYPE, "In", "r5.large", "r5.xlarge"), name=LONG_NAME),
    pool(req(FAMILY, "Exists", minValues=20), name="broad"),
    karpenter_pool(req(TYPE, "In", "m5.large", "m5.xlarge"), name="general", limits={"cpu": "100"}),
    three_families(name="z-broken"),
    three_families(name=ODD_NAME),
    node_class(),
    ready_node(allocatable={"memory": "6000Mi"}),
    daemon_of("4224Mi"),
    daemon_pod(requests={"cpu": "300m", "memory": "4224Mi"}),
    pending(cpu="5000"),
]


def section(page, name):
    return page.locator("section.pool", has=page.get_by_role("heading", name=name, exact=True))


def names(part):
    return part.locator("tr.type th")


def figures(part, title):
    """The cpu, memory and pods of one line of a breakdown."""
    return part.locator(f".breakdown tr:has(> th:text-is('{title}')) td").all_inner_texts()
