import os
from contextlib import ExitStack

import pytest

from tests.e2e.kube.world import World


@pytest.fixture(scope="session")
def _servers(plane, tmp_path_factory):
    with ExitStack() as stack:
        yield World(plane, tmp_path_factory.mktemp("servers"), stack)


@pytest.fixture
def world(_servers, tmp_path, monkeypatch):
    """In an empty working directory, with none of this machine's kubeconfigs and proxies."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("KUBE", "NETRC")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return _servers
