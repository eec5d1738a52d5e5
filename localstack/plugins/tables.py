"""Serves DynamoDB from moto. LocalStack's own provider would download DynamoDB Local, which is not open source."""

import copy
import threading
from types import SimpleNamespace
from typing import Any
from unittest import mock

from localstack.aws.skeleton import Skeleton
from localstack.aws.spec import load_service
from localstack.services.moto import dispatch_to_moto
from localstack.services.plugins import Service, aws_provider
from moto.dynamodb import models

# moto's conditional writes and transactions are not atomic.
one_at_a_time = threading.Lock()
moto_transact = models.DynamoDBBackend.transact_write_items


def transact(backend: Any, items: list[dict[str, Any]]) -> None:
    """Back up each table once. moto would copy every row of it, for each item of the transaction."""
    copied: dict[int, Any] = {}
    if not any("Update" in item for item in items):
        # Only an update changes a row in place, so the backup can share the rows.
        for table in backend.tables.values():
            rows = copied[id(table.items)] = copy.copy(table.items)
            if table.has_range_key:
                rows.update({key: dict(partition) for key, partition in rows.items()})
    with mock.patch.object(models, "copy", SimpleNamespace(deepcopy=lambda value: copy.deepcopy(value, copied))):
        moto_transact(backend, items)


def answer(context: Any, _request: Any) -> Any:
    with one_at_a_time:
        return dispatch_to_moto(context)


@aws_provider(api="dynamodb", name="moto")
def dynamodb() -> Any:
    models.DynamoDBBackend.transact_write_items = transact
    model = load_service("dynamodb")
    return Service(name="dynamodb", skeleton=Skeleton(model, dict.fromkeys(model.operation_names, answer)))
