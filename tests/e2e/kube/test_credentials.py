"""What the table of kubeconfigs cannot show: lifetimes, pods, and what is refused."""

import asyncio
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from kubernetes_asyncio.config import incluster_config

from devtools.control_plane import ADMIN, NOBODY, OPERATOR
from devtools.processes import LOOPBACK
from poolfit.kube.kubeconfig import Target
from poolfit.kube.session import log_in
from tests.e2e.api import altered, run_poolfit
from tests.e2e.kube.world import config, login, plugin


def test_what_a_plugin_says_reaches_the_user(world):
    world.write({"a": config(user=plugin()), "login": "#!/bin/sh\necho open the browser >&2\nexit 1"})
    result = run_poolfit("report", "--kubeconfig", "a")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.endswith("process returned 1. open the browser")) == (2, True)


def test_a_plugin_that_hangs_is_given_up_on(world):
    world.write({"a": config(user=plugin()), "login": "#!/bin/sh\nexec sleep 5"})
    program = altered("import poolfit.kube.kubeconfig as k; k.UNATTENDED_SECONDS = 0.3")
    result = subprocess.run(
        [*program, "report", "--kubeconfig", "a"], input="", capture_output=True, text=True
    )
    assert (result.returncode, "the exec plugin gave no answer in time" in result.stderr) == (2, True)


@pytest.mark.parametrize(("left", "lifetime"), [(-50, range(5, 11)), (50, range(40, 51)), (None, [None])])
def test_a_login_expires_with_its_credentials_but_not_at_once(world, left, lifetime):
    async def expiry_of_login():
        found = await log_in(Target("a"))
        await found.session.close()
        return found.expiry

    given = {"expirationTimestamp": f"{datetime.now(UTC) + timedelta(seconds=left):%FT%TZ}"} if left else {}
    world.write({"a": config(user=plugin()), "login": login(token="$ADMIN", **given)})
    expiry = asyncio.run(expiry_of_login())
    assert (expiry and (expiry - datetime.now(UTC)).seconds) in lifetime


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
    assert isinstance(answer, str)
    assert not any("ISSUER" in server for server in world.trail)  # the refresh token works only once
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
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "account/token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "account/ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(world.plane.port))


@pytest.mark.parametrize(("content", "user"), [(None, NOBODY), ("", NOBODY), (config(), ADMIN)])
def test_a_pod_uses_its_service_account_unless_a_kubeconfig_names_a_context(world, pod, content, user):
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


def test_no_private_key_outlasts_the_command(world, monkeypatch, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    world.write({"a": config(user={"client-certificate-data": "$CERT_DATA", "client-key-data": "$KEY_DATA"})})
    assert "GET /version failed with 501" in run_poolfit("report", "--kubeconfig", "a").stderr  # past TLS
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (config({"server": "https://jo:hush@$A"}), "URL with no user"),
        (config({"server": "https://a..invalid"}), "cannot load credentials"),
        (config({"server": "https://["}), "cannot load credentials"),
        (config({"tls-server-name": ".a"}), "cannot load credentials"),
        (config({"proxy-url": "socks5://$LOCKED_SOCKS"}), "the proxy failed"),
        (config({"proxy-url": "https://jo:hush@$CLOSED"}), "cannot reach the cluster"),
        (config(user={"tokenFile": "\0"}), "cannot load credentials"),
        (config(user={"token": "hush", "as": "a\nb"}), "has a control character"),
        (config(user={"token": "hush", "as": 1, "as-user-extra": [1]}), "cannot load credentials"),
        (config(user=plugin("true", args=["\0"])), "cannot load credentials"),
        (config(user=plugin("absent-\x1b[2Jlogin")), "No such file"),
        ("[hush]", "current-context is not set"),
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
