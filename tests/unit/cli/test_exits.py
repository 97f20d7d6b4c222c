"""A command that cannot finish never exits 1, which means findings, and never prints a traceback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from devtools import ROOT

POOLFIT = [sys.executable, "-c", "from poolfit.cli.entry import main; main()"]
EXAMPLES = ["-f", str(ROOT / "deploy/examples")]
COMMANDS = [["snapshot", *EXAMPLES], ["check", *EXAMPLES], ["report", *EXAMPLES, "-o", "json"], ["--help"]]


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_a_full_disk_is_one_line_and_exit_2(arguments):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*POOLFIT, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (
        2,
        "error: cannot write the output: No space left on device\n",
    )


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*POOLFIT, *arguments], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(pipe := tmp_path / "input.yaml")
    with (
        subprocess.Popen(
            [*POOLFIT, "check", "-f", pipe],
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job inherits that it is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        pipe.open("w"),  # which returns once it reads
    ):
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "")


@pytest.mark.parametrize("redirection", ["-f - <&-", "-f nothing 2>/dev/full"])
def test_a_closed_input_or_a_full_disk_for_errors_is_exit_2(redirection):
    result = subprocess.run(
        ["/bin/sh", "-c", f'"$@" check {redirection}', "sh", *POOLFIT], capture_output=True
    )
    assert (result.returncode, b"Traceback" in result.stderr) == (2, False)


def test_nothing_slow_is_imported_before_ctrl_c_is_caught():
    script = "import sys, poolfit.cli.entry; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
