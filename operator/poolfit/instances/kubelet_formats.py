"""Complete kubelet values, as flags and as a KubeletConfiguration."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from poolfit.instances.node_size import Kubelet


def by_flag(kubelet: Kubelet) -> dict[str, Mapping[str, str]]:
    """By their flags' names. An empty one is left out, except that the kubelet would default eviction."""
    reserved = {"kube-reserved": kubelet.kube_reserved, "system-reserved": kubelet.system_reserved}
    eviction = dict(sorted(kubelet.eviction_hard.items())) or {"memory.available": "0%"}
    return {name: amounts.to_strings() for name, amounts in reserved.items() if amounts} | {
        "eviction-hard": eviction
    }


def by_field(kubelet: Kubelet) -> dict[str, Any]:
    names = {
        "kube-reserved": "kubeReserved",
        "system-reserved": "systemReserved",
        "eviction-hard": "evictionHard",
    }
    return {"maxPods": kubelet.max_pods} | {names[flag]: values for flag, values in by_flag(kubelet).items()}


def _configuration(kubelet: Kubelet) -> dict[str, Any]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        **by_field(kubelet),
    }


def _flags(kubelet: Kubelet) -> str:
    flags = [f"--max-pods={kubelet.max_pods}"]
    for flag, values in by_flag(kubelet).items():
        sign = "<" if flag == "eviction-hard" else "="
        flags.append(f"--{flag}=" + ",".join(f"{key}{sign}{value.strip()}" for key, value in values.items()))
    return " ".join(flags) + "\n"


FORMATS: dict[str, Callable[[Kubelet], str]] = {
    "flags": _flags,
    "yaml": lambda kubelet: yaml.safe_dump(_configuration(kubelet), sort_keys=False),
    "json": lambda kubelet: json.dumps(_configuration(kubelet), indent=2) + "\n",
}
