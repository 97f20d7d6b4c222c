"""The chart, with real Helm on a control plane of its own."""

import json
import shutil

import pytest
import yaml

from devtools.chart import CHART, INSTALL_FILE, install_manifest, render, run_helm
from devtools.control_plane import OPERATOR, ControlPlane
from devtools.generate_manifests import CRDS
from poolfit.cluster.records.karpenter import PARSERS
from tests.builders import three_families
from tests.e2e.api import Api, checked, eventually

OPTIONS = ("podDisruptionBudget", "networkPolicy", "grafanaDashboard")


def enabling(*options):
    return [f"--set={option}.enabled=true" for option in options]


def rendered(*arguments):
    return {
        (entry["kind"], entry["metadata"]["name"]): entry
        for entry in yaml.safe_load_all(render(*arguments))
        if entry
    }


def test_the_plain_manifest_is_current():
    assert INSTALL_FILE.read_text(encoding="utf-8") == install_manifest(), "run `make manifests`"


@pytest.mark.parametrize("issuer", [None, {"kind": "ClusterIssuer", "name": "ours"}])
def test_cert_manager_fills_the_secret_that_the_pod_mounts_for_the_name_that_the_server_calls(issuer):
    values = {"enabled": True, "certManager": {"enabled": True} | ({"issuerRef": issuer} if issuer else {})}
    objects = rendered("--namespace", "tools", "--set-json", f"admission={json.dumps(values)}")
    by_kind = {kind: entry for (kind, _), entry in objects.items()}
    certificate, webhooks = by_kind["Certificate"], by_kind["ValidatingWebhookConfiguration"]
    service = webhooks["webhooks"][0]["clientConfig"]["service"]
    volumes = by_kind["Deployment"]["spec"]["template"]["spec"]["volumes"]
    assert certificate["spec"]["dnsNames"] == [f"{service['name']}.tools.svc"]
    assert certificate["spec"]["secretName"] in [each.get("secret", {}).get("secretName") for each in volumes]
    injected = webhooks["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]
    assert injected == f"tools/{certificate['metadata']['name']}"
    reference = certificate["spec"]["issuerRef"]
    assert reference == issuer if issuer else ("Issuer", reference["name"]) in objects
    assert "Secret" not in by_kind


def test_it_passes_lint_and_refuses_unknown_values():
    run_helm("lint", "--strict", CHART, *enabling(*OPTIONS, "serviceMonitor", "prometheusRule"))
    for setting in ("replicas=3", "image.pullPolicy=Sometimes", "serviceMonitor.enable=true"):
        with pytest.raises(RuntimeError, match="specifications of the schema"):
            render("--set", setting)


def test_values_reach_their_objects():
    settings = (
        "serviceMonitor.labels.release=kps",
        "image.repository=example.com/poolfit",
        "image.digest=sha256:1",
        "discovery=false",
    )
    objects = rendered(*enabling("serviceMonitor"), *(f"--set={setting}" for setting in settings))
    monitor, service = objects["ServiceMonitor", "poolfit"], objects["Service", "poolfit"]
    assert (monitor["metadata"]["labels"]["release"], monitor["spec"]["endpoints"][0]["honorLabels"]) == (
        "kps",
        True,
    )
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (container,) = objects["Deployment", "poolfit"]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], "--no-discovery" in container["args"]) == (
        "example.com/poolfit@sha256:1",
        True,
    )
    assert all("delete" not in rule["verbs"] for rule in objects["ClusterRole", "poolfit"]["rules"])


def test_the_operator_may_write_only_its_own_kinds_events_and_its_lease():
    rules = [
        rule for (kind, _), role in rendered().items() if kind.endswith("Role") for rule in role["rules"]
    ]
    granted = {
        (group, name, verb)
        for r in rules
        for group in r["apiGroups"]
        for name in r["resources"]
        for verb in r["verbs"]
    }
    writable = {(group, name) for group, name, verb in granted if verb not in ("get", "list", "watch")}
    assert writable == {
        ("poolfit.dev", "nodepools"),
        ("poolfit.dev", "nodepools/status"),
        ("", "events"),
        ("coordination.k8s.io", "leases"),
    }
    assert not {word for entry in granted for word in entry} & {"*", "secrets"}
    of_config_maps = [rule.get("resourceNames") for rule in rules if "configmaps" in rule["resources"]]
    assert of_config_maps == [["cluster-autoscaler-status"]]


def test_install_upgrade_and_uninstall(tmp_path):
    older = shutil.copytree(CHART, tmp_path / "older")
    name = "nodepools.poolfit.dev.yaml"
    crd = json.loads(json.dumps(CRDS[name]))
    del crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["weight"]
    (older / "files/crds" / name).write_text(json.dumps(crd))

    with ControlPlane(with_chart=False) as plane:
        api = Api(plane)
        plane.kubectl("apply", "--dry-run=client", "-f", INSTALL_FILE)
        plane.kubectl("create", "namespace", "poolfit")
        plane.kubectl("label", "namespace", "poolfit", "pod-security.kubernetes.io/enforce=restricted")
        assert "kubectl get pf" in plane.helm("install", "poolfit", older)
        plane.wait_for_crds()
        (stored,) = api.create(three_families())
        assert api.post(three_families(name="new", weight=1), dryRun="All").status_code == 400

        plane.helm("upgrade", "poolfit", CHART, *enabling(*OPTIONS))
        eventually(lambda: api.post(three_families(name="new", weight=1), dryRun="All").status_code, 201)
        assert len(plane.kubectl("-n", "poolfit", "get", "pdb,netpol,cm", "-o", "name").split()) == 3
        template = json.loads(plane.kubectl("-n", "poolfit", "get", "deploy/poolfit", "-o", "json"))["spec"][
            "template"
        ]
        pod = {"metadata": {"name": "trial"}, "spec": template["spec"]}
        checked(api.http.post("/api/v1/namespaces/poolfit/pods", json=pod, params={"dryRun": "All"}))

        plane.start_controllers("clusterrole-aggregation")
        eventually(
            lambda: "instancecatalogs" in plane.kubectl("get", "clusterrole", "view", "-o", "json"), True
        )

        plane.helm("uninstall", "poolfit")
        assert (
            plane.kubectl(
                "get", "deploy,clusterrole,rolebinding", "-A", "-l", "app.kubernetes.io/name=poolfit"
            )
            == ""
        )
        assert api.get("NodePool", "general") == stored
        plane.helm("install", "poolfit", CHART)  # it takes the CRDs back


def test_the_plain_manifest_applies():
    with ControlPlane(with_chart=False) as plane:
        plane.kubectl("apply", "-f", INSTALL_FILE)
        assert plane.kubectl("auth", "can-i", "watch", "pods", "-A", "--as", OPERATOR).strip() == "yes"


def test_karpenters_settings_and_metrics_reach_the_operator():
    settings = {"VM_MEMORY_OVERHEAD_PERCENT": 0.04, "FEATURE_GATES": "NodeOverlay=true,A=false"}
    objects = rendered(
        *enabling("networkPolicy"),
        f"--set-json=karpenter.settings={json.dumps(settings)}",
        "--set=karpenter.metricsUrl=http://karpenter:8080/metrics",
    )
    (container,) = objects["Deployment", "poolfit"]["spec"]["template"]["spec"]["containers"]
    assert [argument for argument in container["args"] if "karpenter" in argument] == [
        "--karpenter-setting=FEATURE_GATES=NodeOverlay=true,A=false",
        "--karpenter-setting=VM_MEMORY_OVERHEAD_PERCENT=0.04",
        "--karpenter-metrics=http://karpenter:8080/metrics",
    ]
    assert {"ports": [{"port": 8080}]} in objects["NetworkPolicy", "poolfit"]["spec"]["egress"]
    schema = json.loads((CHART / "values.schema.json").read_text(encoding="utf-8"))
    assert schema["properties"]["karpenter"]["properties"]["settings"]["propertyNames"]["enum"] == list(
        PARSERS
    )
