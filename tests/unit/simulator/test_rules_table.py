"""`make delete-rules` takes minutes. This keeps its table in step with the source."""

import ast

import pytest

from devtools import ROOT
from tests.rules.deleting import SIMULATOR
from tests.rules.table import RULES


@pytest.mark.parametrize("module", RULES)
def test_each_rule_stands_once_in_its_module_which_parses_without_it(module):
    source = (ROOT / SIMULATOR / f"{module}.py").read_text(encoding="utf-8")
    assert {rule: source.count(old) for rule, (old, _) in RULES[module].items()} == dict.fromkeys(
        RULES[module], 1
    )
    for old, new in RULES[module].values():
        ast.parse(source.replace(old, new))
