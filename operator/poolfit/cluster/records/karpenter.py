"""What is kept of the settings of Karpenter's controller."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from poolfit.schema import Manifest, suggestion
from poolfit.variables import Parsers, Variables, boolean, main_container, read_variables, whole_number

NAME_LABEL, NAME = "app.kubernetes.io/name", "karpenter"
CONTAINER = "controller"
FLAG = "--karpenter-setting"

MEMORY_OVERHEAD = "VM_MEMORY_OVERHEAD_PERCENT"
RESERVED_ENIS = "RESERVED_ENIS"
MIN_VALUES_POLICY = "MIN_VALUES_POLICY"
PREFERENCE_POLICY = "PREFERENCE_POLICY"
FEATURE_GATES = "FEATURE_GATES"

NODE_OVERLAY, RESERVED_CAPACITY, SPOT_TO_SPOT = "NodeOverlay", "ReservedCapacity", "SpotToSpotConsolidation"
STATIC_CAPACITY, NODE_CLASS_CEL, CAPACITY_BUFFER = "StaticCapacity", "NodeClassCEL", "CapacityBuffer"
_GATE_DEFAULTS = {
    RESERVED_CAPACITY: True,
    **dict.fromkeys((NODE_OVERLAY, SPOT_TO_SPOT, STATIC_CAPACITY, NODE_CLASS_CEL, CAPACITY_BUFFER), False),
}
GATES = frozenset(_GATE_DEFAULTS)


def _share(text: str) -> str:
    if (
        not re.fullmatch(r"([0-9]{1,9}\.?|[0-9]{0,9}\.[0-9]{1,18})([eE]-[0-9]{1,2})?", text)
        or Decimal(text) >= 1
    ):
        raise ValueError("must be a share below 1, such as 0.075")
    return f"{Decimal(text).normalize():f}"


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"must be {' or '.join(choices)}")
        return text

    return parse


def _gates(text: str) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in text.split(",") if entry.strip()]
    if not all(equals and re.fullmatch(r"[A-Za-z0-9]{1,63}", name.strip()) for name, equals, _ in pairs):
        raise ValueError("must be pairs such as NodeOverlay=true, with commas between them")
    return {name.strip(): boolean(value.strip()) for name, _, value in pairs}


def _gates_text(text: str) -> str:
    return ",".join(f"{name}={value}" for name, value in sorted(_gates(text).items()))


PARSERS: Parsers = {
    MEMORY_OVERHEAD: _share,
    RESERVED_ENIS: whole_number,
    MIN_VALUES_POLICY: _one_of("Strict", "BestEffort"),
    PREFERENCE_POLICY: _one_of("Respect", "Ignore"),
    FEATURE_GATES: _gates_text,
}


@dataclass(frozen=True, slots=True)
class KarpenterSettings:
    """By the names of the controller's variables. One that is missing has its default."""

    variables: Variables = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)
    """For each variable, the object or the flag that gave it."""
    gates_in_use: frozenset[str] = frozenset()
    """Those that other objects show to be on. It counts where no setting names them."""

    @classmethod
    def of(cls, variables: Variables, source: str) -> "KarpenterSettings":
        return cls(variables, dict.fromkeys(variables, source))

    def __or__(self, later: "KarpenterSettings") -> "KarpenterSettings":
        """Gates are replaced one by one."""
        variables = {**self.variables, **later.variables}
        gates = self.variables.get(FEATURE_GATES), later.variables.get(FEATURE_GATES)
        if all(gates):
            variables[FEATURE_GATES] = _gates_text(",".join(map(str, gates)))
        return KarpenterSettings(variables, {**self.sources, **later.sources})

    @property
    def memory_overhead(self) -> Fraction | None:
        text = self.variables.get(MEMORY_OVERHEAD)
        return Fraction(text) if text else None

    @property
    def reserved_interfaces(self) -> int | None:
        text = self.variables.get(RESERVED_ENIS)
        return int(text) if text else None

    def is_off(self, gate: str) -> bool:
        stated = _gates(self.variables.get(FEATURE_GATES) or "").get(gate)
        return stated == "false" if stated else not (gate in self.gates_in_use or _GATE_DEFAULTS[gate])

    def is_assumed_off(self, gate: str) -> bool:
        """By Karpenter's default alone, as the input shows no gates."""
        return self.is_off(gate) and self.variables.get(FEATURE_GATES) is None

    def why_off(self, gate: str) -> str:
        """A clause."""
        if not self.is_assumed_off(gate):
            return f"Karpenter's feature gate {gate} is off"
        remedy = f"if yours has it on, pass poolfit {FLAG} {FEATURE_GATES}={gate}=true"
        return f"Karpenter's feature gate {gate} is off by default ({remedy})"


def parse_settings(assignments: Iterable[str]) -> KarpenterSettings:
    """From NAME=VALUE. Raises ValueError."""
    settings = KarpenterSettings()
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"{assignment!r} is not NAME=VALUE")
        if name not in PARSERS:
            hint = suggestion(name.replace("-", "_"), PARSERS) or f"; it reads {', '.join(PARSERS)}"
            raise ValueError(f"poolfit reads no setting {name!r}{hint}")
        try:
            _check_spelling(value if name == FEATURE_GATES else "")
            settings |= KarpenterSettings.of({name: PARSERS[name](value.strip())}, FLAG)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    return settings


def _check_spelling(gates: str) -> None:
    """The values of Karpenter's chart spell them in another way, which its controller would pass over."""
    right = {name.lower(): name for name in _GATE_DEFAULTS}
    for name in _gates(gates):
        if right.get(name.lower(), name) != name:
            raise ValueError(f"must have {right[name.lower()]}, not {name}")


def is_controller(*metadata: Any) -> bool:
    """By the metadata of a Pod, or of a Deployment and its template."""
    every = (entry.get("labels") for entry in metadata if isinstance(entry, Mapping))
    return any(isinstance(given, Mapping) and given.get(NAME_LABEL) == NAME for given in every)


def controller_variables(pod_spec: Manifest) -> Variables:
    return read_variables(main_container(pod_spec, CONTAINER), PARSERS)
