import pytest
from hypothesis import settings

from devtools import ROOT
from devtools.binaries import KUBERNETES_VERSION

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="wait out real timeouts, and storm for longer")
    parser.addoption("--kubernetes", default=KUBERNETES_VERSION, help="the control plane's version")
    parser.addoption("--random-pods", type=int, default=500, help="how many each differential test draws")


@pytest.fixture
def reference_data():
    """Figures from other projects, which are not ours to commit."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference figures in ../shared/data are absent")
    return folder


@pytest.fixture
def no_remedies(monkeypatch):
    """For a test of verdicts, most of whose time would go on the search for fixes."""
    monkeypatch.setattr("poolfit.cli.remedies._MOST_REMEDIES", 0)
