"""The rules of the layout that import-linter cannot hold."""

import re

import pytest

from devtools import ROOT
from poolfit.providers.registry import NODE_CLASS_KINDS, NODE_GROUP_LABELS, PROVIDERS

PACKAGE = ROOT / "operator/poolfit"


def words_of_clouds():
    """Their kinds, and the domain of each label key and resource that they bring."""
    yield from (kind.kind for kind in NODE_CLASS_KINDS if kind.kind != "NodeClass")  # Karpenter's own word
    for provider in PROVIDERS:
        keys = (*provider.labels.keys, *provider.labels.aliases, *NODE_GROUP_LABELS)
        yield from (key.partition("/")[0] for key in (*keys, *provider.accelerators, *provider.own_resources))


@pytest.mark.parametrize(
    "name",
    [
        "quantities",
        "scheduling",
        "pods",
        "instances",
        "pools",
        "simulator",
        "verdicts",
        "findings",
        "analysis",
        "whatif",
        "controller",
    ],
)
def test_no_cloud_is_named_in(name):
    known = "|".join(map(re.escape, words_of_clouds()))
    pattern = re.compile(rf"{known}|\b(aws|amazon|ec2|eks|ebs|azure|aks|gcp|gke|google)\b", re.IGNORECASE)
    found = {
        file.name: pattern.findall(file.read_text(encoding="utf-8"))
        for file in (PACKAGE / name).rglob("*.py")
    }
    assert found
    assert {file: words for file, words in found.items() if words} == {}


def test_no_folder_holds_more_than_twenty_modules():
    sizes = {init.parent.name: len(list(init.parent.glob("*.py"))) for init in PACKAGE.rglob("__init__.py")}
    del sizes["findings"]  # a list that is meant to grow
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}
