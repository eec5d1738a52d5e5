"""Calls a custom resource's function. LocalStack would report the resource as made, and run nothing."""

import json
from typing import Any, ClassVar

from localstack import config
from localstack.http import Response
from localstack.services.cloudformation.resource_provider import (
    CloudFormationResourceProviderPlugin,
    OperationStatus,
    ProgressEvent,
    ResourceProvider,
)
from localstack.services.edge import ROUTER

ANSWERS = "/_rollcall/answers"
answers: dict[str, dict[str, Any]] = {}


def take_answer(request: Any, request_id: str) -> Any:
    answers[request_id] = json.loads(request.get_data())
    return Response()


def properties(state: dict[str, Any]) -> dict[str, str]:
    """CloudFormation passes numbers as text. The stack has no property that is a list or a map."""
    return {name: str(value) for name, value in state.items() if name != "PhysicalResourceId"}


def call(kind: str, request: Any) -> Any:
    event = {
        "RequestType": kind,
        "RequestId": request.request_token,
        "ResponseURL": f"http://{config.GATEWAY_LISTEN[0]}{ANSWERS}/{request.request_token}",
        "StackId": request.stack_id,
        "ResourceType": request.resource_type,
        "LogicalResourceId": request.logical_resource_id,
        "ResourceProperties": properties(request.desired_state),
    }
    if kind != "Create":
        event["PhysicalResourceId"] = request.previous_state["PhysicalResourceId"]
    if kind == "Update":
        event["OldResourceProperties"] = properties(request.previous_state)
    function = request.desired_state["ServiceToken"]
    result = request.aws_client_factory.lambda_.invoke(FunctionName=function, Payload=json.dumps(event))["Payload"].read()
    answer = answers.pop(request.request_token, {"Status": "FAILED", "Reason": f"the function sent no answer: {result}"})
    if answer["Status"] != "SUCCESS":
        return ProgressEvent(OperationStatus.FAILED, {}, message=answer["Reason"])
    model = request.desired_state | {"PhysicalResourceId": answer["PhysicalResourceId"]}
    return ProgressEvent(OperationStatus.SUCCESS, model)


class CustomResource(ResourceProvider):
    SCHEMA: ClassVar = {"primaryIdentifier": ["/properties/PhysicalResourceId"]}

    def create(self, request: Any) -> Any:
        return call("Create", request)

    def update(self, request: Any) -> Any:
        return call("Update", request)

    def delete(self, request: Any) -> Any:
        return call("Delete", request)


class CustomResourcePlugin(CloudFormationResourceProviderPlugin):
    name = "AWS::CloudFormation::CustomResource"
    factory = CustomResource

    def load(self) -> None:
        ROUTER.add(ANSWERS + "/<request_id>", take_answer, methods=["PUT"])
