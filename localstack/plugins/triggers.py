"""Makes queue mappings and schedules behave as AWS's do. LocalStack has no plugin point for them.

A message that fails stays hidden for its queue's visibility timeout, which is minutes.
ROLLCALL_RETRY_SECONDS shortens that wait, for tests.
"""

import logging
import os
import threading
from collections.abc import Callable
from typing import Any

from localstack.services.events.rule import RuleService
from localstack.services.lambda_.event_source_mapping import esm_worker_factory
from localstack.services.lambda_.event_source_mapping.esm_worker import EsmWorker
from localstack.services.lambda_.event_source_mapping.pollers.sqs_poller import SqsPoller
from localstack.utils.patch import patch

# Lambda starts a mapping with five invocations at once.
DEFAULT_CONCURRENCY = 5
LONG_POLL_SECONDS = 2


class ConcurrentPoller(SqsPoller):
    """LocalStack's own runs one invocation at a time, so a slow run would hold up all others."""

    def configure(self, mapping: dict[str, Any]) -> None:
        self.slots = threading.Semaphore(mapping.get("ScalingConfig", {}).get("MaximumConcurrency", DEFAULT_CONCURRENCY))
        self.maximum_batching_window = LONG_POLL_SECONDS
        self.deleted: set[str] = set()

    def handle_messages(self, messages: list[dict[str, Any]]) -> None:
        self.slots.acquire()
        threading.Thread(target=self.deliver, args=[messages], daemon=True).start()
        # The next batch stays in the queue until an invocation is free to take it.
        with self.slots:
            pass

    def deliver(self, messages: list[dict[str, Any]]) -> None:
        try:
            super().handle_messages(messages)
        except Exception as error:
            logging.getLogger(__name__).warning("a batch from %s failed: %.300s", self.source_arn, error)
        finally:
            self.slots.release()
        for message in messages:
            if message["MessageId"] in self.deleted:
                self.deleted.discard(message["MessageId"])
            elif seconds := os.environ.get("ROLLCALL_RETRY_SECONDS"):
                self.source_client.change_message_visibility(
                    QueueUrl=self.queue_url, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=int(seconds)
                )

    def delete_messages(self, messages: list[dict[str, Any]], message_ids_to_delete: set[str]) -> None:
        super().delete_messages(messages, message_ids_to_delete)
        self.deleted.update(message_ids_to_delete)


def install() -> None:
    esm_worker_factory.SqsPoller = ConcurrentPoller

    @patch(EsmWorker.start)
    def start(original: Callable[..., None], worker: Any) -> None:
        worker.poller.configure(worker.esm_config)
        original(worker)

    @patch(RuleService.create_schedule_job)
    def schedule(original: Callable[..., None], service: Any, send: Callable[..., None]) -> None:
        """LocalStack's schedule would go on after its rule is disabled."""
        original(service, lambda *args: send(*args) if service.rule.state == "ENABLED" else None)
