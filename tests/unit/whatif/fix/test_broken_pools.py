"""Random healthy pools are broken, and each option is applied to their files."""

import json
import random
from collections import Counter

import yaml

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    ZONE,
    daemon_set,
    deployment,
    karpenter_pool,
    node_class,
    pool,
    req,
)
from tests.commands import poolfit
from tests.fixing import alarms_of, git_apply, needs_git, with_option

KINDS_OF_DAMAGE = 8
FAMILIES = ["c5", "m5", "r5", "c6i", "m6i", "r6i", "m6a"]


def healthy(rng):
    families = rng.sample(FAMILIES, rng.randint(2, 4))
    requirements = [
        req(FAMILY, "In", *families, minValues=len(families)),
        req(SIZE, "In", *rng.choice([["large"], ["xlarge"], ["large", "xlarge"]])),
        req(CAPACITY_TYPE, "In", rng.choice(["on-demand", "spot"])),
        req(ZONE, "In", "us-east-1a"),
    ]
    given = rng.choice([pool, karpenter_pool, karpenter_pool])(*requirements, limits={"cpu": "100"})
    return [
        given,
        node_class(),
        daemon_set(requests={"memory": "200Mi"}),
        deployment(requests={"cpu": "500m"}),
    ]


def damage(rng, manifests, kind):
    given, of_nodes, daemon, workload = manifests
    template, pod = given["spec"]["template"]["spec"], workload["spec"]["template"]["spec"]
    sizes = [
        m["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] for m in (daemon, workload)
    ]
    (
        [
            lambda: sizes[0].update(memory=rng.choice(["3500Mi", "7Gi", "15Gi", "40Gi"])),
            lambda: sizes[1].update(
                rng.choice([{"cpu": "5"}, {"memory": "12Gi"}, {"ephemeral-storage": "40Gi"}])
            ),
            lambda: template["requirements"].append(
                req(FAMILY, "NotIn", template["requirements"][0]["values"][0])
            ),
            lambda: template["requirements"].append(req("karpenter.k8s.aws/instance-generation", "Gt", "6")),
            lambda: template["taints"].append({"key": f"k{len(template['taints'])}", "effect": "NoSchedule"}),
            lambda: pod.update(nodeSelector=rng.choice([{ZONE: "us-east-1b"}, {"team": "a"}])),
            lambda: given["spec"]["limits"].update(cpu="1"),
            lambda: of_nodes["spec"].update(
                kubelet=rng.choice([{"maxPods": 1}, {"kubeReserved": {"memory": "7Gi"}}])
            ),
        ]
    )[kind]()


def saved_apart(folder, manifests, styles):
    for position, (manifest, style) in enumerate(zip(manifests, styles, strict=True)):
        text = (
            json.dumps(manifest, indent=2)
            if style == "json"
            else "# kept\n" + yaml.safe_dump(manifest, default_flow_style=style)
        )
        (folder / f"{position}.{'json' if style == 'json' else 'yaml'}").write_text(text)


def read_back(folder):
    return [
        manifest for path in sorted(folder.iterdir()) for manifest in yaml.safe_load_all(path.read_text())
    ]


def by_kind(manifests):
    return sorted(manifests, key=lambda manifest: manifest["kind"])


@needs_git
def test_each_option_clears_its_finding_and_brings_no_error(tmp_path):
    seen = Counter()
    for seed in range(24):
        print("seed", seed)
        rng, folder = random.Random(seed), tmp_path / str(seed)
        manifests, styles = healthy(rng), rng.choices([False, None, True, "json"], k=4)
        assert not {alarm for alarm in alarms_of(manifests) if alarm[1] != "SpotDiversityLow"}
        for kind in [seed % KINDS_OF_DAMAGE, *rng.sample(range(KINDS_OF_DAMAGE), rng.choice([0, 0, 1]))]:
            damage(rng, manifests, kind)
        folder.mkdir()
        saved_apart(folder, manifests, styles)
        before = alarms_of(manifests)
        for fix in json.loads(poolfit("fix", "-f", folder, "-o", "json").stdout)["fixes"]:
            seen.update([fix["code"], "answered" if fix["options"] else "unanswered"])
            print(fix["code"], [option["description"] for option in fix["options"]] or fix)
            for option in fix["options"]:
                git_apply(folder, option["diff"])
                edited = read_back(folder)
                assert by_kind(edited) == by_kind(with_option(manifests, option))
                assert all(path.read_text().startswith("# kept") for path in folder.glob("*.yaml"))
                after = alarms_of(edited)
                assert (fix["code"], fix["subject"], fix.get("key")) not in {alarm[1:] for alarm in after}
                assert not {alarm for alarm in after - before if alarm[0] == "Error"}
                saved_apart(folder, manifests, styles)
                seen[option["target"]["kind"]] += 1
    assert seen["answered"] >= 9 * seen["unanswered"], seen
    assert min(seen[name] for name in ("NodePool", "DaemonSet", "Deployment", "EC2NodeClass")) >= 2, seen
