from pathlib import Path

from tests.released.surface import surface


def test_all_that_was_released_is_still_offered():
    released = Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(set(released) - set(surface())) == []
