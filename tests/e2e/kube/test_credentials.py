"""What the table of kubeconfigs cannot show: what a plugin is told, lifetimes, pods, and what is refused."""

import asyncio
import json
import os
import pty
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from devtools.control_plane import ADMIN, NOBODY, OPERATOR
from devtools.operator_process import POOLFIT
from devtools.processes import LOOPBACK, wait_for
from poolfit.kube import connection
from poolfit.kube.credentials import Target
from poolfit.kube.kubeconfig import choice
from poolfit.kube.kubeconfig import plugin as plugins
from tests.e2e.api import run_poolfit
from tests.e2e.kube.world import HIDDEN, config, login, plugin

RECORDING = login('printf %s "$KUBERNETES_EXEC_INFO" > told', token="$ADMIN")


def told():
    content = Path("told").read_text()
    Path("told").unlink()
    return json.loads(content)


@pytest.mark.parametrize("provide", [False, True])
@pytest.mark.parametrize(
    "cluster",
    [
        {"certificate-authority-data": None, "insecure-skip-tls-verify": True},
        {
            "certificate-authority-data": None,
            "certificate-authority": "ca",
            "tls-server-name": HIDDEN,
            "proxy-url": "http://$PROXY",
            "disable-compression": True,
            "extensions": [
                {"name": "other", "extension": {"a": 1}},
                {"name": "client.authentication.k8s.io/exec", "extension": {"audience": ["x", 2]}},
            ],
        },
    ],
    ids=["bare", "full"],
)
def test_a_plugin_is_told_what_kubectl_tells_it(world, cluster, provide):
    world.write({"a": config(cluster, plugin(provideClusterInfo=provide)), "ca": "$CA", "login": RECORDING})
    world.ask_kubectl(Target("a"))
    theirs = told()
    assert world.ask_poolfit(Target("a"))["username"] == ADMIN
    assert told() == theirs
    assert ("cluster" in theirs["spec"]) == provide


@pytest.mark.parametrize(("mode", "typed"), [("Never", ""), ("IfAvailable", "yes"), ("Always", "yes")])
def test_a_plugin_gets_the_terminal_when_kubectl_gives_it(world, mode, typed):
    asking = RECORDING.replace("> told", '> told; read word; printf %s "$word" > typed; exit 1')
    world.write({"a": config(user=plugin(interactiveMode=mode)), "login": asking})
    for command in ([world.plane.bin / "kubectl", "auth", "whoami"], [POOLFIT, "report"]):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, 10 * b"yes\n")
        subprocess.run([*command, "--kubeconfig", "a"], stdin=terminal, capture_output=True, timeout=60)
        os.close(keyboard)
        os.close(terminal)
        assert (told()["spec"]["interactive"], Path("typed").read_text()) == (bool(typed), typed)


def test_what_a_plugin_says_reaches_the_user(world):
    world.write({"a": config(user=plugin()), "login": "#!/bin/sh\necho open the browser >&2\nexit 1"})
    result = run_poolfit("report", "--kubeconfig", "a")
    said, ours = result.stderr.splitlines()
    assert (result.returncode, said) == (2, "open the browser")
    assert ours.endswith("users[it].exec: ./login failed with exit code 1")


def test_a_plugin_that_hangs_is_ended_with_its_children(world, monkeypatch):
    monkeypatch.setattr(plugins, "UNATTENDED_SECONDS", 1)
    monkeypatch.setattr(os, "isatty", lambda _: False)
    world.write({"a": config(user=plugin()), "login": "#!/bin/sh\nsleep 100 &\necho $! > child\nwait"})
    assert world.ask_poolfit(Target("a")).endswith("./login gave no answer in 1 s")
    state = ["ps", "-o", "stat=", "-p", Path("child").read_text().strip()]
    wait_for("its end", lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in b"Z", 5)


@pytest.mark.parametrize(
    ("left", "lifetime"), [(-50, [1]), (50, range(40, 50)), (5000, [300]), (None, [300])]
)
def test_an_expiry_shortens_the_lifetime(world, left, lifetime):
    async def connect():
        opened = await connection.Connection.to(Target("a"))
        await opened.close()
        return opened

    expiry = left and (datetime.now(UTC) + timedelta(seconds=left)).isoformat()
    world.write({"a": config(user=plugin()), "login": login(token="$ADMIN", expirationTimestamp=expiry)})
    assert asyncio.run(connect()).lifetime_seconds in lifetime


def test_a_renewal_stays_in_the_context_that_it_started_in(world):
    target = Target()
    files = {"a": config(name="a"), "b": config({"server": "https://$B"}, name="b")}
    world.write(files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", "a:b")
        world.ask_poolfit(target)
        world.write({"a": config(name="a", current="b")})
        world.ask_poolfit(target)
        assert world.trail == ["A"]
        world.ask_poolfit(Target())
        assert world.trail == ["B"]


@pytest.mark.parametrize("token", [{}, {"id-token": "e30.eyJleHAiOjF9.e30"}], ids=["missing", "expired"])
def test_an_id_token_is_left_for_kubectl_to_renew(world, token):
    settings = {
        "idp-issuer-url": "https://$ISSUER",
        "idp-certificate-authority": "ca",
        "client-id": "public",
        "refresh-token": "once",
    }
    user = {"auth-provider": {"name": "oidc", "config": settings | token}}
    world.write({"etc/a": config(user=user), "ca": "$CA"})
    file = Path("etc/a")
    before = file.read_bytes(), file.stat().st_mtime_ns
    answer = world.ask_poolfit(Target("etc/a"))
    assert ("Any kubectl command" in answer, "exec plugin" in answer) == (True, True)
    assert world.trail == []  # so the refresh token, which works once, is not spent
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before
    assert list(file.parent.iterdir()) == [file]
    assert world.ask_kubectl(Target("etc/a"))["username"] == OPERATOR
    assert world.ask_poolfit(Target("etc/a"))["username"] == OPERATOR


@pytest.fixture
def nowhere_to_write(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))


@pytest.fixture
def pod(world, monkeypatch, tmp_path, nowhere_to_write):
    world.write({"account/token": "$NOBODY", "account/ca.crt": "$PLANE_CA"})
    monkeypatch.setattr(choice, "SERVICE_ACCOUNT", tmp_path / "account")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(world.plane.port))


@pytest.mark.parametrize(
    ("content", "user"), [(None, NOBODY), ("", NOBODY), (config(clusters=[]), NOBODY), (config(), ADMIN)]
)
def test_a_pod_uses_its_service_account_unless_a_kubeconfig_names_a_server(world, pod, content, user):
    world.write({} if content is None else {"home/.kube/config": content})
    assert world.ask_poolfit(Target())["username"] == user


def test_a_pod_reads_its_token_anew(world, pod):
    world.ask_poolfit(target := Target())
    world.write({"account/token": "$ADMIN"})
    assert world.ask_poolfit(target)["username"] == ADMIN


def test_a_pod_does_not_fall_back_past_what_was_asked_for(world, pod):
    world.write({"a": config(user={"as": "jo"}, clusters=[])})
    assert "no cluster is named" in world.ask_poolfit(Target("a"))
    assert "there is no kubeconfig" in world.ask_poolfit(Target("gone"))
    assert "there is no kubeconfig" in world.ask_poolfit(Target(context="it"))


@pytest.mark.parametrize("has_memory_files", [True, False])
def test_no_private_key_is_left_on_disk(world, monkeypatch, tmp_path, has_memory_files):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "temporary"))
    if not has_memory_files or not hasattr(os, "memfd_create"):
        monkeypatch.delattr(os, "memfd_create", raising=False)
        folder.mkdir()
    world.write({"a": config(user={"client-certificate-data": "$CERT_DATA", "client-key-data": "$KEY_DATA"})})
    assert world.ask_poolfit(Target("a"))["username"] == NOBODY
    assert list(folder.glob("*")) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (config({"server": "https://jo:hush@$A"}), "clusters[it].server: a user in the URL is not supported"),
        (config({"server": "https://a..invalid"}), "clusters[it].server: must be a URL"),
        (config({"server": "https://["}), "clusters[it].server: must be a URL"),
        (config({"tls-server-name": ".a"}), "clusters[it].tls-server-name: is not a host name"),
        (config({"proxy-url": "socks5://zoë:hush@$SOCKS"}), "clusters[it].proxy-url: may hold a SOCKS login"),
        (config({"proxy-url": "socks5://$LOCKED_SOCKS"}), "the SOCKS proxy failed"),
        (config({"proxy-url": "https://$CLOSED"}), "cannot reach the cluster"),
        (config(user={"tokenFile": "\0"}), "users[it].tokenFile: cannot read"),
        (config(user={"token": "hush", "as": "a\nb"}), "users[it].as: gives a line break"),
        (config(user=plugin("true", args=["\0"])), "users[it].exec: cannot run true"),
        (config(user=plugin("./\0")), "users[it].exec.command: there is no executable"),
        (config(user=plugin("absent-login", installHint="\x1b[2Jget it")), "get it"),
        ("[hush]", "from a: must be a mapping"),
        ("a: !!int hush", "from a: invalid YAML"),
        (5000 * "[", "from a: invalid YAML"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[:40],
)
def test_it_is_refused_in_one_line(world, content, message):
    world.write({"a": content})
    answer = world.ask_poolfit(Target("a"))
    assert message in answer
    assert answer.isprintable()
    assert "hush" not in answer
