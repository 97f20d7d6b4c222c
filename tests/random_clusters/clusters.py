"""The one generator of random clusters. Its objects are valid on a real API server.

Every workload's pods have the label `app`, with its name.
"""

import random

from tests.random_clusters.nodes import Nodes
from tests.random_clusters.oddities import Oddities
from tests.random_clusters.pools import random_class, random_daemons, random_pools
from tests.random_clusters.workloads import STORAGE_CLASSES, random_workloads


class RandomCluster:
    """`running` is the share of workloads that run whole. Of the others, only some replicas run, or none.

    With `own_pools` the pools are poolfit's, so that no CRD of Karpenter's is needed. With `probes` it has so
    many Pending pods, and beside them Nodes, pods and volumes that are as odd as the scheduler allows.
    """

    def __init__(self, seed, *, running=0.0, own_pools=False, workloads=(2, 7), probes=0):
        rng = random.Random(seed)
        self.pools, self.daemons = random_pools(rng), random_daemons(rng)
        of_nodes = None if own_pools else random_class(rng)
        self.workloads = random_workloads(rng, rng.randint(*workloads))
        nodes = Nodes(rng, self.pools, of_nodes, self.daemons)
        for workload in self.workloads if running else ():
            replicas = workload["spec"]["replicas"]
            is_whole = rng.random() < running
            started = nodes.run(workload, replicas if is_whole else rng.randint(0, replicas - 1))
            if is_whole:
                workload["spec"]["replicas"] = started
        if running:
            nodes.add_idle(is_settled=running == 1)
        if own_pools:
            self.pools = [_as_own(pool) for pool in self.pools]
        parts = (
            self.pools,
            [of_nodes] * bool(of_nodes),
            STORAGE_CLASSES,
            self.daemons,
            nodes.objects,
            self.workloads,
        )
        self.objects = [manifest for part in parts for manifest in part]
        """In the order of creation."""
        self.odd = Oddities(rng, probes) if probes else None
        self.objects += self.odd.objects if self.odd else ()


def _as_own(pool):
    del pool["spec"]["template"]["spec"]["nodeClassRef"], pool["spec"]["disruption"]
    return pool | {"apiVersion": "poolfit.dev/v1alpha1"}
