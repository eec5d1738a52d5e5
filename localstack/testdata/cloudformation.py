"""Play CloudFormation for a custom resource's inline code, and print its answer to each event."""

import json
import sys
import types
from typing import Any

import boto3

given = json.load(sys.stdin)
answers: list[str] = []


def send(event: Any, context: Any, status: str, data: Any, physical_id: str, reason: str | None) -> None:
    answers.append(f"{status} {reason or ''}".strip())


def set_status(parsed: dict[str, Any], **_: Any) -> None:
    """No stand-in's stack stays in progress for long enough."""
    parsed["Stacks"][0]["StackStatus"] = given["Events"][len(answers)]["StackStatus"]


sys.modules["cfnresponse"] = types.ModuleType("cfnresponse")
vars(sys.modules["cfnresponse"]).update(SUCCESS="SUCCESS", FAILED="FAILED", send=send)
boto3.setup_default_session()
boto3.DEFAULT_SESSION.events.register("after-call.cloudformation.DescribeStacks", set_status)
function: dict[str, Any] = {}
exec(given["Code"], function)
for each in given["Events"]:
    function["handler"](each, None)
json.dump(answers, sys.stdout)
