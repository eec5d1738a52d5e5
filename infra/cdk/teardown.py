"""Empties a dev stack's stores when the stack is deleted, and at no other time."""

import time
from typing import Any

import boto3
import cfnresponse


def handler(event: dict[str, Any], context: Any) -> None:
    status, reason = cfnresponse.SUCCESS, None
    try:
        if event["RequestType"] == "Delete" and is_ending(event["StackId"]):
            names = event["ResourceProperties"]
            empty(names["Evidence"], BypassGovernanceRetention=True)
            empty(names["Log"])
            empty(names["Transit"])
            delete_secrets(names["Secrets"])
    except Exception as error:  # CloudFormation waits an hour for an answer that never comes
        status, reason = cfnresponse.FAILED, str(error)
    cfnresponse.send(event, context, status, {}, "teardown", reason=reason)


def is_ending(stack_id: str) -> bool:
    """An update to production also deletes this resource, and must keep the evidence."""
    stack = boto3.client("cloudformation").describe_stacks(StackName=stack_id)["Stacks"][0]
    return stack["StackStatus"] in ("DELETE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS")


def empty(bucket: str, **options: bool) -> None:
    """S3 reports each refusal inside a success, and its ban on deletes takes a while to lift."""
    versions = boto3.resource("s3").Bucket(bucket).object_versions
    for pause in (0, 5, 15, 40):
        time.sleep(pause)
        refused = [error for batch in versions.delete(**options) for error in batch.get("Errors", [])]
        if not refused:
            return
    raise RuntimeError(f"{len(refused)} objects of {bucket} were not deleted: {refused[0]}")


def delete_secrets(prefix: str) -> None:
    """The next stack of this name would otherwise inherit the credentials and the webhook."""
    secrets = boto3.client("secretsmanager")
    pages = secrets.get_paginator("list_secrets").paginate(Filters=[{"Key": "name", "Values": [prefix]}])
    for name in list(pages.search("SecretList[].Name")):
        if name.startswith(prefix):
            secrets.delete_secret(SecretId=name, ForceDeleteWithoutRecovery=True)
