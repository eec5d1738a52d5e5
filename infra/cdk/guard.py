"""Refuses an update that would cut the stack off from its own history."""

from typing import Any

import boto3
import cfnresponse


def handler(event: dict[str, Any], context: Any) -> None:
    status, reason = cfnresponse.SUCCESS, None
    try:
        if event["RequestType"] == "Update" and not is_rolling_back(event["StackId"]):
            check(event["OldResourceProperties"], event["ResourceProperties"])
    except Exception as error:  # CloudFormation waits an hour for an answer that never comes
        status, reason = cfnresponse.FAILED, str(error)
    cfnresponse.send(event, context, status, {}, "guard", reason=reason)


def check(old: dict[str, str], new: dict[str, str]) -> None:
    if new["RootKey"] != old["RootKey"]:
        raise ValueError("The root key has changed. Give the first one, also after rollcall rotate root.")
    if old["Stage"] == "production" and new["Stage"] != "production":
        raise ValueError("A production stack cannot become a dev stack. Give the dev stack another name.")
    for keys in ("ContractKeys", "LedgerKeys"):
        if int(new[keys]) < int(old[keys]):
            raise ValueError(f"{keys} would fall from {old[keys]} to {new[keys]}, and old signatures need the old keys.")
    if dropped := set(old["AuthorityKeys"].split()) - set(new["AuthorityKeys"].split()):
        raise ValueError(f"AuthorityKeys lacks {', '.join(sorted(dropped))}, which could not be brought back.")


def is_rolling_back(stack_id: str) -> bool:
    """A rollback is an update too, to the settings from before."""
    status: str = boto3.client("cloudformation").describe_stacks(StackName=stack_id)["Stacks"][0]["StackStatus"]
    return status == "UPDATE_ROLLBACK_IN_PROGRESS"
