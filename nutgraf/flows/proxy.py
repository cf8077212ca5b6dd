"""Exclude requests to local hosts from the HTTP proxy configured in the environment."""

import os
from urllib.request import getproxies

LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")


def bypass_proxy(*hosts: str) -> None:
    """Add `hosts` and the loopback hosts to `no_proxy`, for this process and its children."""
    proxies = getproxies()
    excluded_hosts = [host.strip() for host in proxies.pop("no", "").split(",") if host.strip()]
    if not proxies or "*" in excluded_hosts:
        return
    # On macOS and Windows, any proxy variable overrides the system proxies, so export them too.
    os.environ.update({f"{scheme}_proxy": url for scheme, url in proxies.items()})
    no_proxy = ",".join(dict.fromkeys([*excluded_hosts, *LOOPBACK_HOSTS, *hosts]))
    os.environ.update(no_proxy=no_proxy, NO_PROXY=no_proxy)
