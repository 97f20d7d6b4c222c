import pytest

from poolfit.json_patch import END, Operation
from poolfit.sources.editing.splice import spliced

ADD, REMOVE, REPLACE = "add", "remove", "replace"


@pytest.mark.parametrize(
    ("before", "operation", "after"),
    [
        ("a: 1  # why\n", (REPLACE, ("a",), 2), "a: 2  # why\n"),
        ("a: 'x'\n", (REPLACE, ("a",), "it's"), "a: 'it''s'\n"),
        ('a: "x"\n', (REPLACE, ("a",), "y"), 'a: "y"\n'),
        ("a: x\n", (REPLACE, ("a",), "8"), 'a: "8"\n'),
        ("a: x\n", (REPLACE, ("a",), "no"), 'a: "no"\n'),
        ("a:\nb: 1\n", (ADD, ("a",), {"c": "d"}), "a: {c: d}\nb: 1\n"),
        ("a: [x, y]  # z\n", (ADD, ("a", END), "z"), "a: [x, y, z]  # z\n"),
        ("a: [${X}]\n", (ADD, ("a", END), "z"), "a: [${X}, z]\n"),
        ("a: []\n", (ADD, ("a", END), "z"), "a: [z]\n"),
        ("a:\n- x  # one\n\n# next\nb: 1\n", (ADD, ("a", END), "w"), "a:\n- x  # one\n- w\n\n# next\nb: 1\n"),
        ("a:\r\n    - x", (ADD, ("a", END), "w"), "a:\r\n    - x\r\n    - w"),
        ("a:\n  - k: 1\n", (ADD, ("a", END), {"k": 2, "v": ["p"]}), "a:\n  - k: 1\n  - k: 2\n    v: [p]\n"),
        ("a:\n  - k: 1\n", (ADD, ("a", 0, "v"), {"w": 2}), "a:\n  - k: 1\n    v:\n      w: 2\n"),
        ("a:\n  t: |\n    text\n\nb: 1\n", (ADD, ("a", "c"), 1), "a:\n  t: |\n    text\n  c: 1\n\nb: 1\n"),
        ("\ufeffa: 1\n", (ADD, ("b",), 2), "\ufeffa: 1\nb: 2\n"),
        ('{\n\t"a": [\n\t\t"x"\n\t]\n}', (ADD, ("a", END), "y"), '{\n\t"a": [\n\t\t"x",\n\t\t"y"\n\t]\n}'),
        ('{"a": {}}', (ADD, ("a", "b"), {"c": 1}), '{"a": {"b": {"c": 1}}}'),
        ("a: [x, y, z]\n", (REMOVE, ("a", 1)), "a: [x, z]\n"),
        ("a:\n- # one-off\n  k: 1\n- k: 3\n", (REMOVE, ("a", 0)), "a:\n- k: 3\n"),
        ("b: 1\r\na:\n- x\n- y\nc: 1\n", (REMOVE, ("a", 0)), "b: 1\r\na:\n- y\nc: 1\n"),
        ("b: 1\r\na:\n- x\nc: 1\n", (ADD, ("a", END), "w"), "b: 1\r\na:\n- x\n- w\nc: 1\n"),
        ("a: [\n  x  # on x\n]\n", (ADD, ("a", END), "w"), "a: [\n  x,  # on x\n  w\n]\n"),
        ("a: [x, y]\n", (REMOVE, ("a", 1)), "a: [x]\n"),
        ("a:\n- x\n# on y\n- y\n", (REMOVE, ("a", 0)), "a:\n# on y\n- y\n"),
        ("a:\n- k: 1\n  v: 2\n- k: 3\n", (REMOVE, ("a", 0)), "a:\n- k: 3\n"),
        ("a:\n- k: 1\n  v: 2\n", (REMOVE, ("a", 0, "k")), "a:\n- v: 2\n"),
        ("a:\n- x\nb: 1\n", (REMOVE, ("a", 0)), "a: []\nb: 1\n"),
        ("a:\n  k: 1\n  v:\n    - 2\nb: 1\n", (REMOVE, ("a", "v")), "a:\n  k: 1\nb: 1\n"),
    ],
)
def test_only_what_must_change_does(before, operation, after):
    assert spliced(before, Operation(*operation)) == after
