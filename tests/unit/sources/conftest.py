import json
import shutil

import pytest
import yaml

from tests.commands import poolfit
from tests.tools import REPOSITORY, path_with


@pytest.fixture
def tools(tmp_path, monkeypatch):
    def install(*names):
        monkeypatch.setenv("PATH", path_with(tmp_path / "bin" / "-".join(("only", *names)), *names))

    return install


@pytest.fixture
def tree(tmp_path, monkeypatch, tools):
    """An empty current folder, and a function that writes text or objects into it."""
    (top := tmp_path / "tree").mkdir()
    monkeypatch.chdir(top)
    tools("kustomize", "helm", "helmfile")

    def write(files):
        for name, content in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            documents = content if isinstance(content, list) else [content]
            (top / name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(documents))
        return top

    return write


@pytest.fixture
def repository(tree):
    return shutil.copytree(REPOSITORY, tree({}), dirs_exist_ok=True)


@pytest.fixture
def run():
    def as_json(command, *arguments):
        result = poolfit(command, *(arguments or ("-f", ".")), "-o", "json")
        return json.loads(result.stdout) | {"exit": result.exit_code}

    return as_json
