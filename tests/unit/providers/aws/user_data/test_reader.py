import base64
import gzip
import json
import random

import pytest
import yaml

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.providers.aws.user_data.boot import boot_settings
from poolfit.providers.aws.user_data.model import UserData
from poolfit.providers.aws.user_data.reader import read_user_data
from poolfit.schema import InvalidObject, parse
from tests.user_data import HEAD, NODE_CONFIG, SCRIPT, archive, bootstrap, nodeadm, script, toml

ROUNDS = 2000
FAMILIES = ("AL2", "AL2023", "Bottlerocket", "Windows", "Custom")
PODS = nodeadm("config: {maxPods: 50}")
AS_PODS = {"format": "AL2023", "config": {"maxPods": 50}}
BASE64 = "\nContent-Transfer-Encoding: base64"
NO_CGROUPS = 'kubeReservedCgroup: "", systemReservedCgroup: ""'


def stored(user_data):
    return json.loads(json.dumps(user_data.model_dump(mode="json", by_alias=True, exclude_defaults=True)))


def encoded(data):
    return base64.encodebytes(data).decode()


def cases(table):
    return [pytest.param(*row, id=name) for name, row in table.items()]


def br(**fields):
    return {"format": "Bottlerocket", **fields}


# fmt: off
READ = {
    "toml tables": ("Bottlerocket", toml("max-pods = 5", "[settings.kubernetes.eviction-hard]",
                                         '"memory.available" = "5%"'),
                    br(config={"maxPods": 5, "evictionHard": {"memory.available": "5%"}})),
    "toml dotted and inline": ("Custom", 'settings.kubernetes.kube-reserved = {cpu = "1", pid = "9"}',
                               br(config={"kubeReserved": {"cpu": "1", "pid": "9"}})),
    "overlapping cpus": ("Custom", toml('reserved-cpus = "0-3,2,8"'), br(config={"reservedCpus": 5})),
    "sysctl": ("Bottlerocket", '[settings.kernel.sysctl]\n"vm.nr_hugepages" = "512"',
               br(hugepages={"hugepages-2Mi": "1Gi"})),
    "static pages": ("Bottlerocket", '[settings.kernel.hugepages.static."32768Ki"]\ncount = "2"',
                     br(hugepages={"hugepages-32Mi": "64Mi"})),
    "boot pages": ("Bottlerocket", "[settings.boot]\nreboot-to-reconcile = true\n"
                   'kernel-parameters = {hugepagesz = ["1G"], hugepages = ["2"]}',
                   br(hugepages={"hugepages-1Gi": "2Gi"})),
    "boot pages, no reboot": ("Bottlerocket", 'settings.boot.kernel-parameters.hugepages = ["2"]', br()),
    "ephemeral storage": ("Bottlerocket", "[settings.bootstrap-commands.a]\ncommands = [['apiclient', "
                          "'ephemeral-storage', 'init'], ['apiclient', 'ephemeral-storage', 'bind']]",
                          br(raid0=True)),
    "container that is off": ("Bottlerocket", 'settings.bootstrap-containers.a.mode = "off"', br()),
    "bare": ("AL2023", "---\n" + PODS, AS_PODS),
    "capitals": ("AL2023", PODS.replace("apiV", "APIV").replace("kind", "Kind"), AS_PODS),
    "json": ("Custom", json.dumps(yaml.safe_load(PODS), indent="\t"), AS_PODS),
    "in an archive": ("Custom", archive((NODE_CONFIG, PODS), (SCRIPT, script("set -e"))), AS_PODS),
    "open last boundary": ("AL2023", archive((NODE_CONFIG, PODS), end="--//\n"), AS_PODS),
    "base64": ("AL2023", archive((NODE_CONFIG + BASE64, encoded(PODS.encode()))), AS_PODS),
    "gzip": ("AL2023", archive((NODE_CONFIG, encoded(gzip.compress(PODS.encode(), mtime=0)))), AS_PODS),
    "later parts win by key": (
        "AL2023", archive((NODE_CONFIG, nodeadm("config: {kubeReserved: {cpu: 1m, memory: 1Gi}}")),
                          (NODE_CONFIG, nodeadm("config: {kubeReserved: {cpu: 2m}}"))),
        {"format": "AL2023", "config": {"kubeReserved": {"cpu": "2m", "memory": "1Gi"}}}),
    "flags in both forms": (
        "AL2023", nodeadm("flags: [--max-pods, '7', --kube_reserved=cpu=1, --kube-reserved memory=1Gi]"),
        {"format": "AL2023", "flags": {"maxPods": 7, "kubeReserved": {"cpu": "1", "memory": "1Gi"}}}),
    "reserved cpus": ("AL2023", nodeadm(f"config: {{reservedSystemCPUs: '0,1', {NO_CGROUPS}}}"),
                      {"format": "AL2023", "config": {"reservedCpus": 2}}),
    "expression": ("AL2023", nodeadm("maxPodsExpression: max_pods  - 1"),
                   {"format": "AL2023", "maxPodsExpression": "max_pods - 1"}),
    "local storage": ("AL2023", HEAD + "spec: {instance: {localStorage: {strategy: RAID0}}}",
                      {"format": "AL2023", "raid0": True}),
    "bootstrap.sh": (
        "Custom", script("set -ex # it's fine", "sudo /etc/eks/bootstrap.sh prod \\",
                         "  --local-disks raid0 --kubelet-extra-args \\",
                         """  '--eviction-hard="memory.available<5%" --reserved-cpus 0' > /tmp/log 2>&1"""),
        {"format": "AL2", "raid0": True,
         "flags": {"evictionHard": {"memory.available": "5%"}, "reservedCpus": 1}}),
    "no max pods": ("Custom", bootstrap("", "--use-max-pods false"),
                    {"format": "AL2", "config": {"maxPods": 110}}),
    "empty flag": ("Custom", bootstrap("--kube-reserved="),
                   {"format": "AL2", "flags": {"kubeReserved": {"cpu": "0"}}}),
    "encoded script": ("Custom", archive((SCRIPT + BASE64, encoded(bootstrap("--max-pods=9").encode()))),
                       {"format": "AL2", "flags": {"maxPods": 9}}),
    "pages and disks in a script": (
        "AL2", script("sysctl -w vm.nr_hugepages=512", "/bin/setup-local-disks raid0",
                      "echo 2 >/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages"),
        {"hugepages": {"hugepages-2Mi": "1Gi", "hugepages-1Gi": "2Gi"}, "raid0": True}),
    "script of comments": ("AL2", archive((SCRIPT, script("# /etc/eks/bootstrap.sh"))), {}),
}

INVALID = {
    "script as TOML": ("Bottlerocket", archive((SCRIPT, script("ls"))), "Bottlerocket takes, at line 1"),
    "TOML as script": ("AL2023", toml("max-pods = 5"), "Bottlerocket's TOML"),
    "NodeConfig as script": ("AL2", PODS, "AL2 does not read"),
    "quoted count": ("Bottlerocket", toml('max-pods = "5"'), "max-pods"),
    "unknown signal": ("Bottlerocket", toml('eviction-hard."containerfs.available" = "5%"'), "a key other"),
    "unquoted signal": ("Bottlerocket", toml('eviction-hard.memory.available = "5%"'), "a key other"),
    "settings as a number": ("Bottlerocket", "settings = 1", "not a mapping"),
    "broken YAML": ("AL2023", HEAD + "spec:\n  a: 1\n b: 2\n", "at its line 5"),
    "bad tag": ("AL2023", HEAD + "spec: !!bool maybe", "not valid YAML"),
    "no kind": ("AL2023", archive((NODE_CONFIG, "spec: {}")), "kind NodeConfig"),
    "script that is a mapping": ("AL2023", script('echo "a: b"'), "needs a MIME archive"),
    "number for a quantity": ("AL2023", nodeadm("config: {kubeReserved: {cpu: 1}}"), "kubeReserved.cpu"),
    "negative": ("AL2023", nodeadm("config: {systemReserved: {memory: -1Gi}}"), "systemReserved.memory"),
    "flags as text": ("AL2023", nodeadm("flags: --max-pods=1"), "list of strings"),
    "over 100%": ("Custom", bootstrap("--eviction-hard=memory.available<101%"), "percentage"),
    "zero threshold": ("Custom", bootstrap("--eviction-hard=memory.available<0"), "positive"),
    "wrong sign": ("Custom", bootstrap("--eviction-hard=memory.available=1Gi"), "key<value"),
    "no value": ("Custom", bootstrap("--max-pods"), "no value"),
    "backward cpus": ("Custom", bootstrap("--reserved-cpus=3-1"), "set of cpus"),
    "no closing boundary": ("AL2", archive((SCRIPT, "ls"), end=""), "closing boundary"),
    "blank first line": ("AL2023", "\n" + archive((SCRIPT, "ls")), "white space"),
    "not multipart": ("AL2", "Content-Type: text/x-shellscript\n\nls", "multipart"),
    "other boundary": ("AL2", archive((SCRIPT, "ls")).replace('"//"', "x"), "starts no part"),
    "no blank line": ("AL2", archive((SCRIPT + "\nls -l", "")), "part 1"),
    "long": ("Windows", "x" * 10**6, "longer"),
    "long header": ("AL2", 'Content-Type: multipart/mixed; a="' + ";" * 60_000, "too long"),
    "deep MIME": ("AL2", "Content-Type: multipart/mixed; boundary=a\n\n--a\n" * 99, "too deeply"),
    "deep TOML": ("Bottlerocket", "a = " + "[" * 30_000, "too deeply"),
    "long key": ("Bottlerocket", "a." * 30_000 + "a = 1", "too deeply"),
    "deep YAML": ("AL2023", HEAD + "spec: " + "[" * 99 + "]" * 99, "levels"),
    "deeper YAML": ("AL2023", HEAD + "spec: " + "[" * 30_000, "YAML"),
    "aliases": ("AL2023", HEAD + "a: &a {b: 1}\nc: [" + "*a, " * 20 + "]", "aliases"),
    "packed": ("AL2023", archive((NODE_CONFIG, encoded(gzip.compress(b" " * 10**6)))), "unpacks"),
}

CALL = "/etc/eks/bootstrap.sh prod --kubelet-extra-args --max-pods=9"
NOT_FOLLOWED = {
    "any script": ("AL2023", script("systemctl enable --now amazon-ssm-agent"), "a script"),
    "edited config": ("AL2", script("sed -i s/a/b/ /etc/kubernetes/kubelet/x"), "mentions the kubelet"),
    "echo into a file": ("AL2", script("echo a > /etc/b"), "a script"),
    "echo of a command": ("AL2", script('echo "$(reboot)"'), "a script"),
    "variable": ("Custom", bootstrap("--max-pods=$PODS", "--use-max-pods false"), "variable"),
    "substitution": ("Custom", script("/etc/eks/bootstrap.sh $(cat /etc/args)"), "variable"),
    "equals sign": ("Custom", script(CALL.replace("args ", "args=")), "ignores"),
    "branch": ("Custom", script("if test -e a; then", CALL, "fi"), "a script"),
    "chain": ("Custom", script("test -e a &&", CALL), "a script"),
    "function": ("Custom", script("join() {", CALL, "}"), "a script"),
    "here document": ("Custom", script("cat <<'EOF' > a", CALL, "EOF"), "a script"),
    "unclosed quote": ("AL2", script("echo 'a"), "a script"),
    "bootstrap.sh on AL2023": ("AL2023", script(CALL), "does not work"),
    "bootstrap.sh twice": ("AL2", bootstrap(""), "Karpenter's own call"),
    "NodeConfig part on AL2": ("AL2", archive((NODE_CONFIG, PODS)), "AL2 does not read"),
    "second document": ("AL2023", f"{HEAD}---\n{PODS}", "second YAML document"),
    "placeholder": ("AL2023", nodeadm("config:\n  maxPods: ${pods}"), "a variable in maxPods"),
    "null": ("AL2023", nodeadm("config: {evictionHard: null}"), "a null in evictionHard"),
    "another file": ("AL2023", nodeadm("flags: [--config-dir=/a]"), "--config-dir"),
    "condition": ("AL2023", nodeadm("maxPodsExpression: 'max_pods > 9 ? 9 : 1'"), "maxPodsExpression"),
    "cpus beside cgroups": ("AL2023", nodeadm("config: {reservedSystemCPUs: '0'}"), "kubeReservedCgroup"),
    "RAID10": ("AL2023", HEAD + "spec: {instance: {localStorage: {strategy: RAID10}}}", "local disks"),
    "cloud-config": ("AL2", archive(("text/cloud-config", "runcmd: [ls]")), "cloud-config"),
    "container": ("Bottlerocket", 'settings.bootstrap-containers.a.mode = "once"', "bootstrap container"),
    "command": ("Bottlerocket", "settings.bootstrap-commands.a.commands = [['apiclient']]", "command"),
    "slices": ("Bottlerocket", "[settings.kubelet-device-plugins.nvidia]\n"
               'device-sharing-strategy = "time-slicing"', "GPUs"),
    "PowerShell": ("Windows", "Write-Host hello", "PowerShell"),
    "written by cloud-init": ("Custom", "#cloud-config\nfile: |\n  kind: NodeConfig", "cloud-config"),
    "unknown": ("Custom", '{"ignition": {}}', "another format"),
    "broken archive": ("Custom", archive((SCRIPT, "ls"), end=""), "another format"),
}
# fmt: on


@pytest.mark.parametrize(("family", "text", "expected"), cases(READ))
def test_settings_are_read_and_survive_a_snapshot(family, text, expected):
    read = read_user_data(text, family)
    assert stored(read) == expected
    assert parse(UserData, expected) == read
    assert read_user_data("\ufeff" + text.replace("\n", "\r\n"), family) == read


@pytest.mark.parametrize(("family", "text", "words"), cases(INVALID))
def test_what_the_family_cannot_use_is_invalid(family, text, words):
    read = stored(read_user_data(text, family))
    assert words in read.pop("invalid")
    assert read == {}


@pytest.mark.parametrize(("family", "text", "words"), cases(NOT_FOLLOWED))
def test_what_cannot_be_evaluated_is_listed_and_not_guessed(family, text, words):
    read = read_user_data(text, family)
    assert [words in phrase for phrase in read.not_followed] == [True]
    assert (read.invalid, read.config.max_pods, read.flags.max_pods) == (None, None, None)


def test_a_call_after_what_is_not_followed_is_still_read():
    text = script("cat <<-EOF > a", "it's", "\tEOF", "if a; then if b; then c; fi; fi", f"ls; {CALL}")
    read = read_user_data(text, "Custom")
    assert (read.flags.max_pods, len(read.not_followed)) == (9, 1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("text", ["", " \n", script("# nothing yet")])
def test_text_that_says_nothing_sets_nothing(family, text):
    assert read_user_data(text, family) == UserData()


@pytest.mark.parametrize(
    "edited",
    [
        {"format": "Ubuntu"},
        {"config": {"maxPods": -1}},
        {"config": {"reservedCpus": "2"}},
        {"flags": {"kubeReserved": {"cpu": "-1"}}},
        {"flags": {"kubeReserved": {"gpu": "1"}}},
        {"flags": {"evictionHard": {"memory.available": "lots"}}},
        {"flags": {"evictionHard": {"memory": "1Gi"}}},
        {"hugepages": {"cpu": "0"}},
        {"hugepages": {"hugepages-2Mi": "1e99"}},
        {"maxPodsExpression": "2 ** 99"},
    ],
)
def test_an_edited_snapshot_is_refused(edited):
    with pytest.raises(InvalidObject):
        parse(UserData, edited)


def mutated(text, secret, chance):
    pieces = [
        secret,
        f'"{secret}"',
        f"\n{secret}: ",
        f"\n{secret} = 1\n",
        *"\n\"'\\[]{}:=,<$#&*!-0\0\ud800é²",
    ]
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        piece = secret if chance.random() < 0.3 else chance.choice(pieces)
        text = text[:at] + piece + text[at + chance.choice((0, 0, 1, 4)) :]
    return text


def test_no_text_raises_or_reaches_the_snapshot():
    chance, secret = random.Random(13), "hunterXq"
    seeds = [
        row[:2] for table in (READ, INVALID, NOT_FOLLOWED) for row in table.values() if len(row[1]) < 900
    ]
    for _ in range(ROUNDS):
        family, text = chance.choice(seeds)
        family = family if chance.random() < 0.7 else chance.choice(FAMILIES)
        text = mutated(text, secret, chance)
        read = read_user_data(text, family)
        assert "hunter" not in json.dumps(stored(read)).lower(), text
        assert parse(UserData, stored(read)) == read, text
        boot_settings(family, read, KubeletSpec())
