"""Complete kubelet values, as the user data of EKS's images takes them."""

import json

import yaml

from poolfit.instances.kubelet_formats import by_field, by_flag
from poolfit.instances.node_size import Kubelet


def as_nodeadm(kubelet: Kubelet) -> str:
    spec = {"kubelet": {"config": by_field(kubelet)}}
    return yaml.safe_dump(
        {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}, sort_keys=False
    )


def as_bottlerocket(kubelet: Kubelet) -> str:
    lines = ["[settings.kubernetes]", f"max-pods = {kubelet.max_pods}"]
    for table, values in by_flag(kubelet).items():
        lines += ["", f"[settings.kubernetes.{table}]"]
        lines += (f"{json.dumps(key)} = {json.dumps(value)}" for key, value in values.items())
    return "\n".join(lines) + "\n"
