"""Serve moto on a free loopback port, print the port, and stop when stdin closes."""

import base64
import copy
import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, ClassVar
from unittest import mock

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from moto.dynamodb import models as tables
from moto.kms.responses import KmsResponse
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

moto_sign = KmsResponse.sign
moto_transact = tables.DynamoDBBackend.transact_write_items


def sign(self: KmsResponse) -> str:
    """Sign a DIGEST as it is, as KMS does. moto would hash it again."""
    reply = json.loads(moto_sign(self))
    request = json.loads(self.body)
    if request.get("MessageType") == "DIGEST":
        key = self.kms_backend.describe_key(reply["KeyId"]).private_key.private_key
        signature = key.sign(base64.b64decode(request["Message"]), ec.ECDSA(utils.Prehashed(hashes.SHA256())))
        reply["Signature"] = base64.b64encode(signature).decode()
    return json.dumps(reply)


def transact(self: tables.DynamoDBBackend, transact_items: list[dict[str, Any]]) -> None:
    """Back up each table once for a transaction. moto would do so once for each item."""
    memo: dict[int, Any] = {}
    with mock.patch.object(tables, "copy", SimpleNamespace(deepcopy=lambda value: copy.deepcopy(value, memo))):
        moto_transact(self, transact_items)


class Serialized(DomainDispatcherApplication):
    """Take one call at a time for each store, as moto's conditional writes are not atomic."""

    locks: ClassVar[dict[str, threading.Lock]] = {"dynamodb": threading.Lock(), "s3": threading.Lock()}

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        serve: Callable[..., Iterable[bytes]] = super().__call__
        for service, lock in self.locks.items():
            if f"/{service}/aws4_request" in environ.get("HTTP_AUTHORIZATION", ""):
                with lock:
                    return serve(environ, start_response)
        return serve(environ, start_response)


def main() -> None:
    KmsResponse.sign = sign
    tables.DynamoDBBackend.transact_write_items = transact
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, Serialized(create_backend_app), threaded=True)
    server.socket.listen(1024)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.port, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
