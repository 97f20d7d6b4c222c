import re

from tests.commands import poolfit


def test_the_commands_are_grouped_by_job():
    panels = re.findall(r"╭─ (.+?) ─+╮\n(.*?)╰", poolfit("--help").stdout, re.DOTALL)
    groups = {title: re.findall(r"^│ ([a-z]\S+)", body, re.MULTILINE) for title, body in panels}
    assert groups["Lower the bill"] == ["nodes", "savings", "size"]
    assert groups["Try a change before you make it"] == ["diff", "plan", "drill"]
    assert "Commands" not in groups
