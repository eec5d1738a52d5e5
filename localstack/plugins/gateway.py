"""Serves on the socket that this process inherits. LocalStack's own server would listen on every interface."""

import os
import socket
from typing import Any

from localstack.runtime.server.core import RuntimeServerPlugin
from localstack.runtime.server.twisted import TwistedRuntimeServer
from rolo.serving.twisted import TwistedGateway
from twisted.internet import reactor

LISTENER = 3


class InheritedSocketServer(TwistedRuntimeServer):
    def register(self, gateway: Any, *_: Any) -> None:
        os.set_blocking(LISTENER, False)
        site = TwistedGateway(gateway)
        site.timeOut = None  # a connection that is closed for being idle can take a new request with it
        reactor.adoptStreamPort(LISTENER, socket.AF_INET, site)
        os.close(LISTENER)


class InheritedSocketPlugin(RuntimeServerPlugin):
    name = "inherited"

    def load(self) -> InheritedSocketServer:
        return InheritedSocketServer()
