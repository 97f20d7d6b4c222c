"""One part of the operator at a time, in this process, against the real API server."""

from contextlib import asynccontextmanager

import pytest

from devtools.control_plane import OPERATOR
from poolfit.kube.client import KubeApi
from poolfit.kube.kubeconfig import Target


@pytest.fixture
def connect(plane, api, proxy):
    """Opens the operator's own client, behind the proxy and with only its ServiceAccount's token."""

    @asynccontextmanager
    async def connected():
        kube = KubeApi(Target(str(plane.kubeconfig(OPERATOR, server=proxy.url))))
        try:
            yield kube
        finally:
            await kube.close()

    return connected
