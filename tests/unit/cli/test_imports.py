"""What the program leaves unloaded."""

import subprocess
import sys

from devtools import ROOT


def modules_after(code):
    program = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return result.stdout, result.stderr.split()


def test_help_lists_the_commands_and_loads_none():
    shown, modules = modules_after("sys.argv[1:] = ['--help']; from poolfit.cli.entry import main; main()")
    assert ("kubelet-config" in shown, "pydantic" in modules) == (True, False)


def test_a_command_that_reads_only_files_loads_neither_client_library():
    arguments = ["check", "-f", str(ROOT / "deploy/examples")]
    _, modules = modules_after(f"sys.argv[1:] = {arguments}; from poolfit.cli.entry import main; main()")
    assert {"pydantic", "kopf", "kubernetes_asyncio", "aiohttp"} & set(modules) == {"pydantic"}
