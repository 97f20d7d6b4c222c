"""What a node boots with, once Karpenter has merged the class's `spec.kubelet` with its user data."""

from collections.abc import Mapping
from typing import Any

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.instances.node_size import KUBELET_MAX_PODS
from poolfit.providers.aws.user_data import bottlerocket, node_config
from poolfit.providers.aws.user_data.formula import parse_formula
from poolfit.providers.aws.user_data.model import MAPS, KubeletValues, UserData
from poolfit.providers.node_class import BootSettings
from poolfit.quantities import ResourceList

_Values = dict[str, Any]
_MERGES = {"kube_reserved": "merges_reserved", "eviction_hard": "merges_eviction"}


def boot_settings(family: str, user_data: UserData, kubelet: KubeletSpec) -> BootSettings:
    of_class, config, flags = _stated(kubelet), _stated(user_data.config), _stated(user_data.flags)
    overridden: list[str] = []
    if family == "Bottlerocket":
        overridden = _overwrite_toml(config, of_class)
    elif family == "AL2023":
        overridden = _overwrite_node_config(config, of_class)
        _apply_flags(flags, of_class)
    elif user_data.format:
        # Custom is sent nothing. On AL2 the user's call comes first, and Karpenter's finds a running kubelet.
        of_class = {}
    if config.get("max_pods") == 0:  # in a file, that stands for the default
        config["max_pods"] = KUBELET_MAX_PODS
    values = config | flags
    if user_data.format == "AL2023":
        values |= {merges: False for name, merges in _MERGES.items() if name in flags}
    return BootSettings(
        profile=user_data.format if family == "Custom" else None,
        starts_kubelet=family not in ("Bottlerocket", "AL2023") and bool(user_data.format),
        from_class=of_class,
        from_user_data=values | _beyond_kubelet(family, user_data, has_max_pods="max_pods" in values),
        overridden=tuple(overridden),
        invalid=user_data.invalid,
        not_followed=user_data.not_followed,
    )


def _stated(source: KubeletSpec | KubeletValues) -> _Values:
    values = {name: getattr(source, name, None) for name in KubeletValues.model_fields}
    return {name: value for name, value in values.items() if (value if name in MAPS else value is not None)}


def _overwrite_toml(config: _Values, of_class: _Values) -> list[str]:
    """Karpenter replaces whole tables, always sets max-pods, and drops the keys that it has no field for."""
    lost = []
    for name, spelling in bottlerocket.FIELDS.items():
        if name in config and (name in of_class or name not in MAPS):
            lost += _differences(spelling, config.pop(name), of_class.get(name))
    return lost


def _overwrite_node_config(config: _Values, of_class: _Values) -> list[str]:
    """Karpenter's NodeConfig comes last and always has maxPods. nodeadm merges maps key by key."""
    lost = []
    for name, spelling in node_config.FIELDS.items():
        if name in config and (name in of_class or name == "max_pods"):
            value = config.pop(name)
            if name in MAPS:
                if kept := _only(value, value.keys() - of_class[name].keys()):
                    config[name] = kept
                value = _only(value, value.keys() - kept.keys())
            lost += _differences(spelling, value, of_class.get(name))
    return lost


def _apply_flags(flags: _Values, of_class: _Values) -> None:
    """A flag beats the file, and replaces a whole map."""
    limit = of_class.get("pods_per_core")
    # Karpenter has worked the class's podsPerCore into the maxPods that it sends, so a flag cannot lift it.
    is_in_max_pods = limit and "max_pods" not in of_class | flags
    if is_in_max_pods and not 0 < flags.get("pods_per_core", 0) < limit:
        flags.pop("pods_per_core", None)
    for name in flags:
        of_class.pop(name, None)


def _only(values: Mapping[str, Any], keys: set[str]) -> Mapping[str, Any]:
    kept = {key: value for key, value in values.items() if key in keys}
    return ResourceList(kept) if isinstance(values, ResourceList) else kept


def _differences(spelling: str, lost: Any, winner: Any) -> list[str]:
    if isinstance(lost, Mapping):
        return [f"{spelling}.{key}" for key in sorted(lost) if lost[key] != winner.get(key)]
    return [] if lost == winner else [spelling]


def _beyond_kubelet(family: str, user_data: UserData, *, has_max_pods: bool) -> _Values:
    values: _Values = {"capacity": user_data.hugepages} if user_data.hugepages else {}
    # Custom is not sent instanceStorePolicy either, so only the user data can set the disks up.
    if user_data.raid0 or (family == "Custom" and user_data.format and not user_data.not_followed):
        values["raid0"] = user_data.raid0
    if user_data.max_pods_expression:
        values["pods_formula"] = parse_formula(user_data.max_pods_expression)
        if family == "Custom" and not has_max_pods:
            values["formula_sets_max_pods"] = True
    return values
