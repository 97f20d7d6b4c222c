"""Running the command line in this process."""

import json

import yaml
from typer.testing import CliRunner

from poolfit.cli.main import app


def poolfit(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def saved(folder, *manifests, name="input.yaml"):
    (folder / name).write_text(yaml.safe_dump_all(manifests), encoding="utf-8")
    return folder / name


def output_of(command, manifests, *flags):
    """The JSON that a command prints for these objects."""
    result = poolfit(command, "-f", "-", "-o", "json", *flags, stdin=yaml.safe_dump_all(manifests))
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def pool_status(manifests, *flags):
    return output_of("report", manifests, *flags)["pools"][0]


def explained(manifests, *flags):
    """What the first pool says of the only Pending workload."""
    (item,) = output_of("explain", manifests, "--pending", *flags)["items"]
    return item["pools"][0]
