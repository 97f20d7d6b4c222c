"""Builds the Go program of tests/karpenter/program, which runs Karpenter itself.

Then it makes the bundled catalog, which has some of Karpenter's figures, and gives the program EC2's data.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
from fractions import Fraction
from functools import cache
from pathlib import Path

from devtools import ROOT, binaries, generate_catalog
from poolfit.providers.aws import ec2, tables

# To move to another release, change this and run `make karpenter`.
KARPENTER_VERSION = "v1.14.1"

SOURCE, FOLDER = ROOT / "tests/karpenter/program", ROOT / ".cache/karpenter"
PROGRAM, EC2_FILE = FOLDER / "karpenter", FOLDER / "ec2.json"

_PROVIDER = "github.com/aws/karpenter-provider-aws"
_MODULES = (_PROVIDER, "sigs.k8s.io/karpenter")


@cache
def _go() -> Path:
    (version,) = re.findall(r"^go (\S+)$", (SOURCE / "go.mod").read_text(encoding="utf-8"), re.MULTILINE)
    try:
        return Path(shutil.which("go") or binaries.go(version))
    except subprocess.CalledProcessError:
        raise SystemExit(
            f"conda-forge did not give Go {version}; put that or a later one on the PATH"
        ) from None


def _run(*command: str | Path) -> str:
    environment = os.environ | {"CGO_ENABLED": "0"}
    return subprocess.check_output(command, cwd=SOURCE, env=environment, text=True)


def build() -> None:
    """The first time takes about five minutes."""
    required = (SOURCE / "go.mod").read_text(encoding="utf-8")
    if any(f"{module} {KARPENTER_VERSION}\n" not in required for module in _MODULES):
        _run(_go(), "get", *(f"{module}@{KARPENTER_VERSION}" for module in _MODULES))
        _run(_go(), "mod", "tidy")
    _run(_go(), "build", "-o", PROGRAM, ".")
    _run(_go(), "vet", ".")
    if unformatted := _run(Path(_run(_go(), "env", "GOROOT").strip(), "bin/gofmt"), "-l", "."):
        raise SystemExit(f"gofmt would change {unformatted}")


def write_tables() -> None:
    content = gzip.compress(_run(PROGRAM, "tables").encode(), mtime=0)
    Path(tables.__file__).with_name(tables.DATA_FILE).write_bytes(content)


def write_ec2_file() -> None:
    """The records that the bundled catalog is made from, so that both sides have the same hardware."""
    records = generate_catalog.records()
    zones = ec2.bundle().regions[ec2.DEFAULT_REGION]
    content = {
        "Records": [records[name] for name in ec2.types_by_name()],
        "Zones": [{"Name": z.name, "ID": z.id, "InstanceTypes": z.instance_types} for z in zones],
    }
    EC2_FILE.write_text(json.dumps(content), encoding="utf-8")


def built_in_prices() -> tuple[str, dict[str, Fraction]]:
    """The provider's on-demand prices for us-east-1, after their day."""
    module = Path(_run(_go(), "list", "-m", "-f", "{{.Dir}}", _PROVIDER).strip())
    text = (module / "pkg/providers/pricing/zz_generated.pricing_aws.go").read_text(encoding="utf-8")
    (day,) = re.findall(r"generated at ([0-9-]{10})", text)
    return day, json.loads(_run(PROGRAM, "prices"), parse_float=Fraction, parse_int=Fraction)


if __name__ == "__main__":
    build()
    write_tables()
    generate_catalog.main()
    write_ec2_file()
