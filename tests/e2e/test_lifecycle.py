"""Starting, stopping, and losing the API server."""

import json
import signal

import pytest

from devtools import ROOT
from devtools.chart import CHART
from devtools.control_plane import NOBODY, OPERATOR
from devtools.processes import LOOPBACK, free_port
from tests.builders import pod_level_daemon, three_families
from tests.e2e.api import altered, eventually, run_poolfit
from tests.e2e.kube.world import login, plugin


def exit_code(operator):
    return operator.popen.wait(timeout=90)


@pytest.fixture
def unreachable(plane):
    return plane.kubeconfig(server=f"https://{LOOPBACK}:{free_port()}")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_and_every_log_line_is_json(api, start_operator, number):
    api.create(three_families())
    operator = start_operator()
    operator.popen.send_signal(number)
    operator.popen.send_signal(number)
    assert exit_code(operator) == 0
    lines = [json.loads(line) for line in operator.log.splitlines()]
    assert {line["level"] for line in lines} == {"INFO"}
    assert (lines[-1]["message"], set(lines[-1])) == ("stopped", {"time", "level", "logger", "message"})


def test_without_a_cluster_it_is_alive_but_not_ready_and_exports_no_pool(start_operator, unreachable):
    operator = start_operator(kubeconfig=unreachable, ready=False)
    eventually(lambda: operator.probe("/healthz"), 200)
    eventually(lambda: "cannot reach the cluster" in operator.get("/readyz").text, True)
    assert operator.probe("/readyz") == 503
    assert "poolfit_nodepool" not in operator.get("/metrics").text
    assert operator.metric("poolfit_last_sync_timestamp_seconds") == 0
    operator.popen.terminate()
    assert exit_code(operator) == 0


def test_a_token_that_stops_working_is_replaced_by_running_the_exec_plugin_again(
    plane, api, start_operator, tmp_path
):
    def issue_token(secret):
        plane.kubectl("-n", "poolfit", "create", "secret", "generic", secret)
        bound = ("--bound-object-kind", "Secret", "--bound-object-name", secret)
        token = plane.kubectl("-n", "poolfit", "create", "token", "poolfit", *bound).strip()
        credential.write_text(
            json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}})
        )
        return token

    def status_with(token):
        return plane.http.get("/version", headers={"Authorization": f"Bearer {token}"}).status_code

    version, credential = "client.authentication.k8s.io/v1", tmp_path / "credential.json"
    first = issue_token("first")
    operator = start_operator(kubeconfig=plane.kubeconfig(**plugin("cat", args=[str(credential)])))

    issue_token("second")
    plane.kubectl("-n", "poolfit", "delete", "secret", "first")  # which revokes its token
    plane.api_server.kill()  # so that the watches must authenticate again too
    plane.start_api_server()
    assert status_with(first) == 401
    api.create(three_families())
    assert api.verdict("Ready") == "True"
    eventually(lambda: operator.probe("/readyz"), 200)


def test_an_exec_plugin_that_fails_for_a_while_is_waited_for(plane, api, start_operator, tmp_path):
    script, runs, down = tmp_path / "login", tmp_path / "runs", tmp_path / "down"
    status = {"token": plane.tokens[OPERATOR], "expirationTimestamp": "2001-01-01T00:00:00Z"}
    script.write_text(login(f"if [ -e {down} ]; then echo >> {runs}; exit 255; fi", **status))
    script.chmod(0o700)
    hasty = (
        "import poolfit.kube.session as s; s._SHORTEST_LIFETIME /= 3\n"
        "import poolfit.controller.informer.informers as i; i._REFUSALS_BEFORE_GIVING_UP = 1"
    )
    operator = start_operator(program=altered(hasty), kubeconfig=plane.kubeconfig(**plugin(str(script))))
    runs.touch()
    down.touch()
    eventually(lambda: len(runs.read_text()) >= 6, True)
    down.unlink()
    api.create(three_families())
    assert api.verdict("Ready") == "True"
    assert operator.popen.poll() is None
    assert len(runs.read_text()) < 12


def test_watches_outlive_the_expiry_of_credentials(plane, api, proxy, start_operator, tmp_path):
    script, runs = tmp_path / "login", tmp_path / "runs"
    status = {"token": plane.tokens[OPERATOR], "expirationTimestamp": "2001-01-01T00:00:00Z"}
    script.write_text(login(f"echo >> {runs}", **status))
    script.chmod(0o700)
    hasty = "import poolfit.kube.session as s; s._SHORTEST_LIFETIME /= 3"
    kubeconfig = plane.kubeconfig(server=proxy.url, **plugin(str(script)))
    start_operator(program=altered(hasty), kubeconfig=kubeconfig)
    proxy.requests.clear()
    before = len(runs.read_text())
    eventually(lambda: len(runs.read_text()) > before + 1, True)
    proxy.cut_watches()
    api.create(three_families(), pod_level_daemon("4Gi"))
    eventually(lambda: api.verdict("MinValuesSatisfied"), "False")
    assert "list" not in {verb for verb, *_ in proxy.requests}


def test_it_exits_when_kopf_keeps_failing(start_operator):
    broken = """
import kopf
from poolfit.controller.informer import informers
informers._REFUSALS_BEFORE_GIVING_UP = 1

@kopf.on.startup(errors=kopf.ErrorsMode.PERMANENT)
def fail(**_):
    1 / 0
"""
    operator = start_operator(program=altered(broken), ready=False)
    assert (exit_code(operator), "ZeroDivisionError" in operator.log) == (1, True)


def test_a_missing_permission_is_named(plane, start_operator):
    kubeconfig = plane.kubeconfig(NOBODY)
    operator = start_operator(kubeconfig=kubeconfig, ready=False)
    result = run_poolfit("report", "--kubeconfig", kubeconfig)
    assert (exit_code(operator), result.returncode) == (1, 2)
    for output in (json.loads(operator.log.splitlines()[-1])["message"], result.stderr):
        assert 'cannot list resource "nodepools"' in output
    assert "Traceback" not in operator.log + result.stderr


def test_losing_the_crd_ends_it_and_starting_without_one_says_what_to_do(plane, start_operator):
    running = start_operator()
    plane.kubectl("delete", "-f", ROOT / "deploy/crds")
    try:
        assert exit_code(running) == 1
        late = start_operator(ready=False)
        assert exit_code(late) == 1
        for operator in (running, late):
            assert "kubectl apply -f deploy/crds" in operator.log.splitlines()[-1]
            assert "Traceback" not in operator.log
    finally:
        plane.helm("upgrade", "poolfit", CHART, "--reuse-values")
        plane.wait_for_crds()


def test_a_port_in_use_is_one_clear_line(plane, operator):
    result = run_poolfit(
        "run", "--kubeconfig", plane.admin_kubeconfig, "--listen", operator.url.removeprefix("http://")
    )
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert "cannot listen" in result.stderr


def test_report_explains_in_one_line_why_it_has_no_cluster(plane, unreachable, tmp_path):
    (tmp_path / "garbage").write_text("not: [a kubeconfig")
    cases = {
        "cannot reach the cluster": ["--kubeconfig", unreachable],
        "there is no kubeconfig": ["--kubeconfig", tmp_path / "missing"],
        "cannot load credentials": ["--kubeconfig", tmp_path / "garbage"],
        "elsewhere": ["--kubeconfig", plane.admin_kubeconfig, "--context", "elsewhere"],
        "renew the token": ["--kubeconfig", plane.kubeconfig(token="stale")],
    }
    for message, arguments in cases.items():
        result = run_poolfit("report", *arguments)
        assert result.returncode == 2, result.stderr
        assert result.stdout == "", result.stderr
        assert len(result.stderr.splitlines()) == 1, result.stderr
        assert message in result.stderr


def test_a_signal_ends_it_even_if_kopf_hangs_on_its_way_out(start_operator):
    hanging = """
import asyncio
import kopf
from poolfit.controller import process
process._EXIT_SECONDS = 1

@kopf.on.cleanup()
async def hang(**_):
    await asyncio.Future()
"""
    operator = start_operator(program=altered(hanging))
    operator.popen.terminate()
    assert exit_code(operator) == 0
