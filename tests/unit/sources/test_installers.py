"""What Flux, Argo CD and helmfile deploy. The DaemonSet asks for 1Gi as written, and 3Gi as deployed."""

import base64
import json
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from devtools import binaries
from devtools.processes import LOOPBACK
from tests.builders import daemon_of
from tests.commands import poolfit
from tests.unit.sources.gitops import (
    CHART,
    POOL,
    application,
    application_set,
    chart,
    config_map,
    flux,
    helm_release,
    manifest,
    overheads,
    overlay,
    resize,
    skipped,
    under,
)

OVERLAY, LOCAL = under("logs", overlay("1Gi")), under("c", chart())
WITH_VARIABLE = under("logs", overlay("${SIZE}"))
COMPONENT = {"kind": "Component", "patches": [resize("3Gi")]}
FROM_MAP = {"substituteFrom": [{"kind": "ConfigMap", "name": "sizes"}]}
SECRET = manifest("v1", "Secret", "sizes", data={"a": base64.b64encode(b"3Gi").decode()})

KUSTOMIZATIONS = {
    "patches": OVERLAY | {"app.yaml": flux("logs", "logs", patches=[resize("3Gi")])},
    "patches on a plain folder": {
        "logs/a.yaml": daemon_of("1Gi"),
        "app.yaml": flux("logs", "./logs", patches=[resize("3Gi")]),
    },
    "components": OVERLAY
    | {"big/kustomization.yaml": COMPONENT, "app.yaml": flux("logs", "logs", components=["../big"])},
    "its patch comes after the folder's own": OVERLAY
    | {
        "logs/kustomization.yaml": {"resources": ["a.yaml"], "patches": [resize("2Gi")]},
        "app.yaml": flux("logs", "logs", patches=[resize("3Gi")]),
    },
    "substitute": WITH_VARIABLE
    | {"app.yaml": flux("logs", "logs", postBuild={"substitute": {"SIZE": "3Gi"}})},
    "a variable's default": under("logs", overlay("${SIZE:=3Gi}"))
    | {"app.yaml": flux("logs", "logs", postBuild={"substitute": {"OTHER": "a"}})},
}
OF_FLUX = KUSTOMIZATIONS | {
    "substituteFrom": WITH_VARIABLE
    | {"app.yaml": [flux("logs", "logs", postBuild=FROM_MAP), config_map("sizes", SIZE="3Gi")]},
    "substituteFrom what another installs": WITH_VARIABLE
    | {
        "app.yaml": [flux("logs", "logs", postBuild=FROM_MAP), flux("settings", "settings")],
        "settings/kustomization.yaml": {
            "configMapGenerator": [{"name": "sizes", "literals": ["SIZE=3Gi"]}],
            "generatorOptions": {"disableNameSuffixHash": True},
        },
    },
    "paths below a subfolder": under("gitops", OVERLAY)
    | {"gitops/clusters/a/app.yaml": flux("logs", "./logs", patches=[resize("3Gi")])},
    "valuesFrom": LOCAL
    | {
        "app.yaml": [
            helm_release(valuesFrom=[{"kind": "ConfigMap", "name": "sizes"}]),
            config_map("sizes", **{"values.yaml": "size: 3Gi"}),
        ]
    },
    "values win over valuesFrom": LOCAL
    | {
        "app.yaml": [
            helm_release(values={"size": "3Gi"}, valuesFrom=[{"kind": "ConfigMap", "name": "sizes"}]),
            config_map("sizes", **{"values.yaml": "size: 2Gi"}),
        ]
    },
    "a targetPath from a Secret": LOCAL
    | {
        "app.yaml": [
            helm_release(
                valuesFrom=[{"kind": "Secret", "name": "sizes", "valuesKey": "a", "targetPath": "size"}]
            ),
            SECRET,
        ]
    },
    "valuesFiles replace values.yaml": under("c", chart('{{ .Values.size | default "3Gi" }}'))
    | {"c/prod.yaml": "other: 1", "app.yaml": helm_release({"valuesFiles": ["c/prod.yaml"]})},
    "postRenderers in their older form": LOCAL
    | {
        "app.yaml": helm_release(postRenderers=[{"kustomize": {"patchesStrategicMerge": [daemon_of("3Gi")]}}])
    },
    "its patches on the folder that holds it": OVERLAY
    | {
        "logs/kustomization.yaml": "resources: [a.yaml, app.yaml]",
        "logs/app.yaml": flux("flux-system", "logs", patches=[resize("3Gi")]),
    },
    "its variables in the folder that holds it": {
        "logs/a.yaml": [daemon_of("${SIZE}"), flux("logs", "logs", postBuild={"substitute": {"SIZE": "3Gi"}})]
    },
    "postRenderers": LOCAL
    | {"app.yaml": helm_release(postRenderers=[{"kustomize": {"patches": [resize("3Gi")]}}])},
}


def with_helm(**helm):
    return {"app.yaml": application("agent", "c", helm=helm)}


def sized_by(parameter):
    return application("agent", "c", helm={"parameters": [{"name": "size", "value": parameter}]})


OF_ARGO = {
    "kustomize patches": OVERLAY
    | {"app.yaml": application("logs", "logs", kustomize={"patches": [resize("3Gi")]})},
    "an Application beside its chart": LOCAL | {"c/app.yaml": sized_by("3Gi")},
    "a comma in a parameter": under("c", chart('{{ splitList "," .Values.size | last }}'))
    | {"app.yaml": sized_by("2Gi,3Gi")},
    "fileParameters": LOCAL
    | {"c/size.txt": "3Gi"}
    | with_helm(fileParameters=[{"name": "size", "path": "size.txt"}]),
    "ignoreMissingValueFiles": LOCAL
    | {"c/prod.yaml": "size: 3Gi"}
    | with_helm(valueFiles=["prod.yaml", "gone.yaml"], ignoreMissingValueFiles=True),
    "values of another source": LOCAL
    | {"env/a.yaml": "size: 3Gi"}
    | with_helm(valueFiles=["$values/env/a.yaml"]),
    "a list": LOCAL
    | {"app.yaml": application_set({"list": {"elements": [{"size": "3Gi"}]}}, sized_by("{{size}}"))},
    "a Go template": LOCAL
    | {
        "app.yaml": application_set(
            {"list": {"elements": [{"n": 2}]}}, sized_by("{{ add .n 1 }}Gi"), goTemplate=True
        )
    },
    "git files": LOCAL
    | {
        "env/prod/config.json": json.dumps({"agent": {"size": "3Gi"}}),
        "app.yaml": application_set(
            {"git": {"files": [{"path": "env/**/config.json"}]}}, sized_by("{{agent.size}}")
        ),
    },
    "git directories": under("apps/a", chart(values="size: 1Gi"))
    | under("apps/b", chart(values="size: 2Gi"))
    | {
        "app.yaml": application_set(
            {"git": {"directories": [{"path": "apps/*"}]}}, application("{{path.basename}}", "{{path}}")
        )
    },
}


def helmfile(**release):
    return {"releases": [{"name": "agent", "chart": "./c", **release}]}


OF_HELMFILE = {
    "a values file": LOCAL | {"a.yaml": "size: 3Gi", "helmfile.yaml": helmfile(values=["a.yaml"])},
    "set": LOCAL | {"helmfile.yaml": helmfile(set=[{"name": "size", "value": "3Gi"}])},
    "a patch": LOCAL
    | {
        "helmfile.yaml": helmfile(
            jsonPatches=[resize("3Gi") | {"patch": yaml.safe_load(resize("3Gi")["patch"])}]
        )
    },
    "a patch in a file": LOCAL
    | {"big.yaml": daemon_of("3Gi"), "helmfile.yaml": helmfile(strategicMergePatches=["big.yaml"])},
    "a template of values": LOCAL
    | {"a.yaml.gotmpl": "size: {{ add 1 2 }}Gi", "helmfile.yaml": helmfile(values=["a.yaml.gotmpl"])},
}
DEPLOYED = {
    f"{tool}: {name}": files
    for tool, cases in (("Flux", OF_FLUX), ("Argo CD", OF_ARGO), ("helmfile", OF_HELMFILE))
    for name, files in cases.items()
}


@pytest.mark.parametrize("files", DEPLOYED.values(), ids=DEPLOYED)
def test_what_is_deployed_is_judged(tree, run, files):
    tree({"pool.yaml": POOL} | files)
    result = run("report")
    assert (overheads(result), result["errors"]) == ({None: "3Gi"}, [])
    assert not any(skipped(result).values())


@pytest.mark.parametrize("files", KUSTOMIZATIONS.values(), ids=KUSTOMIZATIONS)
def test_flux_itself_builds_the_same(tree, files):
    tree(files | {"app.yaml": files["app.yaml"] | {"metadata": {"name": "logs", "namespace": "flux-system"}}})
    command = [binaries.flux(), "build", "kustomization", "logs", "--dry-run", "--path=logs"]
    built = subprocess.check_output([*command, "--kustomization-file=app.yaml"], env={"HOME": "."})
    (container,) = next(yaml.safe_load_all(built))["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["requests"]["memory"] == "3Gi"


def test_values_that_only_the_cluster_has_are_listed(tree, run):
    release = helm_release(valuesFrom=[{"kind": "Secret", "name": "sizes"}])
    tree({"pool.yaml": POOL, "app.yaml": release} | LOCAL)
    (entry,) = run("check")["skipped"]
    assert (entry["couldMatter"], entry["message"].endswith("without its Secret sizes")) == (True, True)


def test_a_values_file_that_an_application_misses_is_an_error(tree, run):
    tree({"pool.yaml": POOL} | LOCAL | with_helm(valueFiles=["gone.yaml"]))
    assert run("check")["exit"] == 2


def test_an_application_set_gives_each_cluster_its_own_and_lists_what_needs_a_server(tree, run):
    template = application("{{name}}", "c", "{{name}}", helm={"values": "size: {{size}}"})
    elements = [{"name": "eu", "size": "2Gi"}, {"name": "us", "size": "3Gi"}]
    tree(LOCAL | {"c/templates/p.yaml": POOL})
    tree({"argo/a.yaml": application_set({"list": {"elements": elements}}, template)})
    tree({"argo/b.yaml": application_set({"clusters": {}}, template)})
    result = run("report")
    assert (overheads(result), skipped(result)) == (
        {"argo/eu": "2Gi", "argo/us": "3Gi"},
        {"argo/b.yaml:1": True},
    )


def test_each_environment_of_a_helmfile_is_a_cluster_unless_the_config_names_one(tree, run):
    environments = {name: {"values": [{"size": size}]} for name, size in (("prod", "3Gi"), ("test", "2Gi"))}
    states = [{"environments": environments}, helmfile(values=[{"size": "{{ .Values.size }}"}])]
    tree(LOCAL | {"c/templates/p.yaml": POOL, "helmfile.yaml.gotmpl": states})
    assert overheads(run("report")) == {"prod": "3Gi", "test": "2Gi"}
    tree({".poolfit.yaml": "helmfileEnvironment: test"})
    assert overheads(run("report")) == {None: "2Gi"}


HOOK = "{events: [prepare, cleanup], command: /bin/sh, args: [-c, ': > RAN']}"
RELEASES = "releases:\n- name: agent\n  chart: ../c\n"
HOOKS = {
    "its own": (f"hooks:\n- {HOOK}\n{RELEASES}", 0),
    "a release's": (f"{RELEASES}  hooks:\n  # a\n  - {HOOK}\n  namespace: a\n", 0),
    "under a condition": (f"{RELEASES}{{{{ if true }}}}\n  hooks:\n    - {HOOK}\n{{{{ end }}}}\n", 0),
    "a base's": (f"bases: [../base.yaml]\n---\n{RELEASES}", 0),
    "in braces": (f"releases: [{{name: agent, chart: ../c, hooks: [{HOOK}]}}]\n", 2),
}


@pytest.mark.parametrize(("text", "code"), HOOKS.values(), ids=HOOKS)
def test_a_helmfiles_hooks_never_run(tree, run, text, code):
    files = {"h/helmfile.yaml.gotmpl": text, "base.yaml": f"hooks: [{HOOK}]"}
    tree({name: text.replace("RAN", f"{Path.cwd()}/ran") for name, text in files.items()})
    tree({"pool.yaml": POOL} | LOCAL)
    for flags in ([], ["--allow-remote", "--allow-plugins"]):
        assert (run("check", "-f", ".", *flags)["exit"], Path("ran").exists()) == (code, False)
    subprocess.check_output(["helmfile", "--file=h/helmfile.yaml.gotmpl", "build"])
    assert Path("ran").exists()


def test_a_password_in_the_address_of_a_chart_is_not_printed(tree):
    tree(
        {"pool.yaml": POOL, "helmfile.yaml": helmfile(chart="git::https://jo:hunter2@example.invalid/a.git")}
    )
    result = poolfit("check", "-f", ".")
    assert ("example.invalid" in result.output, "hunter2" in result.output) == (True, False)


def test_helmfile_pulls_no_chart_by_itself(tree, run, charts):
    url, asked = charts
    patch = manifest("apps/v1", "DaemonSet", "agent")
    releases = [
        {"name": "a", "chart": f"{url.replace('http', 'oci')}/c", "version": "3.0.0"},
        {"name": "b", "chart": f"{url}/c-3.0.0.tgz", "strategicMergePatches": [patch]},
    ]
    tree({"pool.yaml": POOL, "helmfile.yaml": {"releases": releases}})
    result = run("check")
    assert (result["exit"], list(skipped(result).values()), asked) == (0, [True], [])


def test_a_helmfile_runs_a_program_only_on_request(tree, run):
    text = yaml.safe_dump(helmfile(values=[{"size": "SIZE"}]))
    text = text.replace("SIZE", '{{ exec "/bin/echo" (list "-n" "3Gi") }}')
    tree({"pool.yaml": POOL, "helmfile.yaml.gotmpl": text} | LOCAL)
    assert "--allow-plugins" in run("check")["errors"][0]["message"]
    assert overheads(run("report", "-f", ".", "--allow-plugins")) == {None: "3Gi"}


def test_helm_knows_the_built_in_kinds_and_nothing_of_the_kubeconfig(tree, run, monkeypatch):
    is_right = 'and (.Capabilities.APIVersions.Has "apps/v1/DaemonSet") (eq .Release.Namespace "default")'
    context = {"name": "a", "context": {"namespace": "mine"}}
    tree({"pool.yaml": POOL, "kubeconfig": {"current-context": "a", "contexts": [context]}})
    tree(under("c", chart(f'{{{{ {is_right} | ternary "3Gi" "1Gi" }}}}')))
    monkeypatch.setenv("KUBECONFIG", str(Path("kubeconfig").resolve()))
    monkeypatch.setenv("HELM_NAMESPACE", "mine")
    assert overheads(run("report")) == {None: "3Gi"}


@pytest.fixture
def charts(tree, tmp_path, monkeypatch):
    """The address of a chart repository, in which version N.0.0 asks for N Gi, and what it was asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    asked, served = [], tmp_path / "served"
    monkeypatch.setenv("HOME", str(tmp_path))
    for n in (2, 3, 4):
        tree(under("../c", chart(values=f"size: {n}Gi")))
        subprocess.check_output([binaries.helm(), "package", "../c", f"--version={n}.0.0", "-d", served])
    subprocess.check_output([binaries.helm(), "repo", "index", served])
    with HTTPServer((LOOPBACK, 0), partial(Handler, directory=served)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://{LOOPBACK}:{http.server_port}", asked
        http.shutdown()


def from_repository(tool, url, version="3.0.0"):
    source = manifest("source.toolkit.fluxcd.io/v1", "HelmRepository", "r", spec={"url": url})
    reference = {"kind": "HelmRepository", "name": "r"}
    dependencies = f"dependencies: [{{name: c, version: {version}, repository: '{url}'}}]"
    return {
        "Flux": {"app.yaml": [helm_release({"version": version, "sourceRef": reference}), source]},
        "Argo CD": {"app.yaml": application("agent", "", chart="c", repoURL=url, targetRevision=version)},
        "helmfile": {
            "helmfile.yaml": helmfile(chart="r/c", version=version)
            | {"repositories": [{"name": "r", "url": url}]}
        },
        "a dependency": {"own/Chart.yaml": CHART.replace("name: c", "name: own") + dependencies},
    }[tool]


@pytest.mark.parametrize("tool", ["Flux", "Argo CD", "helmfile", "a dependency"])
def test_a_remote_chart_is_rendered_at_its_version_on_request(tree, run, charts, tool):
    url, asked = charts
    top = tree({"pool.yaml": POOL} | from_repository(tool, url))
    files, result = set(top.rglob("*")), run("report")
    assert (overheads(result), [e["needs"] for e in result["skipped"] if e["couldMatter"]], asked) == (
        {None: "0"},
        ["--allow-remote"],
        [],
    )
    assert overheads(run("report", "-f", ".", "--allow-remote")) == {None: "3Gi"}
    assert set(top.rglob("*")) == files
    tree(from_repository(tool, url, "9.0.0"))
    result = poolfit("check", "-f", ".", "--allow-remote")
    assert (result.exit_code, "c 9.0.0 cannot be fetched" in result.stderr) == (2, True)


def test_what_is_remote_hides_no_local_object_beside_it(tree, run):
    resources = ["a.yaml", "https://example.invalid/a.yaml"]
    of_remote = manifest("apps/v1", "Deployment", "theirs", spec={"replicas": 2})
    needs = "dependencies: [{name: x, version: 1.0.0, repository: 'https://example.invalid'}]"
    tree(OVERLAY | {"logs/theirs.yaml": of_remote, "c/Chart.yaml": CHART + needs, "c/templates/p.yaml": POOL})
    tree(
        {
            "logs/kustomization.yaml": {
                "resources": resources,
                "patches": [{"path": "theirs.yaml"}, resize("3Gi")],
            }
        }
    )
    result = run("report")
    assert overheads(result) == {None: "3Gi"}
    assert skipped(result) == {"c/Chart.yaml": True, "logs/kustomization.yaml": True}
