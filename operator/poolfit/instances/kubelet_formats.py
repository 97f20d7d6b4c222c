"""Complete kubelet values, in each of the forms that a node takes them."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from poolfit.instances.node_size import Kubelet


def _maps(kubelet: Kubelet) -> dict[str, Mapping[str, str]]:
    """By their flags' names. An empty one is left out, except that the kubelet would default eviction."""
    reserved = {"kube-reserved": kubelet.kube_reserved, "system-reserved": kubelet.system_reserved}
    eviction = dict(sorted(kubelet.eviction_hard.items())) or {"memory.available": "0%"}
    return {name: amounts.to_strings() for name, amounts in reserved.items() if amounts} | {
        "eviction-hard": eviction
    }


def _fields(kubelet: Kubelet) -> dict[str, Any]:
    names = {
        "kube-reserved": "kubeReserved",
        "system-reserved": "systemReserved",
        "eviction-hard": "evictionHard",
    }
    return {"maxPods": kubelet.max_pods} | {names[flag]: values for flag, values in _maps(kubelet).items()}


def _configuration(kubelet: Kubelet) -> dict[str, Any]:
    return {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **_fields(kubelet)}


def _flags(kubelet: Kubelet) -> str:
    flags = [f"--max-pods={kubelet.max_pods}"]
    for flag, values in _maps(kubelet).items():
        sign = "<" if flag == "eviction-hard" else "="
        flags.append(f"--{flag}=" + ",".join(f"{key}{sign}{value.strip()}" for key, value in values.items()))
    return " ".join(flags) + "\n"


def _nodeadm(kubelet: Kubelet) -> str:
    spec = {"kubelet": {"config": _fields(kubelet)}}
    return yaml.safe_dump(
        {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}, sort_keys=False
    )


def _bottlerocket(kubelet: Kubelet) -> str:
    lines = ["[settings.kubernetes]", f"max-pods = {kubelet.max_pods}"]
    for table, values in _maps(kubelet).items():
        lines += ["", f"[settings.kubernetes.{table}]"]
        lines += (f"{json.dumps(key)} = {json.dumps(value)}" for key, value in values.items())
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Kubelet], str]] = {
    "flags": _flags,
    "yaml": lambda kubelet: yaml.safe_dump(_configuration(kubelet), sort_keys=False),
    "json": lambda kubelet: json.dumps(_configuration(kubelet), indent=2) + "\n",
    "nodeadm": _nodeadm,
    "bottlerocket": _bottlerocket,
}
