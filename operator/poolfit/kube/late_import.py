"""Imports kubernetes-asyncio without its generated APIs and models, which cost 40 MB and half a second.

poolfit sends plain JSON through its ApiClient, and kopf wants two models. Any other name still works: asking
for it runs the package's own `__init__` after all.
"""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec, module_from_spec

_ROOT = "kubernetes_asyncio"
# By package, the module that each needed name comes from.
_NEEDED: Mapping[str, Mapping[str, str]] = {
    _ROOT: {},
    f"{_ROOT}.client": {
        "ApiClient": "api_client",
        "Configuration": "configuration",
        "V1ObjectMeta": "models.v1_object_meta",
        "V1OwnerReference": "models.v1_owner_reference",
    },
    f"{_ROOT}.client.models": {},
}


def defer_generated_code() -> None:
    """Before anything imports the library."""
    for name, needed in _NEEDED.items() if _ROOT not in sys.modules else ():
        _defer(name, needed)


def _defer(name: str, needed: Mapping[str, str]) -> None:
    spec = find_spec(name)
    assert spec is not None
    assert spec.loader is not None
    package, execute = module_from_spec(spec), spec.loader.exec_module

    def attribute(wanted: str) -> object:
        if wanted in needed:
            return getattr(import_module(f"{name}.{needed[wanted]}"), wanted)
        if wanted.startswith("__"):
            raise AttributeError(wanted)
        if find_spec(f"{name}.{wanted}"):
            return import_module(f"{name}.{wanted}")
        del vars(package)["__getattr__"]
        execute(package)
        return getattr(package, wanted)

    vars(package)["__getattr__"] = attribute
    sys.modules[name] = package
