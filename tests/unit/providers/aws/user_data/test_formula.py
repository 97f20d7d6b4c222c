import pytest

from poolfit.providers.aws.user_data.formula import parse_formula


@pytest.mark.parametrize(
    ("text", "pods"),
    [
        ("((default_enis - 1) * (ips_per_eni - 1)) + 2", 20),
        ("110", 110),
        ("max_pods / 2", 14),
        ("10 + -7 / 2", 7),
        ("10 + -7 % 4", 7),
        # nodeadm falls back to the usual count.
        ("1 / (default_enis - 3)", 29),
        ("default_enis - 3", 29),
        ("2147483648", 29),
        ("9223372036854775807 * 2 / 9223372036854775807", 29),
    ],
)
def test_an_m5_large(text, pods):
    assert parse_formula(text)(3, 10, 29) == pods


@pytest.mark.parametrize(
    "text", ["", "()", "2 ** 3", "4 // 2", "1.5", "+1", "vcpus", "max_pods1", "max_pods(1)", "1 +", "-" * 999]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="must be arithmetic"):
        parse_formula(text)


def test_formulas_compare_by_their_text():
    assert len({parse_formula(text) for text in ("max_pods + 1", " max_pods  +\n1", "max_pods + 2")}) == 2
