"""The VPC CNI's settings, from the variables of aws-node."""

from collections.abc import Mapping

from poolfit.instances.network import PodNetwork
from poolfit.providers.protocol import Cni
from poolfit.variables import boolean, whole_number

POD_ENI = "vpc.amazonaws.com/pod-eni"

_PREFIXES = "ENABLE_PREFIX_DELEGATION"
_CUSTOM_NETWORKING = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
_IPV6 = "ENABLE_IPv6"
_TRUNKING = "ENABLE_POD_ENI"
_MAX_INTERFACES = "MAX_ENI"


def _read(daemon: str, given: Mapping[str, str | None]) -> PodNetwork:
    def is_on(name: str) -> bool | None:
        value = given.get(name, "false")
        return None if value is None else value == "true"

    return PodNetwork(
        daemon=daemon,
        variables={name: value for name, value in given.items() if value is not None},
        unread=tuple(name for name, value in given.items() if value is None),
        prefixes=is_on(_PREFIXES),
        custom_networking=is_on(_CUSTOM_NETWORKING),
        ipv6=is_on(_IPV6),
        trunking=is_on(_TRUNKING),
        max_interfaces=int(given.get(_MAX_INTERFACES) or 0) or None,
    )


VPC_CNI = Cni(
    name="aws-node",
    variables=dict.fromkeys((_PREFIXES, _CUSTOM_NETWORKING, _IPV6, _TRUNKING), boolean)
    # Below one, it sets no limit.
    | {_MAX_INTERFACES: lambda text: "0" if text.startswith("-") else whole_number(text)},
    read=_read,
    trunk_resource=POD_ENI,
    prefixes_variable=_PREFIXES,
    trunking_variable=_TRUNKING,
)
