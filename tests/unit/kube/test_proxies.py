import pytest
from yarl import URL

from poolfit.kube.proxies import proxy_for


@pytest.mark.parametrize(
    ("host", "rules", "is_proxied"),
    [
        ("api.example.com", "", True),
        ("api.example.com", " , ,", True),
        ("api.example.com", "other, * ", False),
        ("api.example.com", "example.com", False),
        ("api.example.com", "API.Example.com", False),
        ("api.example.com", ".example.com", False),
        ("api.example.com", "*.example.com", False),
        ("api.example.com", "ample.com", True),
        ("api.example.com", "api.*", True),
        ("example.com", ".example.com", True),
        ("example.com", "*.example.com", True),
        ("example.com", "example.com:443", False),
        ("example.com:6443", "example.com:443", True),
        ("example.com:6443", "example.com", False),
        ("example.com", ":443", True),
        ("example.com", "https://example.com", True),
        ("example.com", "0.0.0.0/0", True),
        ("192.0.2.7:6443", "192.0.2.0/24", False),
        ("192.0.2.7", "192.0.2.128/25", True),
        ("192.0.2.7", "192.0.2.0/33", True),
        ("192.0.2.7", "192.0.2.7:443", False),
        ("192.0.2.7", "2001:db8::/32", True),
        ("[2001:db8::7]", "2001:db8::/32", False),
        ("[2001:db8::7]", "2001:db8:0::7", False),
        ("[2001:db8::7]", "[2001:db8::7]:443", False),
        ("[2001:db8::7]", "[2001:db8::7]:6443", True),
        ("localhost:6443", "", False),
        ("127.9.9.9", "", False),
        ("[::1]", "", False),
    ],
)
@pytest.mark.parametrize("variable", ["NO_PROXY", "no_proxy"])
def test_no_proxy(host, rules, is_proxied, variable):
    env = {"HTTPS_PROXY": "proxy.example:3128", variable: rules}
    proxy = proxy_for(URL(f"https://{host}"), None, env)
    assert proxy == (URL("http://proxy.example:3128") if is_proxied else None)


def test_a_proxy_that_cannot_be_used_is_refused_only_where_it_would_be():
    env = {"HTTPS_PROXY": "socks4://jo:hush@proxy.example"}
    assert proxy_for(URL("https://localhost"), None, env) is None
    with pytest.raises(ValueError, match=r"^HTTPS_PROXY must be a URL") as refusal:
        proxy_for(URL("https://example.com"), None, env)
    assert "hush" not in str(refusal.value)
