"""`poolfit report --by`."""

import typer

from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource
from poolfit.cli.render.cost_shares import print_cost_shares, print_cost_shares_csv
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, print_json
from poolfit.cli.render.yaml_text import print_yaml
from poolfit.pools.model import models_of
from poolfit.scheduling import labels
from poolfit.sources.reading import PoolReading
from poolfit.whatif.cost_shares import cost_shares


def report_by(by: str, pool: str | None, output: str, source: AnalysisSource, namespace: str | None) -> int:
    """Returns the exit code."""
    if not labels.is_valid_key(by):
        raise typer.BadParameter(f"{by!r} is neither namespace nor the key of a label", param_hint="--by")
    if output == "html":
        raise typer.BadParameter("it has no HTML form; use table, csv, json or yaml", param_hint="--by")
    reading = read_input(PoolReading, source, default_namespace=namespace)
    errors = select_pools([reading], pool, required=True)
    view = reading.cluster.view(with_usage=True)
    result = cost_shares(view, models_of(view), by, pool)
    result = result.model_copy(update={"errors": errors, "skipped": tuple(reading.skipped)})
    if output == "json":
        print_json(result)
    elif output == "yaml":
        print_yaml(result.to_json())
    elif output == "csv":
        print_cost_shares_csv(result)
        for note in result.not_checked:
            diagnose("not checked", note)
    else:
        print_cost_shares(result)
    return BAD_INPUT if errors else 0
