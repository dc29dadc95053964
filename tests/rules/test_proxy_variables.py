"""NO_PROXY is read as Go reads it. These are the cases that cannot be tried with a server on loopback."""

import pytest
from yarl import URL

from batchline_operator.kube.login.kubeconfig import KubeconfigError
from batchline_operator.kube.login.proxies import proxy_from_environment


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost 127.0.0.9 [::1]", "api.localhost a.test 192.0.2.1"),
        ("*", "a.test:6443 192.0.2.1 [2001:db8::1]", ""),
        ("corp.test", "corp.test API.Corp.test:6443", "mycorp.test corp.test.example"),
        (".corp.test", "api.corp.test", "corp.test"),
        (" *.CORP.test ,, ", "api.corp.test", "corp.test other.test"),
        ("corp.test:443", "api.corp.test corp.test:443", "api.corp.test:6443"),
        ("192.0.2.0/25", "192.0.2.1:6443", "192.0.2.129 a.test [2001:db8::1]"),
        ("192.0.2.1,192.0.2.2:6443", "192.0.2.1:1 192.0.2.2:6443", "192.0.2.2 192.0.2.11"),
        ("2001:db8::/64", "[2001:db8::1]", "[2001:db8:1::1] 192.0.2.1"),
        ("2001:db8::1,[2001:db8::2]:6443", "[2001:db8:0::1]:1 [2001:db8::2]:6443", "[2001:db8::2]"),
        ("192.0.2.0/99,:443,192.0.*,https://a.test", "", "192.0.2.1 a.test"),
    ],
)
def test_no_proxy(no_proxy, direct, proxied):
    environ = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy}
    for hosts, expected in ((direct, None), (proxied, URL("http://proxy.test:3128"))):
        for host in hosts.split():
            assert proxy_from_environment(URL(f"https://{host}"), environ) == expected, host


def test_a_server_without_tls_goes_by_http_proxy():
    environ = {"HTTPS_PROXY": "one.test", "HTTP_PROXY": "", "http_proxy": "socks5h://two.test"}
    assert proxy_from_environment(URL("http://a.test"), environ) == URL("socks5h://two.test")


@pytest.mark.parametrize(
    "value", ["socks4://a:SECRET@proxy.test", "http://a:SECRET@proxy.test:port", "http://"]
)
def test_a_proxy_that_cannot_be_used_is_an_error_that_does_not_quote_it(value):
    with pytest.raises(KubeconfigError, match="HTTPS_PROXY is not a URL") as caught:
        proxy_from_environment(URL("https://a.test"), {"HTTPS_PROXY": value})
    assert "SECRET" not in str(caught.value)
