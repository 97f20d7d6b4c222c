"""Running the command line in this process."""

import json

import yaml
from typer.testing import CliRunner

from poolfit.cli.application import application


def poolfit(*arguments, stdin=None):
    words = list(map(str, arguments))
    app = application(words[:1])  # only that command, as in the installed program
    return CliRunner().invoke(app, words, input=stdin, catch_exceptions=False)


def as_yaml(manifests):
    return yaml.dump_all(manifests, Dumper=yaml.CSafeDumper)


def saved(folder, *manifests, name="input.yaml"):
    (folder / name).write_text(as_yaml(manifests), encoding="utf-8")
    return folder / name


def output_of(command, manifests, *flags):
    """The JSON that a command prints for these objects."""
    result = poolfit(command, "-f", "-", "-o", "json", *flags, stdin=as_yaml(manifests))
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def pool_status(manifests, *flags):
    return output_of("report", manifests, *flags)["pools"][0]


def explained(manifests, *flags):
    """What the first pool says of the only Pending workload."""
    (item,) = output_of("explain", manifests, "--pending", *flags)["items"]
    return item["pools"][0]
