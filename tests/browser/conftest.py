from contextlib import ExitStack

import pytest

from tests.browser.browsers import DESKTOP, PROGRAMS, launched, opened
from tests.browser.reports import OBJECTS
from tests.commands import poolfit, saved


@pytest.fixture(scope="session", params=PROGRAMS)
def browser(request):
    with launched(request.param) as running:
        yield running


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "report.html").write_text(poolfit("report", "-o", "html", "-f", saved(folder, *OBJECTS)).stdout)
    return folder / "report.html"


@pytest.fixture
def visit(browser, report):
    with ExitStack() as pages:
        yield lambda fragment="", **options: pages.enter_context(
            opened(browser, report, fragment, **DESKTOP | options)
        )
