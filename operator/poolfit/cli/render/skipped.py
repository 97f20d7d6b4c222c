"""What was not read, for people."""

from collections.abc import Sequence

from poolfit.api.output.check import Judged
from poolfit.api.output.errors import Skipped
from poolfit.sources.tree.programs import ALLOW_REMOTE
from poolfit.sources.tree.walk import EXCLUDED
from poolfit.wording import counted

_MOST_LINES = 8


def skipped_lines(skipped: Sequence[Skipped]) -> list[str]:
    """Of those that could matter. A root that cannot be rendered comes first, as it hides the most."""
    lines = sorted((str(e) for e in skipped if e.could_matter), key=lambda line: " rendered" not in line)
    rest = [f"and {len(lines) - _MOST_LINES} more; -o json lists them"] * (len(lines) > _MOST_LINES)
    return lines[:_MOST_LINES] + rest


def _tally(skipped: Sequence[Skipped]) -> str:
    """Empty if all was read."""
    count = sum(entry.could_matter for entry in skipped)
    parts = [f"{counted(count, 'file')} that could hold a pool, a DaemonSet or a workload"] * bool(count)
    others = "unrelated or excluded" if any(entry.message == EXCLUDED for entry in skipped) else "unrelated"
    parts += [counted(len(skipped) - count, f"{'other' if count else others} file")] * (len(skipped) > count)
    return f"Not read: {', and '.join(parts)}" if parts else ""


def not_covered(judged: Judged, skipped: Sequence[Skipped]) -> str:
    """What a verdict leaves out, and how to add it. Empty if it leaves out nothing."""
    sentences = [tally] if (tally := _tally(skipped)) else []
    if count := judged.pools_without_types:
        sentences.insert(0, f"No type is judged in {counted(count, 'pool')}")
    if remote := sum(entry.needs == ALLOW_REMOTE for entry in skipped):
        sentences.append(f"{ALLOW_REMOTE} would render {remote} of them")
    if not judged.is_whole_cluster:
        sentences.append("A snapshot (`poolfit snapshot`) would add what is installed in other ways")
    return " ".join(f"{sentence}." for sentence in sentences)
