"""Prints each ratio beside its target, and the whole table at the end."""


class Verdicts:
    def __init__(self):
        self._rows, self.missed = [], []

    def judge(self, title, ours, theirs, unit, most):
        ratio = ours / theirs
        self.missed += [title] * (ratio > most)
        figures = (
            f"{figure:,.{0 if figure >= 100 else 1 if figure >= 10 else 2}f} {unit}".strip()
            for figure in (ours, theirs)
        )
        verdict = f"{ratio:.2f}{', **missed**' * (ratio > most)}"
        self._rows.append(f"| {title} | {' | '.join(figures)} | {verdict} | {most} |")
        print(self._rows[-1])

    def table(self):
        return "\n".join(
            ["| Measure | poolfit | Compared with | Ratio | Target |", "|---|---|---|---|---|", *self._rows]
        )
