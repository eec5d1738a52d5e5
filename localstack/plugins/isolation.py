"""Keeps this process on loopback, whatever LocalStack or a resource in it would call."""

import contextlib
import ipaddress
import socket
import sys
from collections.abc import Callable
from typing import Any


def loopback(host: object) -> str:
    """Return a loopback host's address without asking a name server, and refuse any other host."""
    if f".{host}".endswith(".localhost"):
        return "127.0.0.1"
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(str(host)).is_loopback:
            return str(host)
    raise refusal(host)


def refusal(place: object) -> PermissionError:
    message = f"refused to reach {place!r}, which is not on loopback"
    print(message, file=sys.stderr, flush=True)
    return PermissionError(message)


def with_address(call: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*args: Any) -> Any:
        *others, address = args
        if not isinstance(address, tuple):
            raise refusal(address)  # a Unix socket, such as Docker's
        return call(*others, (loopback(address[0]), *address[1:]))

    return checked


def with_host(call: Callable[..., Any]) -> Callable[..., Any]:
    return lambda host, *args, **options: call(loopback(host), *args, **options)


def install() -> None:
    for name in ("bind", "connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, with_address(getattr(socket.socket, name)))
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, name, with_host(getattr(socket, name)))
