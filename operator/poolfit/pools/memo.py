"""How a step of the analysis keeps its result from one pass to the next."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Memo:
    """`memo(function, *arguments)` calls the function only if the arguments differ from last time.

    The function must be at module level, so that it can read nothing but its arguments, which are the key.
    For as long as they stay equal, the result is even the same object.
    """

    def __init__(self) -> None:
        self._last: dict[object, tuple[tuple[object, ...], Any]] = {}

    def __call__(self, function: Callable[P, T], /, *arguments: P.args, **by_name: P.kwargs) -> T:
        if by_name or not function.__qualname__.isidentifier():
            raise TypeError(f"memo takes a module-level function and positional arguments: {function}")
        last = self._last.get(function)
        is_known = last is not None and self._key(function, last[0]) == self._key(function, arguments)
        result: T = last[1] if last and is_known else function(*arguments, **by_name)
        # The newer arguments, so that the older can be freed and the next comparison is by identity.
        self._last[function] = arguments, result
        return result

    def _key(self, function: object, arguments: tuple[object, ...]) -> tuple[object, ...]:
        """A test overrides this to show that no argument can be left out."""
        return arguments
