import csv
import json
import subprocess
import sys

import pytest
import yaml

from devtools import ROOT
from tests.builders import (
    FAMILY,
    TYPE,
    alarms,
    daemon_of,
    daemon_set,
    deployment,
    limit_range,
    node,
    pod,
    pool,
    ready_node,
    req,
    rows,
    runtime_class,
    three_families,
)
from tests.commands import poolfit, saved

OBJECTS = [three_families(), daemon_of("1Gi"), node(), pod(requests={"cpu": "100m", "memory": "129M"})]
CLEAN = yaml.safe_dump_all(OBJECTS)


@pytest.fixture
def report_on(tmp_path):
    def run(content, *arguments, name="input.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return poolfit("report", "-f", tmp_path / name, *arguments)

    return run


def as_json(result):
    return json.loads(result.stdout)


def test_json_holds_the_uncapped_status_of_each_pool():
    result = poolfit("report", "-f", ROOT / "deploy/examples", "-o", "json")
    document = as_json(result)
    assert (result.exit_code, result.stderr) == (0, "")
    assert document["apiVersion"] == "poolfit.dev/v1alpha1"
    assert document["kind"] == "Report"
    assert document["findings"] == []
    assert [entry["name"] for entry in document["pools"]] == ["batch", "general", "gpu", "system"]
    batch = document["pools"][0]
    assert len(batch["capacity"]) == batch["instanceTypes"]["matching"] > 200
    assert [code for entry in document["pools"] for code in alarms(entry)] == []


def words(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_the_table_for_one_pool_has_a_bar_per_type(report_on):
    lines = words(report_on(CLEAN, "general"))
    assert "general 3/3 3/3 1 300m 1024Mi 1830m 6876Mi $70.08 OK" in lines
    # Of 8192Mi, the VM takes 615, the kubelet 674 and the daemon 1024.
    bar, room = "·" * 2 + "░" * 2 + "▒" * 3 + "█" * 17, "1630m / 5879Mi / 28"
    assert f"m5.large {bar} {room} 1930m / 6903Mi / 29 {room} 7145Mi $70.08 / ~$30.13 Modelled" in lines
    assert any(line.startswith("r5.large") and "1930m / 14.1Gi / 29" in line for line in lines)


def test_the_summary_of_many_pools_and_findings_fits_one_screen(report_on):
    pools = [three_families(name=f"ok-{index}") for index in range(30)]
    broken = [pool(req(TYPE, "In", "none"), name=f"zz-{index}") for index in range(5)]
    lines = words(report_on(yaml.safe_dump_all([*pools, *broken, daemon_set()])))
    assert (len(lines), sum(line.startswith("zz-") for line in lines)) == (21, 5)
    assert lines[-1].startswith("Not shown: 2 Error, 35 Info.")


FEW = yaml.safe_dump_all(
    [pool(req(TYPE, "In", "m5.large", "c6g.xlarge", "r5.large", "t3.nano")), daemon_of("1Gi"), node()]
)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "m5.large t3.nano r5.large c6g.xlarge"),
        (["--sort", "memory", "--reverse"], "r5.large m5.large c6g.xlarge t3.nano"),
        (["--sort", "overhead", "--resource", "cpu", "--only", "usable"], "c6g.xlarge m5.large r5.large"),
        (["--sort", "name", "--type", "*.large", "--type", "t*"], "m5.large r5.large t3.nano"),
        (["-l", "kubernetes.io/arch=arm64"], "c6g.xlarge"),
        (["-l", f"kubernetes.io/arch!=arm64,{FAMILY}!=t3,!absent"], "m5.large r5.large"),
        (["--only", "unusable"], "t3.nano"),
        (["--only", "running"], "m5.large"),
    ],
)
def test_sorting_and_filtering(report_on, arguments, expected):
    assert list(rows(as_json(report_on(FEW, "-o", "json", *arguments))["pools"][0])) == expected.split()


def test_yaml_and_csv_hold_the_same_exact_figures(report_on):
    assert yaml.safe_load(report_on(FEW, "-o", "yaml").stdout) == as_json(report_on(FEW, "-o", "json"))
    table = {
        row["instance_type"]: row for row in csv.DictReader(report_on(FEW, "-o", "csv").stdout.splitlines())
    }
    figures = {name: table["t3.nano"][f"available_{name}"] for name in ("cpu_cores", "memory_bytes", "pods")}
    assert len(table) == 4
    assert figures == {"cpu_cores": "1.63", "memory_bytes": str(-950 * 2**20), "pods": "3"}
    assert table["t3.nano"]["usable"] == "false"


def test_names_stay_text_in_csv(report_on):
    content = yaml.safe_dump_all([three_families(name="=1+1<b>\x1b")])
    assert report_on(content, "-o", "csv").stdout.splitlines()[1].startswith("'=1+1<b>\\x1b,")


def test_a_violation_is_shown_but_is_no_failure_of_the_command(report_on):
    result = report_on(yaml.safe_dump_all([three_families(), daemon_of("4Gi")]))
    assert (result.exit_code, "Error general: MinValuesUnsatisfied" in result.stdout) == (0, True)


def as_list(kind, items, api_version="v1"):
    return {"apiVersion": api_version, "kind": kind, "items": items}


BARE_POD = {key: value for key, value in OBJECTS[3].items() if key not in ("apiVersion", "kind")}
OTHER_KINDS = """---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "${CLUSTER_NAME}", creationTimestamp: 2024-13-45}
enum:
- =
---
kind: DaemonSet
replicaCount: 2
---
- just a list
"""

PLACEHOLDERS = "---\n" + yaml.safe_dump(deployment("${CLUSTER_NAME}-web", replicas="${REPLICAS}"))

SAVED = {
    "a BOM and CRLF": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "lone CRs": CLEAN.replace("\n", "\r"),
    "flow style that starts like JSON": '{"kind": Other}\n---\n' + CLEAN,
    "placeholders that do not matter": CLEAN.replace("example.com/app:1", "${REGISTRY}/app") + PLACEHOLDERS,
    "UTF-16 from PowerShell": CLEAN.encode("utf-16"),
    "helm template": "---\n# Source: chart/empty.yaml\n---\n\n--- # a comment\n" + CLEAN + "...\n---\n",
    "a List": yaml.safe_dump(as_list("List", OBJECTS)),
    "JSON indented with tabs": json.dumps(as_list("List", OBJECTS), indent="\t"),
    "a PodList": yaml.safe_dump_all([*OBJECTS[:3], as_list("PodList", [BARE_POD])]),
    "other kinds between": CLEAN + OTHER_KINDS,
    "unquoted numbers": CLEAN.replace("cpu: 100m", "cpu: 0.1").replace("129M", "129e6"),
    "nulls and unknown fields": CLEAN.replace(
        "  nodeName:", "  tolerations:\n  overhead:\n  novel: 1\n  nodeName:"
    ),
    "a whole number with a point": CLEAN.replace("minValues: 3", "minValues: 3.0"),
    "no namespace": CLEAN.replace("  namespace: default\n", ""),
    "the same objects twice": f"{CLEAN}---\n{CLEAN}",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(report_on, content):
    assert content != CLEAN
    result = report_on(content, "-o", "json")
    assert (result.exit_code, result.stderr) == (0, "")
    assert as_json(result) == as_json(report_on(CLEAN, "-o", "json"))


def test_standard_input_and_json_files(report_on):
    expected = report_on(CLEAN).stdout
    assert poolfit("report", "-f", "-", stdin=CLEAN).stdout == expected
    assert report_on(json.dumps(as_list("List", OBJECTS)), name="input.json").stdout == expected


def requesting(amount):
    return yaml.safe_dump(daemon_set("bad", requests={"memory": amount}))


FIELD = "DaemonSet/default/bad: spec.template.spec.containers[0].resources.requests.memory: "

BAD = {
    "a wrong suffix": (
        requesting("1GB"),
        f"input.yaml:1: {FIELD}'1GB' is not a quantity; did you mean 1Gi or 1G?",
    ),
    "a decimal comma": (requesting("1,5"), "'1,5' is not a quantity; did you mean 1.5?"),
    "a thousands comma": (requesting("1,024 mi"), "did you mean 1024Mi?"),
    "a misspelt field": (
        yaml.safe_dump(pool(req(FAMILY, "Exists", minvalue=2), name="zz")),
        "NodePool/zz: spec.template.spec.requirements[0].minvalue: unknown field; did you mean minValues?",
    ),
    "a field outside the spec": (
        yaml.safe_dump(pool(name="zz") | {"limits": {}}),
        "NodePool/zz: limits: unknown field",
    ),
    "a misspelt kind of ours": (yaml.safe_dump(pool() | {"kind": "NodePol"}), "did you mean NodePool?"),
    "deep nesting": (
        "a: " + "[" * 201 + "]" * 201 + "\n",
        "input.yaml:1: invalid YAML: nested deeper than the limit of 200",
    ),
    "bottomless nesting": ("- " * 10**6 + "a\n", "input.yaml:1: invalid YAML"),
    "deep JSON": ('{"a": ' + "[" * 10**6 + "\n", "input.yaml:1: is nested too deeply"),
    "an alias bomb": (
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)),
        "aliases expand to more than the limit",
    ),
    "an alias inside itself": ("a: &a [*a]\n", "inside its own anchor"),
    "a vast exponent": (requesting("1e999999999"), "beyond the limit of 100"),
    "a negative amount": (requesting("-1"), "resources.requests[memory]: must not be negative"),
    "a list for an amount": (requesting([1]), f"{FIELD}a quantity is a number or a string"),
    "no template": (
        "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {}}\n",
        "spec.template: is required",
    ),
    "no name": ("{apiVersion: v1, kind: Node, metadata: 3}\n", "Node: metadata.name: is required"),
    "an old version": (
        requesting("1").replace("apps/v1", "extensions/v1beta1"),
        "apiVersion: must be apps/v1",
    ),
    "a mistyped kind": (requesting("1").replace("DaemonSet", "Daemonset"), "kind: must be spelt DaemonSet"),
    "no kind": (requesting("1").replace("kind: DaemonSet", ""), "input.yaml:1: kind: is required"),
    "broken YAML": ("a: 1\nb: c: d\n", "input.yaml:2: invalid YAML"),
    "a Helm template": ("name: {{ .Values.name }}\n", "render it with `helm template`"),
    "a control character": ("a: \x00\n", "input.yaml:1: cannot be parsed"),
    "two objects of one name": (
        yaml.safe_dump_all([pod("twin", on=""), pod("twin", on="node-1")]),
        "Pod/default/twin: differs from the one in",
    ),
    "another pool's spec": (yaml.safe_dump(pool(name="zz", weight=0)), "NodePool/zz: spec.weight"),
}


@pytest.mark.parametrize(("content", "message"), BAD.values(), ids=BAD)
def test_a_bad_object_is_named_and_the_rest_are_reported(report_on, content, message):
    result = report_on(f"{content}---\n{CLEAN}", "-o", "json")
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(as_json(result)["errors"]) == 1
    assert rows(as_json(result)["pools"][0])["m5.large"]["available"]["memory"] == "5879Mi"


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "holds no NodePool"),
        (b"name: caf\xe9", [], "save it as UTF-8"),
        (CLEAN, ["genral"], "there is no NodePool 'genral'; there are general"),
        (CLEAN, ["-f", "missing.yaml"], "missing.yaml: No such file"),
        (
            CLEAN.replace("poolfit.dev/v1alpha1", "karpenter.sh/v1beta1"),
            [],
            "apiVersion: must be karpenter.sh/v1",
        ),
    ],
)
def test_input_that_cannot_give_the_report_asked_for(report_on, content, arguments, message):
    result = report_on(content, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_input_without_daemon_sets_says_so(report_on):
    (finding,) = as_json(report_on(yaml.safe_dump(three_families()), "-o", "json"))["findings"]
    assert (finding["code"], finding["severity"]) == ("AssumptionMade", "Info")


def test_a_runtime_class_is_missing_only_if_the_files_hold_some(report_on):
    def codes(*others):
        manifests = [
            three_families(catalog={"region": "us-east-1"}),
            daemon_set(runtimeClassName="nvidia"),
            *others,
        ]
        return [
            f["code"]
            for f in as_json(report_on(yaml.safe_dump_all(manifests), "-o", "json"))["pools"][0]["findings"]
        ]

    assert codes() == ["AssumptionMade"]
    assert codes(runtime_class("other")) == ["DaemonSetPodsRejected"]
    assert codes(runtime_class("nvidia")) == []


def test_a_policy_applies_wherever_it_stands_in_the_files(report_on):
    manifests = [three_families(), node(), pod(), limit_range({"type": "Container", "max": {"cpu": 1}})]
    usage = as_json(report_on(yaml.safe_dump_all(manifests), "-o", "json"))["pools"][0]["usage"]
    assert usage["workloadRequests"]["cpu"] == "1"


def test_names_stay_text_in_the_terminal(report_on):
    name = "[/bold]:smile:\x1b[2J"
    result = report_on(
        yaml.safe_dump_all([three_families(name=name), daemon_set(name), pool(name=f"{name}2", weight=0)])
    )
    assert "[/bold]:smile:\\x1b[2J" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize("listen", ["8080", "localhost:http", "localhost:70000"])
def test_run_refuses_a_bad_address(listen):
    result = poolfit("run", "--listen", listen)
    assert (result.exit_code, "HOST:PORT" in result.stderr) == (2, True)


def test_reading_files_loads_neither_kopf_nor_a_kubernetes_client():
    command = [sys.executable, "-X", "importtime", "-c", "from poolfit.cli.main import app; app()"]
    result = subprocess.run(
        [*command, "report", "-f", "-"], input=CLEAN, capture_output=True, text=True, check=True
    )
    assert "poolfit.analysis" in result.stderr
    assert "kopf" not in result.stderr
    assert "kubernetes_asyncio" not in result.stderr


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "vast.json").open("wb") as sparse:
        sparse.truncate(9 * 2**30)
    result = poolfit("report", "-f", tmp_path)
    assert (result.exit_code, "vast.json: is larger than the limit of 8 GiB" in result.stderr) == (2, True)


def test_files_that_are_no_manifests_can_share_a_folder(report_on, tmp_path):
    (tmp_path / "values.yaml").write_text("kind: DaemonSet\nresources: {limits: {memory: 1GB}}\n")
    (tmp_path / "kustomization.yaml").write_text("kind: Kustomization\nresources: [input.yaml]\n")
    expected, result = report_on(CLEAN).stdout, poolfit("report", "-f", tmp_path)
    assert result.exit_code == 0
    assert result.stderr == ""
    assert result.stdout == expected


def test_json_that_is_printed_pool_by_pool_is_laid_out_as_a_whole_document(tmp_path):
    for pools in ([three_families(name="a"), three_families(name="b")], [three_families()]):
        shown = poolfit("report", "-o", "json", "-f", saved(tmp_path, *pools)).stdout
        assert (shown, len(json.loads(shown)["pools"])) == (
            json.dumps(json.loads(shown), indent=2) + "\n",
            len(pools),
        )


def test_one_pool_shows_what_its_limits_leave(tmp_path):
    shown = poolfit(
        "report", "general", "-f", saved(tmp_path, three_families(limits={"cpu": "5"}), ready_node())
    ).stdout
    assert shown.partition("LIMIT ON")[2].splitlines()[1].split() == ["cpu", "2", "3"]
