"""Which network interface leads to the other nodes of a job."""

import ipaddress
import socket

import psutil

ANYWHERE = "192.0.2.1"  # reserved for examples, so only the default route leads there


def interface_towards(main_node: str, several_nodes: bool) -> str | None:
    """Many nodes resolve their own name to 127.0.1.1, so a route tells more than a name does. Nothing is sent."""
    if not several_nodes:
        return _interface_with("127.0.0.1")
    try:
        address = socket.gethostbyname(main_node)
        if ipaddress.ip_address(address).is_loopback and main_node not in (address, "localhost"):
            address = ANYWHERE  # this is the main node, which the others know by another address
        return _interface_with(_own_address_towards(address))
    except OSError:
        return None


def _own_address_towards(address: str) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((address, 9))
        return probe.getsockname()[0]


def _interface_with(address: str) -> str | None:
    return next((name for name, own in psutil.net_if_addrs().items() if address in [one.address for one in own]), None)
