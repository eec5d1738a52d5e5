"""Keeps this process on loopback, whatever LocalStack or a resource in it would call."""

import ipaddress
import socket
import sys
from collections.abc import Callable
from typing import Any


def check(host: object) -> None:
    """Refuse anything but a loopback address, or the one name that stands for it."""
    try:
        if host == "localhost" or ipaddress.ip_address(str(host)).is_loopback:
            return
    except ValueError:
        pass
    message = f"refused to reach {host!r}, which is not on loopback"
    print(message, file=sys.stderr, flush=True)
    raise PermissionError(message)


def checking(call: Callable[..., Any], host_of: Callable[..., object]) -> Callable[..., Any]:
    def checked(*args: Any, **options: Any) -> Any:
        check(host_of(*args, **options))
        return call(*args, **options)

    return checked


def host_of_address(*args: Any) -> object:
    """The address comes last. A Unix socket's, such as Docker's, is a path."""
    return args[-1][0] if isinstance(args[-1], tuple) else args[-1]


def install() -> None:
    for name in ("bind", "connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, checking(getattr(socket.socket, name), host_of_address))
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, name, checking(getattr(socket, name), lambda host, *_, **__: host))
