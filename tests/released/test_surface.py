from pathlib import Path

from tests.released.surface import surface


def test_the_golden_file_is_current():
    """If a line goes or changes, CHANGELOG.md says how to upgrade. `make surface` writes the file."""
    golden = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())
    today = set(surface())
    assert {"gone": sorted(golden - today), "new": sorted(today - golden)} == {"gone": [], "new": []}
