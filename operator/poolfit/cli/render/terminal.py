"""Writing to a terminal. Whatever came from a file or a cluster stays plain text."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress
from rich.text import Text

from poolfit.api.v1alpha1.status import Finding, Output, Severity
from poolfit.quantities import CPU, MILLI, is_bytes
from poolfit.wording import listed, readable

FOUND = 1
BAD_INPUT = 2

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "yellow", Severity.INFO: "dim"}
_PATIENCE_SECONDS = 1

Cell = str | int | Text


def plain(text: object, style: str = "") -> Text:
    """Text with no markup, and with control characters spelled out."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)), style)


def diagnose(level: str, message: object) -> None:
    print(f"{level}: {plain(message).plain}", file=sys.stderr)


def fail(message: object) -> NoReturn:
    diagnose("error", message)
    stop(BAD_INPUT)


def stop(code: int) -> NoReturn:
    raise typer.Exit(code)


def print_json(output: Output) -> None:
    print(_as_json(output))


def print_json_with(output: Output, field: str, entries: Iterable[Output]) -> None:
    """With these in one of its lists, which it leaves empty. Only one is in memory at a time."""
    before, _, after = _as_json(output).partition(opening := f'\n  "{field}": [')
    print(before, end=opening)
    separator = ""
    for entry in entries:
        print(f"{separator}\n{_as_json(entry)}".replace("\n", "\n    "), end="")
        separator = ","
    print("\n  " * bool(separator) + after)


def _as_json(output: Output) -> str:
    return output.model_dump_json(by_alias=True, exclude_none=True, indent=2, ensure_ascii=True)


def compact(name: str, millis: int) -> str:
    """An amount for a table: from ten cores or 10Gi up, in those units and rounded down to a tenth."""
    units = {"Ti": 2**40, "Gi": 2**30} if is_bytes(name) else {"": 1} if name == CPU else {}
    for suffix, size in units.items():
        if (tenths := abs(millis) * 10 // (size * MILLI)) >= 100:
            return f"{'-' * (millis < 0)}{tenths // 10}.{tenths % 10}".removesuffix(".0") + suffix
    return readable(name, millis)


def print_finding(finding: Finding, pools: Sequence[str], place: str = "") -> None:
    where = f"{listed(pools)}: " if pools else ""
    print_line(
        place,
        plain(finding.severity, _STYLES[finding.severity]),
        f" {where}{finding.code}: {finding.message}",
    )
    indent = " " * (len(place) - len(place.lstrip()) + 2)
    if finding.acknowledged:
        print_line(indent, f"Acknowledged: {finding.acknowledged}")
    if finding.remedy:
        print_line(indent, plain("Fix:", "green"), f" {finding.remedy}")


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on standard error, if that is a terminal and the work takes a while."""
    columns = (f"{doing} {{task.description}}", BarColumn(), MofNCompleteColumn())
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    task, start = progress.add_task(""), time.monotonic()

    def on_page(kind: str, count: int, total: int | None) -> None:
        progress.update(task, description=kind, completed=count, total=total or count)
        if time.monotonic() - start >= _PATIENCE_SECONDS:
            progress.start()

    try:
        yield on_page
    finally:
        if progress.live.is_started:
            progress.stop()


def print_line(*parts: str | Text) -> None:
    Console().print(Text.assemble(*map(_cell, parts)), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Like kubectl's: never wrapped or cut, so that no figure is lost on a narrow screen or in a pipe."""
    lines = [[plain(header, "bold") for header in headers], *([*map(_cell, row)] for row in rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    page = Text()
    for *cells, last in lines:
        for cell, width in zip(cells, widths, strict=False):
            page.append_text(cell).append(" " * (width - cell.cell_len + 2))
        page.append_text(last).append("\n")
    Console().print(page, soft_wrap=True, end="")


def _cell(value: Cell) -> Text:
    return value if isinstance(value, Text) else plain(value)
