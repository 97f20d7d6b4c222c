"""Text → UserData: which format the text has, as Karpenter and the family's image decide it."""

from poolfit.providers.aws.user_data.bottlerocket import looks_like_bottlerocket, read_bottlerocket
from poolfit.providers.aws.user_data.mime import Part, is_archive, parts_of
from poolfit.providers.aws.user_data.model import UserData
from poolfit.providers.aws.user_data.node_config import (
    check_reserved_cpus,
    first_document,
    looks_like_node_config,
    read_node_config,
    unpacked,
)
from poolfit.providers.aws.user_data.reading import Invalid, Reading
from poolfit.providers.aws.user_data.script import read_script

# EC2 takes 16 KiB, but Karpenter drops the comments of TOML before that is counted.
_MAX_LENGTH = 2**16
_NODE_CONFIG = "application/node.eks.aws"
_SCRIPT = "text/x-shellscript"


def read_user_data(text: str, family: str) -> UserData:
    """`family` is a profile's name. Whatever the text is, this does not raise."""
    if len(text) > _MAX_LENGTH:
        return UserData(invalid="is far longer than the 16 KiB that EC2 takes")
    text = text.encode(errors="replace").decode("utf-8-sig").replace("\r\n", "\n")
    reading = Reading()
    try:
        _read(reading, text, family)
    except Invalid as invalid:
        return UserData(invalid=str(invalid))
    except RecursionError:
        return UserData(invalid="is nested too deeply")
    return reading.result()


def _read(reading: Reading, text: str, family: str) -> None:
    if _says_nothing(text):
        return
    if family == "Windows":
        reading.skip("a PowerShell script")
    elif family == "Bottlerocket":
        read_bottlerocket(reading, text)
    elif not looks_like_bottlerocket(text):
        _read_parts(reading, _parts(text, family), family)
    elif family == "Custom":
        read_bottlerocket(reading, text)
    else:
        raise Invalid(f"is Bottlerocket's TOML, which {family} does not read")


def _says_nothing(text: str) -> bool:
    return all(line.lstrip()[:1] in ("", "#") for line in text.split("\n"))


def _parts(text: str, family: str) -> list[Part]:
    body = text.encode()
    if is_archive(text):
        try:
            return parts_of(text)
        except Invalid:
            if family != "Custom":  # there Karpenter does not parse it, and the image may be lenient
                raise
            return [Part("", body)]
    if looks_like_node_config(text):
        if family == "AL2":
            raise Invalid("is a NodeConfig, which AL2 does not read")
        return [Part(_NODE_CONFIG, body)]
    if family == "AL2023" and _is_yaml_mapping(text):
        raise Invalid(
            "parses as a YAML mapping, so Karpenter hands it to nodeadm, but is no NodeConfig; "
            "a script or a cloud-config like this needs a MIME archive"
        )
    return [Part(_SCRIPT if family != "Custom" or text.startswith("#!") else "", body)]


def _is_yaml_mapping(text: str) -> bool:
    try:
        return isinstance(first_document(text), dict)
    except Invalid:
        return False


def _read_parts(reading: Reading, parts: list[Part], family: str) -> None:
    has_nodeadm = family == "AL2023" or (
        family == "Custom" and any(part.content_type == _NODE_CONFIG for part in parts)
    )
    for part in parts:
        text = part.body.decode(errors="replace").replace("\r\n", "\n")
        if part.content_type == _NODE_CONFIG and has_nodeadm:
            read_node_config(reading, unpacked(part.body))
        elif part.content_type == _NODE_CONFIG:
            reading.skip("a NodeConfig, which AL2 does not read")
        elif part.content_type == _SCRIPT or text.startswith("#!"):
            read_script(reading, text, has_bootstrap=not has_nodeadm)
        elif not _says_nothing(text):
            is_cloud_config = part.content_type == "text/cloud-config" or text.startswith("#cloud-config")
            reading.skip("a cloud-config" if is_cloud_config else "text in another format")
    if has_nodeadm:
        check_reserved_cpus(reading)
    elif family == "AL2" and reading.format:
        reading.skip("Karpenter's own call of bootstrap.sh, which takes effect if the kubelet restarts")
