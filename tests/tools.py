"""The real kustomize, kubectl and Helm, as the only programs on the PATH."""

from devtools import ROOT, binaries

REPOSITORY = ROOT / "tests/repository"


def path_with(folder, *names):
    known = {
        "kustomize": binaries.kustomize,
        "kubectl": lambda: binaries.ensure_binaries() / "kubectl",
        "helm": binaries.helm,
        "helmfile": binaries.helmfile,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(known[name]())
    return str(folder)
