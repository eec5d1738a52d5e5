"""Refuses an update that would cut the stack off from its own history.

The CDK sets termination protection before a deployment runs, and never takes that back. So the guard
does, where the deployment is undone.
"""

from typing import Any

import boto3
import cfnresponse


def handler(event: dict[str, Any], context: Any) -> None:
    status, reason = cfnresponse.SUCCESS, None
    try:
        request, stack_id, settings = event["RequestType"], event["StackId"], event["ResourceProperties"]
        # A rollback is an update too, to the settings from before.
        if request == "Update" and status_of(stack_id) != "UPDATE_ROLLBACK_IN_PROGRESS":
            keep_production(stack_id, event["OldResourceProperties"], settings)
            check(event["OldResourceProperties"], settings)
        elif request == "Delete" and settings["Stage"] == "production":
            release_failed_stack(stack_id, settings["Tables"].split())
    except Exception as error:  # CloudFormation waits an hour for an answer that never comes
        status, reason = cfnresponse.FAILED, str(error)
    cfnresponse.send(event, context, status, {}, "guard", reason=reason)


def check(old: dict[str, str], new: dict[str, str]) -> None:
    if new["RootKey"] != old["RootKey"]:
        raise ValueError("The root key has changed. Give the first one, also after rollcall rotate root.")
    for keys in ("ContractKeys", "LedgerKeys"):
        if int(new[keys]) < int(old[keys]):
            raise ValueError(f"{keys} would fall from {old[keys]} to {new[keys]}, and old signatures need the old keys.")
    if dropped := set(old["AuthorityKeys"].split()) - set(new["AuthorityKeys"].split()):
        raise ValueError(f"AuthorityKeys lacks {', '.join(sorted(dropped))}, which could not be brought back.")


def keep_production(stack_id: str, old: dict[str, str], new: dict[str, str]) -> None:
    if old["Stage"] != "production" or new["Stage"] == "production":
        return
    refusal = "A production stack cannot become a dev stack. Give the dev stack another name."
    try:
        protect(stack_id, True)
    except Exception as error:
        refusal += f" Termination protection may be off, so turn it on: {error}"
    raise ValueError(refusal)


def release_failed_stack(stack_id: str, tables: list[str]) -> None:
    """Only a stack whose creation has failed has this status, so nobody has used its tables."""
    if status_of(stack_id) != "ROLLBACK_IN_PROGRESS":
        return
    for table in tables:
        boto3.client("dynamodb").update_table(TableName=table, DeletionProtectionEnabled=False)
    protect(stack_id, False)


def protect(stack_id: str, enabled: bool) -> None:
    stacks = boto3.client("cloudformation")
    stacks.update_termination_protection(StackName=stack_id, EnableTerminationProtection=enabled)


def status_of(stack_id: str) -> str:
    status: str = boto3.client("cloudformation").describe_stacks(StackName=stack_id)["Stacks"][0]["StackStatus"]
    return status
