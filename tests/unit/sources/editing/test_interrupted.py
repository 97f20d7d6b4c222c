"""`poolfit fix --write`, ended by a signal before each step that it takes on the file system."""

import multiprocessing
import os
import signal
import sys
import tempfile
from itertools import count

import pytest

from tests.builders import FAMILY, SIZE, daemon_of, node_class, req
from tests.commands import poolfit, saved
from tests.tools import path_with
from tests.verdicts import general

STEPS = {"os.rename", "os.remove", "os.mkdir", "os.chown", "os.chmod", "os.utime", "subprocess.Popen"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fill(folder):
    folder.mkdir()
    requirements = req(FAMILY, "In", "c5", "m5", "r5", minValues=3), req(SIZE, "In", "large")
    saved(folder, general(*requirements), node_class(), daemon_of("4Gi"), name="a.yaml")
    saved(folder, general(*requirements, name="other"), name="b.yaml")
    saved(folder, {"resources": ["a.yaml", "b.yaml"]}, name="kustomization.yaml")
    return folder


def write_until(step, number, folder, temporary):
    steps, tempfile.tempdir = count(), str(temporary)

    def on_event(event, arguments):
        is_step = event in STEPS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_step and next(steps) == step:
            os.kill(os.getpid(), number)

    sys.addaudithook(on_event)
    sys.exit(poolfit("fix", "--write", "-f", folder).exit_code)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name
)
def test_the_files_are_the_old_or_the_new_ones(tmp_path, monkeypatch, number):
    monkeypatch.setenv("PATH", path_with(tmp_path / "bin", "kustomize"))
    (temporary := tmp_path / "temporary").mkdir()
    old = contents(folder := fill(tmp_path / "whole"))
    poolfit("fix", "--write", "-f", folder)
    new, seen = contents(folder), []
    for step in count():
        folder = fill(tmp_path / str(step))
        arguments = step, number, folder, temporary
        process = multiprocessing.get_context("fork").Process(target=write_until, args=arguments)
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        seen.append(left := contents(folder))
        if number is signal.SIGKILL:  # which nothing can hold back, so the next run must clear up
            assert all(left[name] in (old[name], new[name]) for name in old), step
            if left != old:
                poolfit("fix", "--write", "-f", folder)
                assert contents(folder) == new, step
        else:
            assert left in (old, new), step
            assert list(temporary.iterdir()) == [], step
    assert (len(seen) > 20, seen[0], seen[-1]) == (True, old, new)
