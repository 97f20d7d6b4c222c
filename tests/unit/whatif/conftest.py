import json

import pytest

from tests.commands import poolfit, saved


@pytest.fixture
def run(tmp_path):
    def run_diff(base, change, *arguments):
        given = ["--with", saved(tmp_path, *change, name="change.yaml")] if change else []
        return poolfit("diff", "-f", saved(tmp_path, *base), *given, *arguments)

    return run_diff


@pytest.fixture
def diff(run):
    def as_json(base, change, *arguments):
        result = run(base, change, *arguments, "-o", "json")
        assert result.stderr == ""
        return json.loads(result.stdout) | {"exit": result.exit_code}

    return as_json
