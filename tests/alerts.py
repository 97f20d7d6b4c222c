"""The chart's rules and dashboard, as Helm renders them."""

import yaml

from devtools.chart import render


def rendered(template, *settings):
    every = (
        "prometheusRule.enabled=true",
        "prometheusRule.for=1s",
        "grafanaDashboard.enabled=true",
        *settings,
    )
    return yaml.safe_load(render("--set", ",".join(every), "--show-only", f"templates/{template}.yaml"))
