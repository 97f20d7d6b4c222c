import tomllib

import pytest

from poolfit.instances.node_size import Kubelet
from poolfit.providers.aws.kubelet_formats import as_bottlerocket, as_nodeadm
from poolfit.providers.aws.user_data.reader import read_user_data
from poolfit.quantities import ResourceList

KUBELET = Kubelet(
    max_pods=29,
    kube_reserved=ResourceList.of_units({"cpu": 1, "pid": 500}),
    system_reserved=ResourceList.of_units({"pid": 1000}),
    eviction_hard={"pid.available": "10%", "containerfs.available": "5%"},
)


def test_bottlerocket_gets_only_keys_that_it_takes_and_is_told_of_the_rest():
    text = as_bottlerocket(KUBELET)
    assert tomllib.loads(text)["settings"]["kubernetes"] == {
        "max-pods": 29,
        "kube-reserved": {"cpu": "1"},
        "eviction-hard": {"pid.available": "10%"},
    }
    assert [line.split()[1] for line in text.splitlines() if line.startswith("#")] == [
        "kube-reserved.pid",
        "system-reserved.pid",
        "eviction-hard.containerfs.available",
    ]


@pytest.mark.parametrize(("write", "family"), [(as_bottlerocket, "Bottlerocket"), (as_nodeadm, "AL2023")])
def test_what_is_printed_reads_back(write, family):
    read = read_user_data(write(KUBELET), family)
    assert (read.invalid, read.not_followed, read.config.max_pods) == (None, (), 29)
