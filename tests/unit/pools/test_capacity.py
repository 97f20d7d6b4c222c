from dataclasses import replace

import pytest

from poolfit.pools.room.capacity import TypeFitter
from poolfit.pools.room.sizes import match_types
from poolfit.pools.spec.resolve import resolve_view
from tests.builders import FAMILY, ZONE, cluster_of, daemon_set, follower, karpenter_pool, node_class
from tests.clusters import usual_daemon_sets


@pytest.mark.parametrize(
    "node", [{"instanceStorePolicy": "RAID0"}, {"profile": "GKE"}, {"profile": "Windows"}]
)
def test_types_that_share_their_work_get_the_rows_that_each_would_get_alone(node):
    choosy = [
        daemon_set("by-family", requests={"cpu": "1"}, nodeSelector={FAMILY: "m5"}),
        daemon_set("by-zone", requests={"cpu": "2"}, nodeSelector={ZONE: "us-east-1b"}),
    ]
    objects = (follower(node=node), karpenter_pool(), node_class(), *usual_daemon_sets()[:3], *choosy)
    view = cluster_of(*objects).pool_view("general")
    pool = resolve_view(view)

    def rows(*types):
        fitter = TypeFitter(
            match_types(replace(pool, types=replace(pool.types, all=types))), view.daemons, ()
        )
        return {fit.name: fit.row for fit in fitter.modelled}

    together = rows(*pool.types.all)
    assert len(together) > 500
    assert together == {name: row for offered in pool.types.all for name, row in rows(offered).items()}
