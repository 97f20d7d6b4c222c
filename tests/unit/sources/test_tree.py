"""Which files of a tree are read, how they are rendered, and which cluster each is for."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from devtools.processes import LOOPBACK
from tests.builders import (
    TYPE,
    daemon_of,
    daemon_set,
    deployment,
    karpenter_pool,
    req,
    three_families,
)
from tests.commands import poolfit
from tests.unit.sources.gitops import CHART, POOL, application, flux, overheads, overlay, skipped, under

BROKEN = karpenter_pool(req(TYPE, "In", "none"), name="broken")

NO_MANIFESTS = {
    "cfn.yaml": ("Resources:\n  A: !Sub 'x'\n  metadata: !Ref b\n", False),
    "launch.json": ('{\n// a comment\n"kind": 1, "metadata": 2}', False),
    "policy.json": ('{"Resource": ${arns}}', False),
    "values.yaml": ("kind: DaemonSet\nmetadata_url: x\n", False),
    "broken.yaml": ("a: b: c\n", False),
    "empty.yaml": ("", False),
    "helm.yaml": ("apiVersion: apps/v1\nkind: DaemonSet\nmetadata:\n  name: {{ .Release.Name }}\n", True),
    "tenant.yaml": ("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {TENANT}-web\n", True),
    "jinja.yaml": ("apiVersion: v1\nkind: ConfigMap\n{% if a %}\ndata: {}\n{% endif %}\n", False),
    "pool.yaml.j2": ("apiVersion: karpenter.sh/v1\nkind: NodePool\n", True),
    "main.tf": ('resource "helm_release" "agent" {}\n', True),
    "pool.tf": ('manifest = {\n  apiVersion = "karpenter.sh/v1"\n  kind = "NodePool"\n}\n', True),
    "apply.sh": ("cat <<EOF\napiVersion: karpenter.sh/v1\nkind: NodePool\nEOF\n", True),
    "play.yaml": ("- k8s:\n    definition:\n      apiVersion: apps/v1\n      kind: DaemonSet\n", True),
}


def test_files_that_are_no_manifests_are_listed_and_fail_nothing(tree, run):
    tree({"pool.yaml": POOL, "build.sh": "make\n"} | {name: text for name, (text, _) in NO_MANIFESTS.items()})
    Path("latin.yaml").write_bytes(b"caf\xe9: 1\n")
    result = run("check")
    assert (result["exit"], result["errors"]) == (0, [])
    assert skipped(result) == {name: matters for name, (_, matters) in NO_MANIFESTS.items()} | {
        "latin.yaml": False
    }


@pytest.mark.parametrize("name", ["cfn.yaml", "launch.json", "broken.yaml", "helm.yaml"])
def test_such_a_file_is_an_error_if_it_is_named(tree, run, name):
    tree({"pool.yaml": POOL, name: NO_MANIFESTS[name][0]})
    result = run("check", "-f", ".", "-f", name)
    assert (result["exit"], [error["source"].partition(":")[0] for error in result["errors"]]) == (2, [name])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", b"apiVersion: apps/v1\nkind: DaemonSet\nmetadata:\n  name: a\n b: c\n"),
        (
            "a.yaml",
            b"apiVersion: apps/v1\nkind: DaemonSet\nmetadata:\n  name: a\n b: c\nargs: [echo ${HOME}]\n",
        ),
        ("a.yaml", b"apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: !!bool x}\n"),
        ("a.yaml", b"apiVersion: apps/v1\nkind: DaemonSet\n# caf\xe9\n"),
        ("a.yaml", b"kind: DaemonSet\nmetadata: {name: a}\n"),
        ("a.yaml", b"apiVersion: karpenter.sh/v1\n kind: NodePool\nmetadata:\n  name: a\n"),
        ("a.yaml", b"apiVersion: apps/v1\nkind DaemonSet\nmetadata:\n  name: a\n"),
        ("a.yaml", b"# a\n  apiVersion: apps/v1\n  kind: DaemonSet\n\tmetadata: {}\n"),
        ("a.json", b'{"apiVersion": "apps/v1", "kind": "DaemonSet",}'),
    ],
)
def test_a_broken_manifest_is_an_error_wherever_it_is_found(tree, run, name, content):
    (tree({"pool.yaml": POOL}) / name).write_bytes(content)
    result = run("check")
    assert (result["exit"], [error["source"].partition(":")[0] for error in result["errors"]]) == (2, [name])


@pytest.mark.parametrize(
    "tag", ["bool x", "int x", "int ''", "float x", "bool [a]", "binary [a]", "set a", "foo a", "null [a]"]
)
def test_a_bad_tag_is_an_error_with_its_line(tree, run, tag):
    tree({"pool.yaml": POOL, "a.yaml": f"a: 1\nb: !!{tag}\n"})
    assert [error["source"] for error in run("check", "-f", "pool.yaml", "-f", "a.yaml")["errors"]] == [
        "a.yaml:2"
    ]


def as_list(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


SEVERAL = {
    "array.json": json.dumps([*POOL, BROKEN], indent=2),
    "row.json": "\n".join(json.dumps(m, indent=2) for m in (*POOL, BROKEN)),
    "lines.yaml": "\n".join(json.dumps(m) for m in (*POOL, BROKEN)),
    "list.json": json.dumps(as_list([*POOL, BROKEN]), indent=2),
    "list.yaml": yaml.safe_dump(as_list([*POOL, BROKEN])),
    "array.yaml": yaml.safe_dump([*POOL, BROKEN]),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_a_broken_pool_among_several_objects_fails_at_its_own_line(tree, run, name):
    tree({name: SEVERAL[name]})
    (error,) = (f for f in run("check")["findings"] if f["severity"] == "Error")
    rest = "\n".join(SEVERAL[name].splitlines()[error["line"] - 1 :])
    assert (
        "broken" in rest,
        rest.count("karpenter.sh/v1"),
        "EC2NodeClass" in rest.partition("broken")[0],
    ) == (True, 1, False)
    assert poolfit("check", "-f", "-", stdin=SEVERAL[name]).exit_code == 1


UNRENDERABLE = {
    "a missing base": (
        {"kustomization.yaml": "resources: [p.yaml, ../../gone]\npatches: [path: d.yaml]"},
        "../../gone",
    ),
    "a patch for nothing": (
        {"kustomization.yaml": "resources: [p.yaml]\npatches: [path: d.yaml]"},
        "kustomize says",
    ),
    "broken YAML": ({"kustomization.yaml": "resources: [p.yaml"}, "invalid YAML"),
    "a cycle": (
        {
            "kustomization.yaml": "resources: [p.yaml, b]\npatches: [path: d.yaml]",
            "b/kustomization.yaml": "resources: [..]",
        },
        "cycle",
    ),
    "a chart that does not parse": ({"Chart.yaml": CHART, "templates/a.yaml": "{{ if }}"}, "parse error"),
}


@pytest.mark.parametrize(("files", "words"), UNRENDERABLE.values(), ids=UNRENDERABLE)
def test_a_root_that_cannot_be_rendered_is_one_error_unless_it_is_excluded(tree, run, files, words):
    own = {"p.yaml": BROKEN, "d.yaml": deployment(requests={"cpu": "99"})}
    files = files | (under("templates", own) if "Chart.yaml" in files else own)
    tree({"pool.yaml": POOL} | under("root", files))
    found, named = run("check"), run("check", "-f", "root")
    assert words in poolfit("check", "-f", ".").stderr
    assert (found["exit"], len(found["errors"]), named["errors"]) == (2, 1, found["errors"])
    assert run("check", "-f", ".", "--exclude", "root")["exit"] == 0


def test_a_chart_that_only_lacks_values_is_listed_unless_it_is_named_or_installed(tree, run):
    tree({"pool.yaml": POOL, "c/Chart.yaml": CHART, "c/templates/a.yaml": '{{ required "a" .Values.a }}'})
    assert (run("check")["exit"], skipped(run("check"))) == (0, {"c/Chart.yaml": True})
    assert run("check", "-f", "pool.yaml", "-f", "c")["exit"] == 2
    tree({"app.yaml": application("c", "c", "in-cluster")})
    assert run("check")["exit"] == 2


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("kustomize", {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": daemon_of("1Gi")}),
        ("helm", {"Chart.yaml": CHART, "templates/a.yaml": daemon_of("1Gi")}),
        ("helmfile", {"helmfile.yaml": "releases: []"}),
    ],
)
def test_a_missing_program_is_an_error_even_on_both_sides_of_a_change(tree, tools, run, tool, files):
    tree({"pool.yaml": POOL} | under("root", files))
    tools()
    for result in (run("check"), run("diff", "-f", ".", "--with", ".", "--prune")):
        assert (result["exit"], f"{tool} is not installed" in result["errors"][0]["message"]) == (2, True)


@pytest.mark.parametrize("kind", ["Service", "ConfigMap", "IAMRole"])
def test_a_broken_manifest_of_a_kind_that_is_never_read_is_listed(tree, run, kind):
    tree({"pool.yaml": POOL, "a.yaml": f"apiVersion: v1\nkind: {kind}\nmetadata: a: b\n"})
    assert (run("check")["exit"], skipped(run("check"))) == (0, {"a.yaml:3": False})


def test_the_error_that_explains_why_there_is_no_pool_comes_first(tree, run):
    tree({"a.yaml": "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: a: b\n", "z/p.yaml": POOL})
    tree({"z/kustomization.yaml": "resources: [p.yaml, gone.yaml]"})
    assert [error["source"] for error in run("check")["errors"]] == ["z/kustomization.yaml", "a.yaml:3"]


def test_input_in_which_no_type_is_judged_does_not_pass(tree, run):
    on_azure = karpenter_pool(name="other")
    reference = {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "a"}
    on_azure["spec"]["template"]["spec"]["nodeClassRef"] = reference
    tree({"a/p.yaml": on_azure, "b/p.yaml": POOL, "d.yaml": daemon_of("1Gi")})
    for result in (run("check", "-f", "a"), run("diff", "-f", "a", "--with", "d.yaml")):
        assert (result["exit"], "catalog import" in result["errors"][0]["message"]) == (2, True)
    last = poolfit("check", "-f", ".").stdout.splitlines()[-1]
    assert (last.startswith("Passed: 1 pool, 1 DaemonSet,"), "judged in 1 pool." in last) == (True, True)


LEAKING = {
    "kustomize": {"kustomization.yaml": "secretGenerator: [{name: db, literals: [hunter2]}]"},
    "helm": {
        "Chart.yaml": CHART,
        "values.yaml": "password: hunter2",
        "templates/a.yaml": '{{ fail (printf "%s is too short" .Values.password) }}',
    },
}


@pytest.mark.parametrize("tool", LEAKING)
def test_what_a_tool_says_reaches_standard_error_and_no_report(tree, tool):
    tree({"pool.yaml": POOL} | {f"root/{name}": content for name, content in LEAKING[tool].items()})
    commands = [("check", "-o", form) for form in ("text", "json", "sarif", "github")]
    commands += [("report", "-o", "html"), ("diff", "--with", ".", "-o", "markdown")]
    for command in commands:
        result = poolfit(*command, "-f", ".")
        assert ("hunter2" in result.stderr, "hunter2" in result.stdout) == (True, False), command
        assert ("root/" in result.output, f"{tool} failed" in result.output) == (True, True), command


@pytest.mark.parametrize(
    "text",
    [
        "secretGenerator:\n- name: db\n  literals:\n  - !hunter2",
        "resources: ['https://jo:hunter2@example.invalid/a?ref=v1&token=hunter2']",
        "resources: ['jo:hunter2@example.invalid/a.git']",
    ],
)
def test_poolfits_own_words_on_a_kustomization_quote_no_secret(tree, text):
    tree({"pool.yaml": POOL, "root/kustomization.yaml": text})
    result = poolfit("check", "-f", ".", "-o", "json")
    assert ("root/kustomization.yaml" in result.stdout, "hunter2" in result.output) == (True, False)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(yaml.safe_dump(daemon_of("1Gi")).encode())

        def log_message(self, *_):
            pass

    asked = []
    with HTTPServer((LOOPBACK, 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://{LOOPBACK}:{http.server_port}/a.yaml", asked
        http.shutdown()


PATCHER = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: URL}"
REMOTE = [
    "resources: [URL]",
    "Resources: [URL]",
    "patches: [path: URL]",
    "patchesStrategicMerge: [URL]",
    "configMapGenerator: [{name: a, files: [a=URL]}]",
    "openapi: {path: URL}",
    "helmCharts: [{name: a, repo: URL}]",
    "transformers: [patcher.yaml]",
    f"transformers: ['{PATCHER}']",
]


@pytest.mark.parametrize("text", REMOTE)
def test_nothing_remote_is_fetched(tree, run, server, text):
    url, asked = server
    files = {
        "base/kustomization.yaml": text,
        "base/patcher.yaml": PATCHER,
        "kustomization.yaml": "resources: [base]",
    }
    tree({name: content.replace("URL", url) for name, content in files.items()})
    (error,) = run("check")["errors"]
    assert ("--allow-remote" in error["message"], asked) == (True, [])


def test_a_charts_schema_fetches_nothing(tree, run, server):
    url, asked = server
    tree({"Chart.yaml": CHART, "values.schema.json": json.dumps({"$ref": url}), "templates/pool.yaml": POOL})
    assert (run("check")["exit"], asked) == (0, [])


def test_what_is_remote_is_fetched_on_request(tree, run, server):
    tree({"kustomization.yaml": f"resources: [pool.yaml, {server[0]}]", "pool.yaml": POOL})
    assert overheads(run("report", "-f", ".", "--allow-remote")) == {None: "1Gi"}


def test_a_plugin_runs_only_on_request(tree, run):
    function = {"config.kubernetes.io/function": "exec: {path: ./plugin}"}
    config = {
        "apiVersion": "example.com/v1",
        "kind": "Plugin",
        "metadata": {"name": "a", "annotations": function},
    }
    files = {"plugin": "#!/bin/sh\n: > ran\n/bin/cat\n", "plugin.yaml": config, "pool.yaml": POOL}
    (
        tree(files | {"kustomization.yaml": "resources: [pool.yaml]\ntransformers: [plugin.yaml]"}) / "plugin"
    ).chmod(0o755)
    (error,) = run("check")["errors"]
    assert ("--allow-plugins" in error["message"], Path("ran").exists()) == (True, False)
    assert (run("check", "-f", ".", "--allow-plugins")["exit"], Path("ran").exists()) == (0, True)


def test_a_rendered_objects_finding_points_at_its_source(tree, run):
    tree(
        {
            "base/kustomization.yaml": "resources: [all.yaml]",
            "base/all.yaml": "# pools\n" + yaml.safe_dump_all([BROKEN, *POOL, deployment()]),
            "prod/kustomization.yaml": "namespace: shop\nresources: [../base]\npatches: [path: web.yaml]",
            "prod/web.yaml": deployment(requests={"cpu": "99"}),
            "chart/Chart.yaml": CHART,
            "chart/templates/big.yaml": "{{ if true }}\n"
            + yaml.safe_dump(deployment("big", requests={"cpu": "98"}))
            + "{{ end }}",
        }
    )
    errors = {
        f["subject"]: (f["file"], f["line"]) for f in run("check")["findings"] if f["severity"] == "Error"
    }
    assert errors == {
        "NodePool/broken": ("base/all.yaml", 2),
        "Deployment/shop/web": ("prod/web.yaml", 1),
        "Deployment/default/big": ("chart/templates/big.yaml", 3),
    }


def test_a_file_that_no_kustomization_includes_is_not_taken_for_a_whole_object(tree, run):
    tree(
        {
            "kustomization.yaml": "resources: [pool.yaml]",
            "pool.yaml": POOL,
            "old/patch.yaml": daemon_of("9Gi"),
        }
    )
    assert (run("check")["exit"], skipped(run("check"))) == (0, {"old/patch.yaml": True})


def test_a_found_charts_defaults_may_be_incomplete(tree, run):
    template = yaml.safe_dump(daemon_set("NAME")).replace("name: NAME", "name: {{ .Values.name }}")
    tree(
        {
            "pool.yaml": POOL,
            "c/Chart.yaml": CHART,
            "c/templates/a.yaml": template,
            "c/values-prod.yaml": "name: a",
        }
    )
    assert skipped(run("check")) == {"c/templates/a.yaml:2": True, "c/values-prod.yaml": True}
    assert [run("check", "-f", "pool.yaml", "-f", path)["exit"] for path in (".", "c")] == [0, 2]


LAYOUTS = {
    "a folder for each cluster": (
        {
            "prod/k/p.yaml": POOL,
            "prod/d/d.yaml": daemon_of("1Gi"),
            "test/k/p.yaml": POOL,
            "test/d/d.yaml": daemon_of("2Gi"),
        },
        {"prod": "1Gi", "test": "2Gi"},
    ),
    "overlays of each part": (
        {"pools/prod/p.yaml": POOL, "pools/test/p.yaml": POOL}
        | under("logs/prod", overlay("1Gi"))
        | under("logs/test", overlay("2Gi")),
        {"pools/prod": "1Gi", "pools/test": "2Gi"},
    ),
    "one overlay for two regions, and a part that only one cluster has": (
        {f"pools/{name}/p.yaml": [*POOL, daemon_set(name)] for name in ("prod-eu", "prod-us", "test")}
        | under("logs/prod", overlay("1Gi"))
        | under("logs/test", overlay("2Gi"))
        | {"extra/eu/d.yaml": daemon_set("extra", requests={"memory": "1Gi"})},
        {"pools/prod-eu": "2Gi", "pools/prod-us": "1Gi", "pools/test": "2Gi"},
    ),
    "environments above regions": (
        {f"c/{env}/{region}/p.yaml": POOL for env in ("dev", "prod") for region in ("eu", "us")}
        | {"c/prod/common/d.yaml": daemon_of("1Gi")}
        | {"extra/development/d.yaml": daemon_set("extra", requests={"memory": "2Gi"})},
        {"c/dev/eu": "2Gi", "c/dev/us": "2Gi", "c/prod/eu": "1Gi", "c/prod/us": "1Gi"},
    ),
    "a cluster's word inside a name": (
        {"prod/p.yaml": POOL, "test/p.yaml": POOL, "add-ons/test-volume-cleaner/d.yaml": daemon_of("1Gi")}
        | {
            f"{name}-apps/d.yaml": daemon_set("b", requests={"memory": size})
            for name, size in (("prod", "1Gi"), ("test", "2Gi"))
        },
        {"prod": "2Gi", "test": "3Gi"},
    ),
    "examples side by side": (
        {
            "examples/a.yaml": [*POOL, daemon_of("1Gi")],
            "examples/b.yaml": [karpenter_pool(), daemon_of("2Gi")],
        },
        {"examples/a.yaml": "1Gi", "examples/b.yaml": "2Gi"},
    ),
    "manifests beside a chart's templates": (
        {
            "Chart.yaml": CHART,
            "values.yaml": "{}",
            "templates/p.yaml": POOL,
            "deploy/d.yaml": daemon_of("1Gi"),
        },
        {None: "1Gi"},
    ),
    "JSON lines": ({"p.jsonl": "\n".join(map(json.dumps, [*POOL, daemon_of("1Gi")]))}, {None: "1Gi"}),
    "a mere copy of a pool": (
        {"a/p.yaml": POOL, "b/p.yaml": POOL, "d.yaml": daemon_of("1Gi")},
        {None: "1Gi"},
    ),
    "a DaemonSet beside one copy": (
        {"a/p.yaml": POOL, "b/p.yaml": [*POOL, daemon_of("1Gi")]},
        {"a": "0", "b": "1Gi"},
    ),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_clusters_are_told_by_what_their_folders_define(tree, run, files, expected):
    tree(files)
    result = run("report")
    assert (overheads(result), result["errors"], result["skipped"]) == (expected, [], [])


def test_overlays_that_differ_beside_one_pool_stop_with_a_config_that_works(tree, run):
    tree({"pools/p.yaml": POOL} | under("logs/prod", overlay("1Gi")) | under("logs/test", overlay("2Gi")))
    result = poolfit("check", "-f", ".")
    assert (result.exit_code, result.stdout) == (2, "")
    tree({".poolfit.yaml": result.stderr.partition("\n\n")[2]})
    assert overheads(run("report")) == {"prod": "1Gi", "test": "2Gi"}


def test_an_overlay_for_no_known_cluster_stops_too(tree):
    tree(LAYOUTS["overlays of each part"][0] | under("logs/lab", overlay("9Gi")))
    result = poolfit("check", "-f", ".")
    assert (result.exit_code, "# Add 'logs/lab' to the paths" in result.stderr) == (2, True)


@pytest.mark.parametrize("first", ["a/all.yaml", "b/a.yaml"])
def test_workloads_of_one_name_make_one_cluster_and_both_are_judged(tree, run, first):
    tree(
        {
            first: [*POOL, deployment()],
            "b/all.yaml": [daemon_of("1Gi"), deployment(requests={"cpu": 99})],
        }
    )
    result = run("check")
    assert [(f["code"], f["file"]) for f in result["findings"] if f["severity"] == "Error"] == [
        ("WorkloadFitsNowhere", "b/all.yaml")
    ]
    assert (result["clusters"], result["errors"], result["judged"]["daemonSets"]) == ([], [], 1)


def test_every_named_folder_is_read(tree, run):
    tree({"a/p.yaml": [*POOL, daemon_of("1Gi")], "b/d.yaml": daemon_of("9Gi")})
    (error,) = run("check", "-f", "a", "-f", "b")["errors"]
    assert (error["source"], error["message"].startswith("differs from")) == ("b/d.yaml:1", True)


def test_two_versions_of_a_pool_in_one_folder_are_an_error(tree, run):
    tree({"a.yaml": three_families(), "b.yaml": three_families(limits={"cpu": 9})})
    assert "differs from the one in a.yaml:1" in run("check")["errors"][0]["message"]


@pytest.mark.parametrize(
    "pattern", ["old", "old/", "a/old", "./a/old/**", "**/old", "*/old/*.yaml", "b*.yaml", "/a/old"]
)
def test_what_is_excluded_is_not_read(tree, run, pattern):
    tree({"pool.yaml": POOL, "a/old/broken.yaml": BROKEN, ".terraform/example.yaml": BROKEN})
    result = run("check", "-f", ".", "--exclude", pattern)
    assert (run("check")["exit"], result["exit"], list(skipped(result).values())) == (1, 0, [False, False])


def test_flux_gives_each_cluster_its_paths_and_may_refer_to_itself(tree, run):
    files = (
        {"pools/p.yaml": [*POOL, flux("back", "./clusters")]}
        | under("small", overlay("1Gi"))
        | under("large", overlay("2Gi"))
    )
    for name, size in (("a", "small"), ("b", "large")):
        own = (
            flux("flux-system", f"./clusters/{name}"),
            flux("pools", "./pools"),
            flux("logs", size),
            flux("far", "../x"),
        )
        files[f"clusters/{name}/sync.yaml"] = list(own)
    tree(files)
    result = run("report")
    assert overheads(result) == {"clusters/a": "1Gi", "clusters/b": "2Gi"}
    assert [e["message"] for e in result["skipped"]] == [
        "Kustomization far installs the path ../x, which is not in the input"
    ] * 2


OWN_POOLS = {
    "a/p.yaml": [karpenter_pool(name="one"), daemon_set("one", requests={"memory": "1Gi"})],
    "b/p.yaml": [karpenter_pool(name="two"), daemon_set("two", requests={"memory": "2Gi"})],
}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({f"{n}/flux-system/sync.yaml": flux("flux-system", f"./{n}") for n in "ab"}, ["a", "b"]),
        (
            {"argo/apps.yaml": [application("x", "a", "eu"), application("y", "b", "us")]},
            ["argo/eu", "argo/us"],
        ),
    ],
)
def test_flux_and_argo_tell_clusters_that_share_no_name(tree, run, files, names):
    tree(OWN_POOLS | files)
    assert overheads(run("report")) == dict(zip(names, ("1Gi", "2Gi"), strict=True))


def test_what_flux_or_argo_would_not_install_is_listed(tree, run):
    files = {"pools/p.yaml": POOL, "pools/off/d.yaml": daemon_of("9Gi")} | under("heavy", overlay("8Gi"))
    tree(files | {f"clusters/{name}/app.yaml": application("pools", "pools", "in-cluster") for name in "ab"})
    tree(
        {"clusters/a/d.yaml": daemon_set("own"), "clusters/b/d.yaml": daemon_set("own", requests={"cpu": 1})}
    )
    result = run("check")
    assert (result["exit"], skipped(result)) == (0, {"heavy": True, "pools/off/d.yaml": True})


def test_what_a_walk_passes_over_is_listed(tree, run):
    patch = daemon_of("9Gi")
    patch["spec"].pop("selector", None)
    off = "{{ if .Values.on }}\n" + yaml.safe_dump(daemon_of("9Gi")) + "{{ end }}"
    top = tree({"a/p.yaml": POOL, "patches/d.yaml": patch, "d.yaml.example": daemon_of("9Gi")})
    tree({"c/Chart.yaml": CHART, "c/templates/d.yaml": off})
    (top / "link").symlink_to("a")
    result = run("check")
    listed = ("c/templates/d.yaml", "d.yaml.example", "link", "patches/d.yaml:1")
    assert (result["exit"], skipped(result)) == (0, dict.fromkeys(listed, True))


def test_a_chart_finds_karpenters_kinds_and_its_unused_values_soften_its_errors(tree, run):
    asks = '{{ if .Capabilities.APIVersions.Has "karpenter.sh/v1" }}\n' + yaml.safe_dump(BROKEN) + "{{ end }}"
    tree({"c/Chart.yaml": CHART, "c/templates/p.yaml": asks})
    assert run("check")["exit"] == 1
    tree({"c/values/prod.yaml": "a: b"})
    (warning,) = (f for f in run("check")["findings"] if f["code"] == "NoUsableInstanceTypes")
    assert (warning["severity"], "c/values/prod.yaml" in warning["message"]) == ("Warning", True)


def test_a_broken_manifest_in_a_kustomization_is_an_error(tree, run):
    tree({"pool.yaml": POOL} | under("k", overlay("1Gi")))
    tree({"k/a.yaml": "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: a: b\n"})
    assert [error["source"] for error in run("check")["errors"]] == ["k/a.yaml:3"]


def test_an_inline_patch_is_blamed_on_its_kustomization(tree, run):
    change = "- {op: add, path: /spec/template/spec/containers/0/resources, value: {requests: {cpu: 99}}}"
    patch = {"target": {"kind": "Deployment", "name": "web"}, "patch": change}
    tree({"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": [*POOL, deployment()]})
    tree({"prod/kustomization.yaml": {"resources": ["../base"], "patches": [patch]}})
    assert [f["file"] for f in run("check")["findings"] if f["severity"] == "Error"] == [
        "prod/kustomization.yaml"
    ]
