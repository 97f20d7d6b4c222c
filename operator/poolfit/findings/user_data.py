"""The findings on a node class's user data."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import check
from poolfit.findings.codes import Code
from poolfit.pools.model import PoolModel

INVALID_USER_DATA = Code(
    "InvalidUserData",
    "Error.",
    "The image family of the node class cannot use its user data.",
    "Write the user data in that family's format.",
)


@check(PoolModel, INVALID_USER_DATA, order=5)
def invalid_user_data(model: PoolModel) -> Iterator[Finding]:
    reference, node_class = model.inputs.class_ref, model.inputs.node_class
    if reference and node_class and node_class.boot.invalid:
        message = (
            f"The user data of {reference.title} {node_class.boot.invalid}. A new {node_class.profile} node "
            "would not be launched, not join the cluster, or ignore it. Correct spec.userData."
        )
        yield Finding(
            code=INVALID_USER_DATA, severity=Severity.ERROR, subject=reference.title, message=message
        )
