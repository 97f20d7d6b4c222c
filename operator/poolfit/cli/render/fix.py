"""Fixes, for people."""

from collections.abc import Iterator, Sequence

from poolfit.api.output.fix import Effects, Fix, FixList, Option
from poolfit.cli.render.terminal import plain, print_finding, print_line
from poolfit.wording import counted, listed, monthly, sentence

_COLOURS = {"+": "green", "-": "red", "@": "dim"}


def print_fixes(result: FixList) -> None:
    for entry in result.applied:
        print_line(plain(f"Fixed {entry.code} of {entry.subject}", "bold"))
        _print_option("  ", entry.options[0])
    if result.written:
        print_line(f"Wrote {listed(result.written, most=20)}.")
    for position, entry in enumerate(result.fixes):
        print("\n" * bool(position or result.applied), end="")
        _print_fix(entry)
    if result.errors:
        print_line("What could not be read was not judged.")
    elif not result.fixes:
        print_line(
            "No Error or Warning is left." if result.applied else "There is no Error or Warning to fix."
        )


def _print_fix(entry: Fix) -> None:
    print_finding(entry.model_copy(update={"remedy": None}), entry.pools)
    for number, option in enumerate(entry.options, start=1):
        print()
        _print_option(f"  {number}. ", option, _how_to_take(option))
    if entry.may_lack_input and not entry.options:
        print_line("  poolfit offers no change, since this rests on something that the input may lack.")
    elif not entry.options:
        untried = "" if entry.closest else " Follow the message above."
        print_line(f"  poolfit finds no change that clears it.{untried}")
    if entry.closest:
        print_line(f"  The closest: {entry.closest.description} {entry.closest.message}")


def _how_to_take(option: Option) -> str:
    kind = "This needs your judgement." if option.needs_judgement else "This only allows more types."
    return f"{kind} To write it, pass --write --option {option.id}." if option.is_writable else kind


def _print_option(lead: str, option: Option, *notes: str) -> None:
    indent = " " * len(lead)
    print_line(lead, plain(option.description, "bold"))
    print_line(indent + effects_text(option.effects))
    for line in (
        *option.caveats,
        *(f"It brings the Warning {f.code}: {f.message}" for f in option.effects.new_warnings),
        *notes,
    ):
        print_line(indent + line)
    print_patch(indent, option.diff, option.commands)


def print_patch(indent: str, diff: str | None, commands: Sequence[str]) -> None:
    for line in diff.splitlines() if diff else commands:
        print_line(indent, plain(line.expandtabs(2), _COLOURS.get(line[:1], "")))


def effects_text(effects: Effects) -> str:
    return f"{sentence('; '.join(_phrases(effects)))}."


def _phrases(effects: Effects) -> Iterator[str]:
    for verb, names in (("gains", effects.types_gained), ("loses", effects.types_lost)):
        prices = " to ".join(dict.fromkeys(map(monthly, effects.hourly_prices))) if verb == "gains" else ""
        if names:
            each = f" at {prices} a month, spot where allowed" * bool(prices)
            yield f"{verb} {counted(len(names), 'type')} ({listed(names, most=3)}){each}"
    before, after = monthly(effects.cost.before), monthly(effects.cost.after)
    yield "the bill stays the same" if before == after else f"the bill goes from {before} to {after} a month"
    if effects.drifted_nodes:
        yield f"Karpenter replaces {counted(len(effects.drifted_nodes), 'Node')}"
    elif not effects.drifted_pools:  # else a caveat says it
        yield "no Node drifts"
    if effects.also_clears:
        yield f"it also clears {listed(effects.also_clears)}"
