"""Every test here talks to real etcd and kube-apiserver, and fails if they cannot start."""

import pytest

from devtools.control_plane import OPERATOR, ControlPlane
from devtools.operator_process import Operator
from tests.builders import daemon_of, ready_node, three_families
from tests.e2e.api import LEASE, Api
from tests.e2e.convergence import HASTY
from tests.e2e.karpenter_crds import KarpenterCrds
from tests.e2e.proxy import Proxy


@pytest.fixture(scope="session")
def plane(pytestconfig):
    with ControlPlane(pytestconfig.getoption("--kubernetes")) as control_plane:
        yield control_plane


@pytest.fixture
def api(plane):
    client = Api(plane)
    yield client
    client.clear()


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as running:
        yield running


@pytest.fixture
def start_operator(plane, api):
    """Starts operators with the chart's arguments and only its ServiceAccount's token."""
    started = []

    def start(*flags, ready=True, **options):
        if all(operator.popen.poll() is not None for operator in started):
            api.http.delete(LEASE)  # so as not to wait out one that was killed
        started.append(Operator(plane, *flags, **options))
        if ready:
            started[-1].wait_ready()
        return started[-1]

    yield start
    for operator in started:
        operator.kill()
        print(operator.log)


@pytest.fixture
def operator(start_operator):
    running = start_operator("--usage-interval", "0")
    yield running
    assert running.metric("poolfit_reconcile_errors_total") == 0
    assert running.metric("poolfit_errors_total") == 0


@pytest.fixture
def scheduler(plane, api):
    process = plane.start_scheduler()
    yield
    process.kill()


@pytest.fixture
def controllers(plane, api):
    process = plane.start_controllers()
    yield
    process.kill()


@pytest.fixture
def karpenter_crds(plane, api):
    crds = KarpenterCrds(plane.http)
    yield crds
    crds.remove()


@pytest.fixture
def karpenter(karpenter_crds):
    karpenter_crds.install()


@pytest.fixture
def start(plane, proxy, start_operator):
    def behind_the_proxy(*flags, **options):
        return start_operator(
            *HASTY, *flags, kubeconfig=plane.kubeconfig(OPERATOR, server=proxy.url), **options
        )

    return behind_the_proxy


@pytest.fixture
def small_cluster(api):
    api.create(three_families(), daemon_of("1Gi"), ready_node())
