"""The real kustomize, kubectl and Helm, as the only programs on the PATH."""

import shutil

from devtools import ROOT, binaries

REPOSITORY = ROOT / "tests/repository"


def path_with(folder, *names):
    known = {
        "kustomize": binaries.kustomize,
        "kubectl": lambda: binaries.ensure_binaries() / "kubectl",
        "helm": binaries.helm,
    }
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).symlink_to(known[name]() if name in known else shutil.which(name))
    return str(folder)
