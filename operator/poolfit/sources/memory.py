"""The garbage collector's settings. By default it would spend more time on a list than the parser does."""

import gc


def collect_for_listing() -> None:
    """A page of pods is over 100,000 objects with no cycle among them, and is gone a moment later."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 100)


def collect_for_watching() -> None:
    """kopf leaves a cycle around each event's object, which holds it until the next collection."""
    gc.set_threshold(20_000, 5, 50)
