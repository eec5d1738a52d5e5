"""Makes a failed deployment roll back, and a failed deletion fail.

LocalStack would stop where a deployment failed, and forget the resources that it had not reached.
It would also report a stack as deleted whatever became of its resources. It has no plugin point for either.
"""

import copy
from typing import Any, NamedTuple

from localstack.aws.api.cloudformation import ChangeAction, StackStatus
from localstack.services.cloudformation.engine.v2.change_set_model_executor import (
    ChangeSetModelExecutor,
    ChangeSetModelExecutorResult,
    EventOperationFromAction,
)
from localstack.services.cloudformation.engine.v2.change_set_model_preproc import PreprocProperties
from localstack.services.cloudformation.resource_provider import OperationStatus
from localstack.services.cloudformation.v2 import provider


class Step(NamedTuple):
    action: Any
    name: str
    kind: str
    attempted: Any  # the new properties
    event: Any


class Executor(ChangeSetModelExecutor):
    def __init__(self, change_set: Any) -> None:
        super().__init__(change_set)
        self.stack = change_set.stack
        self.steps: list[Step] = []
        self.updating = self.stack.status == StackStatus.UPDATE_IN_PROGRESS

    def _execute_resource_action(self, action: Any, logical_resource_id: str, resource_type: str, **rest: Any) -> Any:
        event = super()._execute_resource_action(action, logical_resource_id, resource_type, **rest)
        self.steps.append(Step(action, logical_resource_id, resource_type, rest["after_properties"], event))
        return event

    def _process_event(self, *, event_status: Any, action: Any, **rest: Any) -> None:
        """A resource's failure is not yet the stack's, which the CDK would take for the end."""
        if event_status == OperationStatus.FAILED:
            rest["custom_status"] = EventOperationFromAction[action.value] + "_FAILED"
            event_status = OperationStatus.IN_PROGRESS
        super()._process_event(event_status=event_status, action=action, **rest)

    def execute(self) -> Any:
        if self.stack.status != StackStatus.DELETE_IN_PROGRESS:
            return self.deploy()
        result = super().execute()
        failed = [step.name for step in self.steps if step.event.status == OperationStatus.FAILED]
        if failed or result.failure_message:
            raise RuntimeError(result.failure_message or f"{', '.join(failed)} could not be deleted")
        return result

    def deploy(self) -> Any:
        before = copy.deepcopy(self.stack.resolved_resources)
        try:
            self.process()
        except Exception as error:
            reason = getattr(error, "reason", None) or str(error)
            self.roll_back(before, reason)
            return ChangeSetModelExecutorResult(before, self.stack.resolved_outputs, reason)
        if self.updating:
            self.stack.set_stack_status(StackStatus.UPDATE_COMPLETE_CLEANUP_IN_PROGRESS)
        for removal in reversed(self._deferred_actions):
            removal.action()
        return ChangeSetModelExecutorResult(self.resources, self.outputs)

    def roll_back(self, before: dict[str, Any], reason: str) -> None:
        rollback = "UPDATE_ROLLBACK" if self.updating else "ROLLBACK"
        self.stack.set_stack_status(StackStatus(f"{rollback}_IN_PROGRESS"), reason)
        undone = [self.undo(step, before) for step in self.steps[::-1]]
        # The stack takes its template from the change set once this returns.
        for name in ("template", "processed_template", "template_body", "resolved_parameters"):
            setattr(self._change_set, name, getattr(self.stack, name))
        self.stack.set_stack_status(StackStatus(f"{rollback}_COMPLETE" if all(undone) else f"{rollback}_FAILED"))

    def undo(self, step: Step, before: dict[str, Any]) -> bool:
        """As on AWS, a resource whose update failed is updated too, from the new properties to the old."""
        failed = step.event.status == OperationStatus.FAILED
        if step.action == ChangeAction.Modify:
            action, wanted = ChangeAction.Modify, before[step.name]["Properties"]
            current = wanted | step.attempted.properties if failed else step.event.resource_model
        elif failed or self._change_set.template["Resources"][step.name].get("DeletionPolicy") == "Retain":
            self.stack.resource_states.pop(step.name, None)
            return True
        else:
            action, wanted, current = ChangeAction.Remove, {}, step.event.resource_model
        event = super()._execute_resource_action(
            action, step.name, step.kind, PreprocProperties(current), PreprocProperties(copy.deepcopy(wanted))
        )
        self._process_event(
            action=action,
            logical_resource_id=step.name,
            event_status=event.status,
            resource_type=step.kind,
            reason=event.message,
        )
        return bool(event.status == OperationStatus.SUCCESS)


def install() -> None:
    provider.ChangeSetModelExecutor = Executor
