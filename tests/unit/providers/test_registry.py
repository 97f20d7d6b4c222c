from typing import get_args

import pytest

from poolfit.api.v1alpha1.node_pool import ProfileName
from poolfit.pools.spec.resolve import resolve_view
from poolfit.providers.registry import PROVIDERS
from tests.builders import (
    cluster_of,
    follower,
    instance_catalog,
    karpenter_pool,
    node_class,
    own_pool,
    pool,
    ready_node,
)

GKE, AKS = {"cloud.google.com/gke-nodepool": "web"}, {"kubernetes.azure.com/agentpool": "web"}


EC2_TYPES = instance_catalog(
    {
        "name": "m5.large",
        "capacity": {"cpu": 2, "memory": "8Gi"},
        "ec2": {"networkInterfaces": 3, "addressesPerInterface": 10},
    }
)


def resolved(*manifests):
    return resolve_view(cluster_of(*manifests).pool_view("general"))


def group(labels):
    return own_pool(nodeSelector={"matchLabels": labels}, catalog={"source": "Nodes"})


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        ([follower(catalog={"source": "Nodes"}), karpenter_pool(), ready_node(labels=GKE)], "Aws"),
        ([pool(catalog={"source": "EC2"}), ready_node(labels=GKE)], "Aws"),
        (
            [pool(catalog={"source": "InstanceCatalog", "name": "metal"}), EC2_TYPES, ready_node(labels=GKE)],
            "Aws",
        ),
        ([pool(), ready_node(labels=GKE)], "Gcp"),
        ([group(AKS)], "Azure"),
        ([pool()], "Aws"),
    ],
    ids=[
        "by its class",
        "by its bundled catalog",
        "by its own catalog",
        "by GKE's Nodes",
        "by AKS's label",
        "by default",
    ],
)
def test_the_provider_is_chosen(manifests, expected):
    assert type(resolved(*manifests).provider).__name__ == expected


def test_the_crd_offers_exactly_the_providers_profiles():
    assert {profile.name for provider in PROVIDERS for profile in provider.profiles} | {"None"} == set(
        get_args(ProfileName)
    )


def test_each_setting_remembers_the_layer_that_gave_it():
    of_class = {"maxPods": 50, "kubeReserved": {"cpu": "1", "memory": "1Gi"}}
    of_spec = {"kubelet": {"kubeReserved": {"memory": "2Gi"}}}
    result = resolved(follower(node=of_spec), karpenter_pool(), node_class(kubelet=of_class))
    assert result.node_settings.kube_reserved.to_strings() == {"cpu": "1", "memory": "2Gi"}
    assert result.setting_sources == {
        "profile": "node class",
        "max_pods": "node class",
        "kube_reserved.cpu": "node class",
        "kube_reserved.memory": "spec.node",
    }


def test_a_class_whose_provider_has_no_catalog_gets_its_types_from_its_nodes(monkeypatch):
    monkeypatch.setattr(PROVIDERS[0], "catalog", None)
    assert resolved(follower(), karpenter_pool(), node_class()).types.source == "Nodes"
