"""A reading → its savings, with their patches."""

from poolfit.api.output.savings import Saving, Savings
from poolfit.cli.options import AnalysisSource
from poolfit.cli.patch_forms import PatchForms
from poolfit.cli.render.terminal import fail, progress_bar
from poolfit.instances.prices import as_dollars
from poolfit.simulator.demand import PlanError
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.reading import ManifestReading
from poolfit.whatif.nodes import input_notes, price_basis
from poolfit.whatif.savings.search import Search


def savings_of(
    reading: ManifestReading, source: AnalysisSource, pool: str | None, most_work: int | None
) -> Savings:
    case = reading.case_with_pods()
    try:
        with progress_bar("Trying") as on_step:
            search = Search(case, pool, most_work, on_step)
    except PlanError as error:
        fail(error)
    items = (
        Saving(
            **PatchForms(source).fields(case, each.idea.candidate, each.caveats, Files()),
            hourly_saving=as_dollars(each.saving),
            karpenter_setting=each.idea.karpenter_setting,
            nodes=each.nodes,
            namespaces=each.namespaces,
            needs_judgement=each.needs_judgement,
            in_total=each in search.in_total,
        )
        for each in search.items
    )
    settlement = search.settlement
    delays = ["When Karpenter acts: consolidateAfter, schedules and a timed do-not-disrupt only delay it."]
    delays *= bool(settlement.disruption.steps)
    return Savings(
        hourly_cost=as_dollars(
            sum(settlement.prices.get(state.name, 0) for state in settlement.verdicts.cluster.nodes)
        ),
        settled_hourly_cost=as_dollars(settlement.cost),
        total_hourly_saving=as_dollars(search.total),
        items=tuple(items),
        **price_basis(settlement.verdicts.cluster, settlement.verdicts.models),
        not_checked=(*search.not_checked(), *settlement.doubts(), *delays, *input_notes(settlement)),
    )
