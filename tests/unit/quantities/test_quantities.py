import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolfit import Quantity
from poolfit.quantities import format_amount, quantity

spellings = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "-", "+"]),
    st.from_regex(r"[0-9]{1,6}(\.[0-9]{0,12})?", fullmatch=True),
    st.sampled_from(["", "n", "u", "m", "k", "M", "G", "E", "Ki", "Mi", "Gi", "e3", "E-2", "e+7"]),
)


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("0.25", "250m"),
        ("2000m", "2"),
        ("1000", "1k"),
        ("2.5Gi", "2560Mi"),
        ("2048Mi", "2Gi"),
        ("0.5Ki", "512"),
        ("0.1Gi", "107374182400m"),
        ("5.", "5"),
        (".5", "500m"),
        ("1E", "1E"),
        ("1E3", "1e3"),
        ("129e6", "129e6"),
        ("1e4", "10e3"),
        ("0Gi", "0"),
        ("-1.5Gi", "-1536Mi"),
        ("0.1n", "1n"),
        ("-0.1n", "-1n"),
        ("16Ei", "9223372036854775807"),
        (" 1Gi ", "1Gi"),
        (0.1, "100m"),
        (100, "100"),
    ],
)
def test_canonical_text(written, canonical):
    assert str(Quantity(written)) == canonical


@pytest.mark.parametrize(
    "bad",
    [
        "",
        "1K",
        "1ki",
        "1MB",
        "1e3Mi",
        "1 Gi",
        "1,5",
        "1_000",
        "\u0663",
        "1e101",
        "1" * 101,
        True,
        None,
        float("nan"),
    ],
)
def test_anything_else_is_refused(bad):
    with pytest.raises(ValueError, match=r"quantity|exponent"):
        Quantity(bad)


def test_a_sum_keeps_the_family_of_the_left_operand_unless_it_is_zero():
    assert str(Quantity("1Gi") + Quantity("1G")) == "2073741824"
    assert str(Quantity(0) + Quantity("1Gi")) == "1Gi"


def test_conversion_rounds_away_from_zero():
    assert Quantity("128m").value == 1
    assert Quantity("-128m").value == -1
    assert Quantity("0.0001").milli_value == 1


@given(spellings)
def test_printing_loses_nothing(text):
    printed = Quantity(str(Quantity(text)))
    assert printed == Quantity(text)
    assert hash(printed) == hash(Quantity(text))


@given(spellings, spellings)
def test_arithmetic_is_exact(first, second):
    a, b = Quantity(first), Quantity(second)
    assert a + b - b == a
    assert (a < b) == (a - b < Quantity(0))


@given(st.sampled_from(["cpu", "memory", "pods"]), st.integers(-(10**18), 10**18))
def test_amounts_print_without_loss(name, millis):
    assert Quantity(format_amount(name, millis)).milli_value == millis


def test_amounts_print_as_people_write_them():
    amounts = {"cpu": "1k", "memory": "1073741824", "ephemeral-storage": "20000M", "pods": "1000"}
    expected = {"cpu": "1000", "memory": "1Gi", "ephemeral-storage": "20G", "pods": "1000"}
    assert {
        name: format_amount(name, Quantity(text).milli_value) for name, text in amounts.items()
    } == expected


def test_the_docstring_examples_run():
    result = doctest.testmod(quantity)
    assert (result.failed, result.attempted > 0) == (0, True)
