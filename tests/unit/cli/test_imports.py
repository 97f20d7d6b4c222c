"""What the program leaves unloaded."""

import subprocess
import sys


def modules_after(code):
    program = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return result.stdout, result.stderr.split()


def test_help_lists_the_commands_and_loads_none():
    shown, modules = modules_after("sys.argv[1:] = ['--help']; from poolfit.cli.entry import main; main()")
    assert ("kubelet-config" in shown, "pydantic" in modules) == (True, False)


DEFER = "from poolfit.kube.late_import import defer_generated_code; defer_generated_code()"


def test_the_operator_loads_hardly_any_of_the_generated_client():
    """This fails if a new kopf or kubernetes-asyncio asks for more of it."""
    _, modules = modules_after(f"{DEFER}; import poolfit.controller.process")
    assert 0 < sum(name.startswith("kubernetes_asyncio.client.") for name in modules) < 15


def test_the_rest_of_the_client_still_loads_when_it_is_asked_for():
    shown, _ = modules_after(f"{DEFER}; from kubernetes_asyncio import client; print(client.V1Pod().kind)")
    assert shown == "None\n"
