"""The commands of a script that are followed: bootstrap.sh, local disks and huge pages."""

import re
from itertools import dropwhile, pairwise

from poolfit.instances.node_size import KUBELET_MAX_PODS
from poolfit.instances.profiles import MIB
from poolfit.providers.aws.user_data.flags import read_flags
from poolfit.providers.aws.user_data.reading import Reading, has_variable
from poolfit.providers.aws.user_data.shell import Command, commands_of

_BOOTSTRAP = "/etc/eks/bootstrap.sh"
_EXTRA_ARGS, _USE_MAX_PODS, _LOCAL_DISKS = _OPTIONS = (
    "--kubelet-extra-args",
    "--use-max-pods",
    "--local-disks",
)
_RUNNERS = ("sudo", "exec", "bash", "sh", "/bin/bash", "/bin/sh", "then", "else", "do", "{")
_HARMLESS = re.compile(r"(?:set|echo|true|:)(?: [^>`(]*)?")
_HUGEPAGES = tuple(
    re.compile(pattern)
    for pattern in (
        r"sysctl (?:-w )?vm[./]nr_hugepages=(?P<count>\S+)",
        r"echo (?P<count>\S+) > /proc/sys/vm/nr_hugepages",
        r"echo (?P<count>\S+) > /sys/kernel/mm/hugepages/hugepages-(?P<kib>[0-9]{1,9})kB/nr_hugepages",
    )
)
_TELLING = re.compile("kubelet|nodeadm|bootstrap|max.?pods|hugepages", re.IGNORECASE)


def read_script(reading: Reading, script: str, *, has_bootstrap: bool) -> None:
    """`has_bootstrap` says that the image may have a working bootstrap.sh."""
    is_followed = True
    try:
        for command in commands_of(script):
            is_followed &= _follow(reading, command, has_bootstrap)
    except ValueError:
        is_followed = False
    if not is_followed:
        telling = " that mentions the kubelet or its settings" if _TELLING.search(script) else ""
        reading.skip(f"a script{telling}")


def _follow(reading: Reading, command: Command, has_bootstrap: bool) -> bool:
    words = tuple(dropwhile(_RUNNERS.__contains__, command.words))
    line = " ".join(words)
    if words[:1] == (_BOOTSTRAP,):
        if not has_bootstrap:
            reading.skip("a call of bootstrap.sh, which does not work with nodeadm")
        elif command.is_certain and reading.format is None:  # a second call finds the kubelet running
            _read_bootstrap(reading, words[1:])
        else:
            return False
        return True
    if not command.is_certain:
        return bool(_HARMLESS.fullmatch(line))
    if match := re.fullmatch(r"(?:(?:/usr)?/bin/)?setup-local-disks (\S+)", line):
        _read_local_disks(reading, match[1])
    elif match := next(filter(None, (pattern.fullmatch(line) for pattern in _HUGEPAGES)), None):
        kib = match.groupdict().get("kib")
        reading.set_hugepages(int(kib) * 1024 if kib else 2 * MIB, match["count"])
    else:
        return bool(_HARMLESS.fullmatch(line))
    return True


def _read_bootstrap(reading: Reading, arguments: tuple[str, ...]) -> None:
    reading.format = "AL2"
    options = dict(pairwise(arguments))
    extra_args = options.get(_EXTRA_ARGS, "")
    if any(has_variable(word) for word in arguments if word != extra_args):
        reading.skip("a variable in the arguments of bootstrap.sh")
    for option in _OPTIONS:
        if any(word.startswith(f"{option}=") for word in arguments):
            reading.skip(f"{option}=, which bootstrap.sh ignores unless a space stands for the =")
    read_flags(reading, extra_args)
    _read_local_disks(reading, options.get(_LOCAL_DISKS, ""))
    use_max_pods = options.get(_USE_MAX_PODS) or "true"
    if use_max_pods != "true" and not has_variable(use_max_pods + extra_args):
        reading.config["max_pods"] = KUBELET_MAX_PODS


def _read_local_disks(reading: Reading, mode: str) -> None:
    if mode == "raid0":
        reading.raid0 = True
    elif mode not in ("", "mount"):
        reading.skip("a layout of local disks other than RAID0")
