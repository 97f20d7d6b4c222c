"""User data in each format."""

import textwrap

HEAD = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
NODE_CONFIG = "application/node.eks.aws"
SCRIPT = 'text/x-shellscript; charset="us-ascii"'


def nodeadm(kubelet):
    return f"{HEAD}spec:\n  kubelet:\n{textwrap.indent(kubelet, '    ')}\n"


def toml(*lines):
    return "\n".join(("[settings.kubernetes]", *lines, ""))


def script(*lines):
    return "\n".join(("#!/bin/bash", *lines, ""))


def bootstrap(flags, options=""):
    return script(f"/etc/eks/bootstrap.sh prod {options} --kubelet-extra-args '{flags}'")


def archive(*parts, end="--//--\n"):
    body = "".join(f"--//\nContent-Type: {kind}\n\n{text}\n" for kind, text in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="//"\n\n{body}{end}'
