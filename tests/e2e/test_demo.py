import re
import socket
import subprocess
import sys

import pytest

from devtools import ROOT


def without_ages(text):
    return {re.sub(r"\s+(\d+s|AGE)$", "", line) for line in text.splitlines()}


def test_the_demo_prints_what_the_readme_shows_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = subprocess.run([sys.executable, "-m", "devtools.demo"], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    shown = (ROOT / "README.md").read_text(encoding="utf-8").split("```text\n")[1].partition("```")[0]
    output = {line for line in without_ages(shown) if line and not line.startswith(("$", "#"))}
    assert len(output) > 1
    assert output - without_ages(result.stdout) == set()

    assert "Warning: poolfit: MinValuesUnsatisfied in the pool general" in result.stdout
    assert "instance-family: 2 of 3" in result.stdout

    assert list(tmp_path.iterdir()) == []
    port = int(re.search(r"127\.0\.0\.1:(\d+)/metrics", result.stdout)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
