"""An HTTP transport that blocks server-directed requests to private network addresses."""

import socket
from collections.abc import Callable
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from ssl import SSLContext
from urllib.request import getproxies, proxy_bypass

import httpx

Address = IPv4Address | IPv6Address
# The last 32 bits of an address in these networks are the IPv4 address that it is routed to.
_IPV4_EMBEDDING_NETWORKS = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))


class PrivateAddressError(ValueError):
    """A request was not sent because its host has an address that is not public."""


def resolve_host(host: str) -> list[Address]:
    entries = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in entries))


def is_public_address(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address.is_site_local:
        return False
    address = _unwrap_ipv4(address)
    return address.is_global and not address.is_multicast and not address.is_reserved


def _unwrap_ipv4(address: Address) -> Address:
    if any(address in network for network in _IPV4_EMBEDDING_NETWORKS):
        return IPv4Address(address.packed[-4:])
    return (address.sixtofour or address) if isinstance(address, IPv6Address) else address


class GuardedTransport(httpx.BaseTransport):
    """Sends one chain of requests, such as a URL and its redirects. It is not thread-safe.

    Only the user-specified `trusted_host` may have a private address, and only until the chain
    reaches a public address. With `allow_private_redirects`, a private `trusted_host` may redirect
    to other private hosts that are not link-local; disable this for the links in feed entries.

    A host is resolved once and the connection goes to the checked address, so a second DNS answer
    has no effect. A proxy resolves the name again itself, so it must apply its own policy.
    """

    def __init__(
        self,
        trusted_host: str,
        *,
        allow_private_redirects: bool = False,
        resolve: Callable[[str], list[Address]] | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._trusted_host, self._allow_private_redirects = trusted_host, allow_private_redirects
        self._resolve, self._transport = resolve or resolve_host, transport
        self._addresses: dict[str, list[Address]] = {}
        self._pools: dict[tuple[str, str | None], httpx.BaseTransport] = {}
        self._has_reached_public = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host, proxy = request.url.raw_host.decode(), _find_proxy(request.url)
        if proxy and request.url.host == self._trusted_host:
            self._has_reached_public = True  # Behind a proxy, the name may not resolve locally.
            return self._get_pool(host, proxy).handle_request(request)
        addresses = self._resolve_allowed_addresses(request.url)
        pool = self._get_pool(host, proxy)
        if proxy:
            return pool.handle_request(request)
        for address in addresses[:-1]:
            try:
                return pool.handle_request(_pin_address(request, address))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return pool.handle_request(_pin_address(request, addresses[-1]))

    def close(self) -> None:
        """Close the connections. A later request reconnects to the addresses already checked."""
        while self._pools:
            self._pools.popitem()[1].close()

    def _resolve_allowed_addresses(self, url: httpx.URL) -> list[Address]:
        host = url.raw_host.decode()
        if host not in self._addresses:
            try:
                self._addresses[host] = self._resolve(host)
            except OSError as error:
                raise httpx.ConnectError(f"cannot resolve {url.host}: {error}") from None
        addresses = self._addresses[host]
        is_trusted = url.host == self._trusted_host
        allowed_addresses = [
            address
            for address in addresses
            if is_public_address(address) or self._is_private_allowed(address, is_trusted)
        ]
        if not allowed_addresses:
            raise PrivateAddressError(f"{url.host} has the private address {addresses[0]}")
        self._has_reached_public |= any(map(is_public_address, allowed_addresses))
        return allowed_addresses

    def _is_private_allowed(self, address: Address, is_trusted: bool) -> bool:
        return not self._has_reached_public and (
            is_trusted
            or (self._allow_private_redirects and not _unwrap_ipv4(address).is_link_local)
        )

    def _get_pool(self, host: str, proxy: str | None) -> httpx.BaseTransport:
        # Hosts that share an address need separate connections: TLS verifies a single hostname.
        if (host, proxy) not in self._pools:
            self._pools[host, proxy] = self._transport or httpx.HTTPTransport(
                verify=self._ssl_context, proxy=proxy
            )
        return self._pools[host, proxy]

    @cached_property
    def _ssl_context(self) -> SSLContext:
        return httpx.create_ssl_context()


def _pin_address(request: httpx.Request, address: Address) -> httpx.Request:
    """Return `request` directed to `address`; its Host header and TLS name stay unchanged."""
    return httpx.Request(
        request.method,
        request.url.copy_with(host=str(address)),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


def _find_proxy(url: httpx.URL) -> str | None:
    """Return the environment's proxy for `url`; httpx ignores it when given a transport."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
