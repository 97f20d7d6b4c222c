"""Write the parts of the manual that follow from the code. Each stands between two comments in its page."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer
import yaml

import poolfit
from devtools import ROOT
from devtools.chart import CHART
from poolfit.api.config import config_schema
from poolfit.api.output.check import CheckResult
from poolfit.api.output.cost_shares import CostShares
from poolfit.api.output.diff import Diff
from poolfit.api.output.drill import Drills
from poolfit.api.output.explanation import ExplanationList
from poolfit.api.output.fix import FixList
from poolfit.api.output.nodes import NodeList
from poolfit.api.output.plan import Plan, SizeList
from poolfit.api.output.pods import PodReport
from poolfit.api.output.report import Report
from poolfit.api.output.savings import Savings
from poolfit.api.v1alpha1.crd import catalog_crd, nodepool_crd
from poolfit.cli.main import app
from poolfit.cluster.kinds import WATCHED
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.metrics import (
    FAMILIES,
    BlockedCollector,
    ClusterCollector,
    NamespaceCollector,
)
from poolfit.findings.registry import DESCRIBED
from poolfit.providers.registry import NODE_CLASS_KINDS
from poolfit.schema import Model

PAGES = sorted((ROOT / "docs").rglob("*.md"))
OUTPUTS: dict[str, type[Model]] = {
    "report": Report,
    "report --by": CostShares,
    "explain": ExplanationList,
    "check": CheckResult,
    "fix": FixList,
    "pods": PodReport,
    "diff": Diff,
    "plan": Plan,
    "drill": Drills,
    "nodes": NodeList,
    "savings": Savings,
    "size": SizeList,
}

_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_BY = 5  # an option of so many commands is listed once


def _table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return "|" + "|".join(cell.replace("|", "\\|").replace("<", "&lt;") for cell in cells) + "|"

    heads = list(titles)
    yield from (line(heads), line("-" for _ in heads), *map(line, rows), "")


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _commands() -> Iterator[tuple[str, Any]]:
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        inner = getattr(command, "commands", None)
        yield from ((f"{name} {n}", c) for n, c in inner.items()) if inner else [(name, command)]


def _option_row(option: Any) -> tuple[str, str]:
    annotation = option.type_descriptor.annotation
    choices = re.findall(r"'([^']+)'", str(annotation)) if "Literal" in str(annotation) else []
    is_argument = not option.opts[0].startswith("-")
    names = ", ".join([] if is_argument else [*option.opts, *option.secondary_opts])
    usage = " ".join(filter(None, (names, option.metavar or "|".join(choices))))
    default = f" Default: `{option.default}`." if option.default not in (None, False, True) else ""
    return f"`{usage}`", f"{option.help}{default}"


def _shared_rows() -> dict[tuple[str, str], list[str]]:
    users: dict[tuple[str, str], list[str]] = {}
    for name, command in _commands():
        for row in map(_option_row, command.params):
            users.setdefault(row, []).append(name)
    return {
        row: names for row, names in users.items() if len(names) >= _SHARED_BY and "--output" not in row[0]
    }


def shared_options() -> Iterator[str]:
    yield from _table(("Option", "Meaning"), _shared_rows())


def commands() -> Iterator[str]:
    shared = _shared_rows()
    for name, command in _commands():
        yield from (f"### poolfit {name}", "", command.help, "")
        yield from _table(
            ("Option", "Meaning"), (r for r in map(_option_row, command.params) if r not in shared)
        )


def _models_in(schema: Mapping[str, Any]) -> Iterator[str]:
    if "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        yield from _models_in(inner) if isinstance(inner, dict) else ()


def json_fields() -> Iterator[str]:
    """Each object's fields, at the first place where it occurs."""
    seen = {"PoolReport"}  # which is the status
    common = {"apiVersion", "kind", "errors", "skipped"}

    def rows(path: str, schema: Mapping[str, Any], known: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        own = {
            name: each for name, each in schema["properties"].items() if path != "top" or name not in common
        }
        yield f"`{path}`".replace("`top`", "(top level)"), f"`{' '.join(own)}`"
        for name, inner in own.items():
            for model in (m for m in _models_in(inner) if m not in seen and "properties" in known[m]):
                seen.add(model)
                yield from rows(f"{path}.{name}".removeprefix("top."), known[model], known)

    for command, model in OUTPUTS.items():
        schema = model.model_json_schema()
        yield from _table((f"`{command}`", "Fields"), rows("top", schema, schema["$defs"]))


def _fields(schema: Mapping[str, Any], path: str, opened: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Only the fields that are `opened` have rows for their own. Of the others' it gives the names."""
    for name, field in schema["properties"].items():
        inner, title = field.get("items", field), f"{path}{name}"
        text = field.get("description", "")
        if title in opened:
            yield from _fields(inner, f"{title}.", opened)
        else:
            names = f" Fields: `{' '.join(inner['properties'])}`." if "properties" in inner else ""
            yield f"`{title}`", text + names


def _part_of(crd: Mapping[str, Any], part: str, *opened: str) -> Iterator[str]:
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]
    return _table(("Field", "Meaning"), _fields(schema, "", opened))


def config_keys() -> Iterator[str]:
    properties = config_schema()["properties"]
    return _table(
        ("Key", "Meaning"), ((f"`{name}`", each["description"]) for name, each in properties.items())
    )


def findings() -> Iterator[str]:
    alerts = yaml.safe_load((CHART / "files/alerts.yaml").read_text(encoding="utf-8"))
    for name, code in sorted(DESCRIBED.items()):
        own = (
            a["alert"] for a in alerts if a["runbook"] == name.lower() or re.search(rf"\b{name}\b", a["expr"])
        )
        named = _code(dict.fromkeys(own))
        yield from (f"### {name}", "", f"{code.cause} {code.remedy}", "")
        yield from (f"*{code.severity}*" + f" Alert: {named}." * bool(named), "")


def metrics() -> Iterator[str]:
    instruments = Instruments()
    for each in (instruments.objects, instruments.unreadable, instruments.events, instruments.watch_lag):
        each.labels("Pod")
    rows = [(f"poolfit_{name}", ("nodepool", *labels), text) for name, (labels, text) in FAMILIES.items()]
    for collector in (BlockedCollector(tuple), ClusterCollector(tuple), NamespaceCollector(dict)):
        rows += ((f.name, collector.LABELS, f.documentation) for f in collector.collect())
    for family in (f for f in instruments.registry.collect() if f.name.startswith("poolfit_")):
        suffix = {"counter": "_total", "info": "_info"}.get(family.type, "")
        rows.append((family.name + suffix, tuple(family.samples[0].labels), family.documentation))
    return _table(
        ("Metric", "Labels", "Value"), ((f"`{n}`", " ".join(labels), text) for n, labels, text in rows)
    )


def watched() -> Iterator[str]:
    classes = {kind.kind for kind in NODE_CLASS_KINDS}
    names = (kind.plural for kind in WATCHED if kind.kind not in classes)
    listed = ", ".join(dict.fromkeys(names))
    yield f"It watches {listed}, and the node classes of [each provider](providers.md)."


def signatures() -> Iterator[str]:
    yield "```text"
    for function in filter(inspect.isfunction, (getattr(poolfit, name) for name in poolfit.__all__)):
        signature = inspect.signature(function)
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        yield f"{function.__name__}{signature.replace(parameters=plain, return_annotation=signature.empty)}"
    yield "```"


PARTS: dict[str, Callable[[], Iterable[str]]] = {
    "shared_options": shared_options,
    "commands": commands,
    "json_fields": json_fields,
    "pool_spec": lambda: _part_of(nodepool_crd(), "spec", "catalog", "node"),
    "pool_status": lambda: _part_of(nodepool_crd(), "status"),
    "catalog_spec": lambda: _part_of(catalog_crd(), "spec", "instanceTypes"),
    "config_keys": config_keys,
    "findings": findings,
    "metrics": metrics,
    "watched": watched,
    "signatures": signatures,
}


def regenerated(page: Path) -> str:
    def filled(part: re.Match[str]) -> str:
        return part[1] + "\n".join(PARTS[part[2]]()).rstrip() + f"\n\n{part[3]}"

    return _PART.sub(filled, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for target in PAGES:
        target.write_text(regenerated(target), encoding="utf-8")
