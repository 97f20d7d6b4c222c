import json
import subprocess
import sys

import pytest

from poolfit.findings.base import check
from poolfit.findings.registry import CHECKS, CODES
from poolfit.pools.model import PoolModel
from tests.builders import three_families
from tests.commands import saved

NEW_CHECK = """
from poolfit.findings.base import DAEMON_SETS_FIT, check
from poolfit.pools.model import PoolModel
from poolfit.api.v1alpha1.status import Finding

@check(PoolModel, "FewTypes", condition=DAEMON_SETS_FIT)
def few_types(model):
    yield Finding(code="FewTypes", severity="Warning", subject=model.subject, message=f"{len(model.fits)}")
"""


@pytest.fixture
def with_new_check(tmp_path):
    """Runs poolfit with one more module in the package of checks."""
    (tmp_path / "few_types.py").write_text(NEW_CHECK)
    code = (
        f"import poolfit.findings as checks; checks.__path__.append({str(tmp_path)!r}); "
        "import poolfit.cli.main as main; main.app()"
    )
    command = ("-f", saved(tmp_path, three_families()), "-o", "json")
    return lambda *words: subprocess.run([sys.executable, "-c", code, *words, *command], capture_output=True)


def test_one_new_module_gives_a_finding_its_condition_and_a_code_to_ignore(with_new_check):
    (pool,) = json.loads(with_new_check("report").stdout)["pools"]
    assert pool["summary"] == "FewTypes"
    assert pool["findings"][0]["message"] == "3"
    assert [c["type"] for c in pool["conditions"] if c["reason"] == "FewTypes"] == ["DaemonSetsFit"]
    assert with_new_check("check", "--fail-on", "warning").returncode == 1
    assert with_new_check("check", "--fail-on", "warning", "--ignore", "FewTypes").returncode == 0


def test_checks_that_share_a_code_agree_on_its_condition():
    assert {(code, check.condition) for check in CHECKS for code in check.codes} <= set(CODES.items())


def test_a_condition_that_no_finding_can_turn_false_is_refused():
    with pytest.raises(ValueError, match="Ready"):
        check(PoolModel, "FewTypes", condition="Ready")
