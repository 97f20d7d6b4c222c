"""Pod accounting that equals Kubernetes's own. Importing it loads no Kubernetes client.

The names in `__all__` are the library. The subpackages are internal and change without notice.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poolfit.library.accounting import hugepage_limits, pod_limits, pod_requests, qos_class
    from poolfit.library.admitting import AdmissionError, admit
    from poolfit.quantities import Quantity
    from poolfit.schema import FieldError

__all__ = [
    "AdmissionError",
    "FieldError",
    "Quantity",
    "admit",
    "hugepage_limits",
    "pod_limits",
    "pod_requests",
    "qos_class",
]

_MODULES = {"AdmissionError": "library.admitting", "admit": "library.admitting"}
_MODULES |= {"FieldError": "schema", "Quantity": "quantities"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Late, because the CLI starts here, and can end quietly on Ctrl-C only once this has run."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(
            import_module(f"poolfit.{_MODULES.get(name, 'library.accounting')}"), name
        )
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
