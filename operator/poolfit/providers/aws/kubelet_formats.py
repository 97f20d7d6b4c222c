"""Complete kubelet values, as the user data of EKS's images takes them."""

import json
from dataclasses import replace

import yaml

from poolfit.instances.kubelet_formats import by_field, by_flag
from poolfit.instances.node_size import Kubelet
from poolfit.providers.aws.user_data.model import BOTTLEROCKET_SIGNALS


def as_nodeadm(kubelet: Kubelet) -> str:
    spec = {"kubelet": {"config": by_field(kubelet)}}
    return yaml.safe_dump(
        {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}, sort_keys=False
    )


def as_bottlerocket(kubelet: Kubelet) -> str:
    lines = ["[settings.kubernetes]", f"max-pods = {kubelet.max_pods}"]
    tables = by_flag(_for_bottlerocket(kubelet))
    for table, values in by_flag(kubelet).items():
        left_out = (key for key in values if key not in tables.get(table, ()))
        lines += (f"# {table}.{key} is left out: not every Bottlerocket takes it" for key in left_out)
    for table, values in tables.items():
        lines += ["", f"[settings.kubernetes.{table}]"]
        lines += (f"{json.dumps(key)} = {json.dumps(value)}" for key, value in values.items())
    return "\n".join(lines) + "\n"


def _for_bottlerocket(kubelet: Kubelet) -> Kubelet:
    """One unknown key fails the whole user data. None of those that are dropped moves allocatable."""
    thresholds = kubelet.eviction_hard.items()
    return replace(
        kubelet,
        kube_reserved=kubelet.kube_reserved.only(lambda name: name != "pid"),
        system_reserved=kubelet.system_reserved.only(lambda name: name != "pid"),
        eviction_hard={signal: value for signal, value in thresholds if signal in BOTTLEROCKET_SIGNALS},
    )
