"""nodeadm's NodeConfig."""

import base64
import re
import zlib
from contextlib import suppress
from typing import Any

import yaml

from poolfit.providers.aws.user_data.flags import read_flags
from poolfit.providers.aws.user_data.formula import parse_formula
from poolfit.providers.aws.user_data.reading import Invalid, Reading, mapping_at, put
from poolfit.providers.aws.user_data.values import read_setting

FIELDS = {
    "max_pods": "maxPods",
    "pods_per_core": "podsPerCore",
    "kube_reserved": "kubeReserved",
    "system_reserved": "systemReserved",
    "eviction_hard": "evictionHard",
    "reserved_cpus": "reservedSystemCPUs",
}
_MAX_DEPTH = 50
_MAX_ALIASES = 16  # merge keys grow exponentially
_MAX_UNPACKED = 2**18
_KIND = re.compile(r"""kind["']?: *["']?NodeConfig\b""")


def looks_like_node_config(text: str) -> bool:
    """It is one, or was meant as one. A script or a cloud-config that writes one is not."""
    try:
        return _type_of(first_document(text))[1] == "NodeConfig"
    except Invalid:
        return not text.lstrip().startswith("#!") and bool(_KIND.search(text))


def _type_of(document: object) -> tuple[object, object]:
    """nodeadm takes these two keys in any case."""
    entries = document.items() if isinstance(document, dict) else ()
    folded = {key.lower(): value for key, value in entries if isinstance(key, str)}
    return folded.get("apiversion"), folded.get("kind")


def unpacked(body: bytes) -> str:
    """nodeadm undoes base64 and then gzip, whatever the part's headers say."""
    with suppress(ValueError):
        body = base64.b64decode(b"".join(body.split()), validate=True)
    with suppress(zlib.error):
        body = zlib.decompressobj(wbits=31).decompress(body, _MAX_UNPACKED)
    if len(body) >= _MAX_UNPACKED:
        raise Invalid(f"has a NodeConfig that unpacks to {_MAX_UNPACKED // 1024} KiB or more")
    return body.decode(errors="replace")


def first_document(text: str) -> object:
    try:
        _check_limits(text)
        return next(yaml.load_all(text, yaml.CSafeLoader), None)
    except yaml.MarkedYAMLError as error:
        where = f", at its line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"has a NodeConfig that is not valid YAML{where}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):  # from a tag's constructor
        raise Invalid("has a NodeConfig that is not valid YAML") from None


def _check_limits(text: str) -> None:
    """Before anything is built, as the C loader recurses without a guard."""
    depth = aliases = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.DocumentEndEvent):
            return
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _MAX_DEPTH or aliases > _MAX_ALIASES:
            raise Invalid(f"has YAML with more than {_MAX_DEPTH} levels or {_MAX_ALIASES} aliases")


def read_node_config(reading: Reading, text: str) -> None:
    """On top of any that came before it."""
    document = first_document(text)
    if not isinstance(document, dict) or _type_of(document) != ("node.eks.aws/v1alpha1", "NodeConfig"):
        raise Invalid("gives nodeadm YAML without apiVersion node.eks.aws/v1alpha1 and kind NodeConfig")
    if len(_KIND.findall(text)) > 1 and "\n---" in text:
        reading.skip("a second YAML document, which nodeadm reads only from a MIME part of its own")
    reading.format = "AL2023"
    _read_config(reading, mapping_at(document, "spec", "kubelet", "config"))
    _read_options(reading, mapping_at(document, "spec", "kubelet"))
    strategy = mapping_at(document, "spec", "instance", "localStorage").get("strategy")
    if strategy:
        reading.raid0 = strategy == "RAID0"
        if strategy not in ("RAID0", "Mount"):
            reading.skip("a layout of local disks other than RAID0")


def _read_config(reading: Reading, config: dict[Any, Any]) -> None:
    for name, spelling in FIELDS.items():
        if spelling not in config:
            continue
        if config[spelling] is None:
            reading.skip(f"a null in {spelling}")
        elif (value := read_setting(reading, name, spelling, config[spelling])) is not None:
            put(reading.config, name, value)
    reading.cleared_cgroups |= {of for of in ("kube", "system") if config.get(f"{of}ReservedCgroup") == ""}
    if config.get("localStorageCapacityIsolation") is False:
        reading.skip("the kubelet's localStorageCapacityIsolation")


def _read_options(reading: Reading, kubelet: dict[Any, Any]) -> None:
    flags, expression = kubelet.get("flags") or [], kubelet.get("maxPodsExpression")
    if not isinstance(flags, list) or not all(isinstance(flag, str) for flag in flags):
        raise Invalid("has a spec.kubelet.flags that is not a list of strings")
    if not isinstance(expression, str | None):
        raise Invalid("has a spec.kubelet.maxPodsExpression that is not a string")
    read_flags(reading, " ".join(flags))
    if expression:
        try:
            reading.max_pods_expression = parse_formula(expression).text
        except ValueError:
            reading.max_pods_expression = None
            reading.skip("a maxPodsExpression that is more than whole-number arithmetic")


def check_reserved_cpus(reading: Reading) -> None:
    """Once every NodeConfig is read."""
    cpus = (reading.config | reading.flags).get("reserved_cpus")
    if cpus and len(reading.cleared_cgroups) < 2:
        reading.skip(
            "reserved cpus beside nodeadm's kubeReservedCgroup and systemReservedCgroup, "
            'which the kubelet refuses unless both are set to ""'
        )
