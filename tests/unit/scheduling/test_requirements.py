import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.taints import Taint, Toleration, tolerated

VALUES = ["", "a", "b", "0", "1", "2", "3", "4", "5"]

entries = st.one_of(
    st.tuples(st.sampled_from(["In", "NotIn"]), st.lists(st.sampled_from(VALUES), min_size=1, max_size=4)),
    st.tuples(st.sampled_from(["Exists", "DoesNotExist"]), st.just([])),
    st.tuples(st.sampled_from(["Gt", "Lt", "Gte", "Lte"]), st.sampled_from(VALUES[3:]).map(lambda n: [n])),
)


def holds(operator, values, label):
    if operator in ("In", "NotIn"):
        return (label in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return operator == "Exists"
    if not label.isdigit():
        return False
    difference = int(label) - int(values[0])
    return {"Gt": difference > 0, "Lt": difference < 0, "Gte": difference >= 0, "Lte": difference <= 0}[
        operator
    ]


def merged(*pairs):
    return Requirements(Requirement.of("key", *pair) for pair in pairs)["key"]


@given(st.lists(entries, min_size=1, max_size=4))
def test_an_intersection_allows_exactly_what_every_entry_allows(pairs):
    for label in [*VALUES, "other", "99"]:
        assert merged(*pairs).allows(label) == all(holds(*pair, label) for pair in pairs)


@given(entries, entries, entries)
def test_the_order_of_entries_does_not_matter(a, b, c):
    assert merged(a, b, c) == merged(c, a, b)


@pytest.mark.parametrize(
    ("pairs", "allowed"),
    [
        ([("In", ["a"])], False),
        ([("NotIn", ["a"])], True),
        ([("Exists", [])], False),
        ([("DoesNotExist", [])], True),
        ([("Lt", ["1"])], False),
        ([("In", ["t4"]), ("In", ["a10g"])], True),
        ([("Gt", ["4"]), ("Lt", ["2"])], True),
        ([("Gt", ["4"]), ("NotIn", ["2"])], False),
    ],
)
def test_a_missing_label_satisfies_only_the_negative_kinds(pairs, allowed):
    assert merged(*pairs).allows(None) is allowed


@pytest.mark.parametrize("label", ["1_0", " 5", "5.0", "\u0665", "9" * 20])
def test_bounds_accept_only_what_go_reads_as_an_integer(label):
    assert not merged(("Gt", ["0"])).allows(label)


def test_the_largest_min_values_wins():
    assert merged(("Exists", [], 2), ("In", ["a", "b", "c"], 3), ("NotIn", ["d"])).min_values == 3


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "tier", "operator": "Exists"}, True),
        ({"key": "tier", "value": "5"}, True),
        ({"key": "tier"}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, False),
        ({"key": "tier", "operator": "Gt", "value": "4"}, True),
        ({"key": "tier", "operator": "Lt", "value": "5"}, False),
    ],
)
def test_tolerations(toleration, expected):
    assert (
        tolerated([Taint(key="tier", value="5", effect="NoSchedule")], [Toleration(**toleration)]) is expected
    )


@given(st.lists(entries, min_size=1, max_size=2), st.lists(entries, min_size=1, max_size=2))
def test_two_requirements_overlap_if_some_value_or_a_missing_label_satisfies_both(left, right):
    a, b = merged(*left), merged(*right)
    some_value = any(all(holds(*pair, label) for pair in left + right) for label in [*VALUES, "other", "99"])
    # As in Karpenter, exclusions never empty a range of integers.
    open_range = (a & b).complement
    assert a.overlaps(b) == (some_value or open_range or (a.allows(None) and b.allows(None)))
