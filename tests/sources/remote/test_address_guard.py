"""The resolver and the transport are stubs, so these tests open no socket."""

from functools import partial
from ipaddress import ip_address

import httpx
import pytest

from nutgraf.sources.remote import address_guard
from nutgraf.sources.remote import http as http_source
from nutgraf.sources.remote.address_guard import GuardedTransport, PrivateAddressError

PUBLIC_ADDRESS = "93.184.216.34"
PRIVATE_ADDRESSES = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7", "100.64.0.1"),
    *("224.0.0.1", "::1", "::", "fd00::1", "fe80::1", "fec0::1"),
    *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"),
]


class StubNetwork:
    def __init__(self):
        self.addresses = {
            "public.test": [PUBLIC_ADDRESS],
            "intranet.test": ["10.0.0.1"],
            "wiki.test": ["10.0.0.2"],
        }
        self.responses, self.requests = [], []
        self.create_transport = partial(
            GuardedTransport,
            resolve=self.resolve_host,
            transport=httpx.MockTransport(self.handle_request),
        )

    def resolve_host(self, host):
        return list(map(ip_address, self.addresses[host]))

    def handle_request(self, request):
        self.requests.append(request)
        response = self.responses.pop(0) if self.responses else httpx.Response(200)
        if isinstance(response, Exception):
            raise response
        return response

    def create_client(self, trusted_host, **options):
        return httpx.Client(transport=self.create_transport(trusted_host, **options))


@pytest.fixture
def network(monkeypatch):
    stub_network = StubNetwork()
    monkeypatch.setattr(address_guard, "getproxies", dict)
    monkeypatch.setattr(http_source, "GuardedTransport", stub_network.create_transport)
    return stub_network


@pytest.mark.parametrize("address", PRIVATE_ADDRESSES)
def test_download_refuses_redirect_from_public_to_private(network, read_source, address):
    network.addresses["target.test"] = [address]
    network.responses = [httpx.Response(302, headers={"Location": "http://target.test/new/feed"})]
    reasons = read_source("http://public.test/feed").reasons
    assert ("http://target.test/new/feed" in reasons, "private address" in reasons) == (True, True)
    assert len(network.requests) == 1


def test_download_refuses_next_url_from_public_to_private(network, read_source):
    feed = {"items": [{"content_text": "One."}], "next_url": "http://intranet.test/2"}
    network.responses = [httpx.Response(200, json=feed)]
    result = read_source("http://public.test/feed")
    assert (result.texts, "private address" in result.reasons) == (["One."], True)
    assert len(network.requests) == 1


def test_download_refuses_redirect_from_https_to_http(network, read_source):
    network.responses = [httpx.Response(302, headers={"Location": "http://public.test/feed"})]
    assert "changes the scheme from https" in read_source("https://public.test/feed").reasons
    assert len(network.requests) == 1


@pytest.mark.parametrize(
    ("hosts", "allow_private_redirects", "is_last_allowed"),
    [
        ("intranet intranet", False, True),
        ("intranet public", False, True),
        ("intranet wiki", False, False),
        ("intranet wiki", True, True),
        ("intranet local", True, False),
        ("intranet public intranet", True, False),
    ],
)
def test_guarded_transport_applies_policy(network, hosts, allow_private_redirects, is_last_allowed):
    network.addresses["local.test"] = ["169.254.7.7"]
    client = network.create_client("intranet.test", allow_private_redirects=allow_private_redirects)
    *earlier_urls, last_url = (f"http://{host}.test/" for host in hosts.split())
    for url in earlier_urls:
        client.get(url)
    if is_last_allowed:
        client.get(last_url)
    else:
        with pytest.raises(PrivateAddressError):
            client.get(last_url)
    assert len(network.requests) == len(earlier_urls) + is_last_allowed


def test_guarded_transport_ignores_second_dns_answer(network):
    client = network.create_client("public.test")
    client.get("https://public.test:8443/a")
    network.addresses["public.test"] = ["10.0.0.1"]
    response = client.get("https://public.test:8443/b")
    request = network.requests[-1]
    assert (request.url, response.url.host) == (f"https://{PUBLIC_ADDRESS}:8443/b", "public.test")
    assert (request.headers["Host"], request.extensions["sni_hostname"]) == (
        "public.test:8443",
        "public.test",
    )


def test_guarded_transport_tries_each_public_address(network):
    network.addresses["mixed.test"] = ["10.0.0.1", "2606:2800::1", PUBLIC_ADDRESS]
    network.responses = [httpx.ConnectError("unreachable")]
    network.create_client("public.test").get("http://mixed.test/")
    assert [request.url.host for request in network.requests] == ["2606:2800::1", PUBLIC_ADDRESS]


def test_guarded_transport_sends_names_to_proxy_and_checks_other_hosts(network, monkeypatch):
    monkeypatch.setattr(address_guard, "getproxies", lambda: {"http": "proxy.test:3128"})
    monkeypatch.setattr(address_guard, "proxy_bypass", lambda _: False)
    client = network.create_client("unresolvable.test", allow_private_redirects=True)
    client.get("http://unresolvable.test/")
    client.get("http://public.test/")
    with pytest.raises(PrivateAddressError):
        client.get("http://intranet.test/")
    assert [request.url.host for request in network.requests] == [
        "unresolvable.test",
        "public.test",
    ]
