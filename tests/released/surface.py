"""The names that the manual shows, as one line per fact. `python -m tests.released.surface` prints it."""

import inspect
import re
import tomllib
import typing

import typer
import yaml

import poolfit
from devtools import ROOT
from devtools.chart import CHART
from devtools.reference import OUTPUTS, PAGES
from poolfit.analysis.blocked_workloads import BlockedWorkload
from poolfit.api.config import config_schema
from poolfit.api.v1alpha1.status import Finding
from poolfit.api.verdict import Cause
from poolfit.cli.main import app
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.metrics import (
    FAMILIES,
    BlockedCollector,
    ClusterCollector,
    NamespaceCollector,
)
from poolfit.findings.registry import CODES
from poolfit.quantities import ResourceList

TEXT = "".join(page.read_text(encoding="utf-8") for page in PAGES)
CODE = " ".join(re.findall(r"```.*?```|`[^`]+`", TEXT, re.DOTALL))
SHOWN = set(re.findall(r"\w+", CODE))


def surface():
    parts = (library(), commands(), outputs(), metrics(), chart_values(), crds(), config())
    return sorted({*(line for part in parts for line in part), *(f"finding {code}" for code in CODES)})


def library():
    for name in poolfit.__all__:
        value = getattr(poolfit, name)
        yield from signature(f"library {name}", value)
        if inspect.isclass(value):
            yield from (f"library {name} is a {base.__name__}" for base in value.__mro__[1:])
            yield from (f"library {name}.{member}" for member in vars(value) if is_public(member))


def is_public(member):
    operators = ("add", "sub", "neg", "mul", "rmul", "eq", "lt", "le", "gt", "ge", "hash", "str", "bool")
    return (member in SHOWN and not member.startswith("_")) or member.strip("_") in operators


def signature(title, function):
    parameters = inspect.signature(function).parameters.values()
    yield f"{title} requires {[p.name for p in parameters if p.default is p.empty]}"
    for position, p in enumerate(parameters):
        place = "by keyword" if p.kind is p.KEYWORD_ONLY else f"at {position}"
        yield f"{title} takes {p.name} {place}" + ("" if p.default is p.empty else f" = {p.default!r}")


def choices(annotation):
    inner = typing.get_args(annotation)
    return (
        inner if typing.get_origin(annotation) is typing.Literal else [c for a in inner for c in choices(a)]
    )


def commands():
    def of_command(title, command):
        yield f"{title} requires {[p.name for p in command.params if p.required]}"
        for p in command.params:
            for word in (*p.opts, *p.secondary_opts):
                yield f"{title} {word} = {p.default!r}" + " repeated" * p.multiple
            yield from (
                f"{title} {p.opts[0]} takes {choice}" for choice in choices(p.type_descriptor.annotation)
            )
            yield from (f"{title} {p.opts[0]} reads {variable}" for variable in filter(None, [p.envvar]))
        for name, inner in getattr(command, "commands", {}).items():
            yield from of_command(f"{title} {name}", inner)

    yield from of_command("command poolfit", typer.main.get_command(app))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    yield from (f"program {name}" for name in project["scripts"])


def fields(path, schema, definitions):
    """Each field with its type, as pydantic's JSON Schema or a CRD's describes it."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for option in schema.get("anyOf", ()):
        if option.get("type") != "null":
            yield from fields(path, option, definitions)
    if "type" in schema:
        yield f"{path} is {schema['type']}"
    yield from (f"{path} takes {value}" for value in schema.get("enum", ()))
    if "items" in schema:
        yield from fields(f"{path}[]", schema["items"], definitions)
    for name, inner in schema.get("properties", {}).items():
        yield from fields(f"{path}.{name}", inner, definitions)
    if path.startswith("crd") and ".spec" in path and "properties" in schema:
        yield f"{path} requires {schema.get('required', [])}"


def outputs():
    for model in OUTPUTS.values():
        schema = model.model_json_schema()
        yield from fields(f"json {model.model_fields['kind'].default}", schema, schema["$defs"])


def config():
    schema = config_schema()
    yield from fields("config .poolfit.yaml", schema, schema["$defs"])


def crds():
    for file in (ROOT / "deploy/crds").iterdir():
        spec = yaml.safe_load(file.read_text(encoding="utf-8"))["spec"]
        yield from (f"crd {spec['names']['kind']} {key} {value}" for key, value in spec["names"].items())
        for version in spec["versions"]:
            title = f"crd {spec['group']}/{version['name']} {spec['names']['kind']}"
            yield from fields(title, version["schema"]["openAPIV3Schema"], {})


def metrics():
    yield from (
        f"metric poolfit_{name} gauge {['nodepool', *labels]}" for name, (labels, _) in FAMILIES.items()
    )
    instruments = Instruments()
    for metric in (instruments.objects, instruments.unreadable, instruments.events, instruments.watch_lag):
        metric.labels("Pod")
    finding = Finding(code="", severity="Info", subject="", message="")
    for family in (
        *instruments.registry.collect(),
        *BlockedCollector(lambda: [BlockedWorkload("Pod", "default", "web", Cause.SIZE, "", "")]).collect(),
        *ClusterCollector(lambda: [finding]).collect(),
        *NamespaceCollector(lambda: {"default": ResourceList({"cpu": 1})}).collect(),
    ):
        if family.name.startswith("poolfit_"):
            yield f"metric {family.name} {family.type} {list(family.samples[0].labels)}"


def chart_values():
    def paths(prefix, values):
        for name, value in values.items():
            yield f"{prefix}{name}"
            yield from paths(f"{prefix}{name}.", value) if isinstance(value, dict) else ()

    yield from paths("chart ", yaml.safe_load((CHART / "values.yaml").read_text(encoding="utf-8")))


if __name__ == "__main__":
    print(*surface(), sep="\n")
