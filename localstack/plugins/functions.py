"""Runs each instance of a Lambda function as a local process, in place of a container.

A function's output also goes to logs/NAME.log as it is written. ROLLCALL_FUNCTION_ENDPOINT
sends the functions' calls to another endpoint, which is how the tests see and judge them.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from localstack.services.lambda_.invocation.lambda_models import InvocationResult
from localstack.services.lambda_.invocation.plugins import RuntimeExecutorPlugin
from localstack.services.lambda_.invocation.runtime_executor import RuntimeExecutor

import metrics
from runtime_api import Outcome, RuntimeAPI


class Instance:
    """One process of a function, which takes one event at a time."""

    def __init__(self, command: list[str], folder: Path, env: dict[str, str], log: Path) -> None:
        self.api, self.log = RuntimeAPI(), log
        self.lines: list[str] = []
        env = env | {"AWS_LAMBDA_RUNTIME_API": self.api.address, "LAMBDA_TASK_ROOT": str(folder)}
        self.process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.watcher = threading.Thread(target=self.watch, args=[env["AWS_REGION"]], daemon=True)
        self.watcher.start()

    def write(self, line: str) -> None:
        self.lines.append(line)
        with self.log.open("ab", buffering=0) as log:
            log.write(line.encode())

    def watch(self, region: str) -> None:
        for line in self.process.stdout or []:
            self.write(line.decode(errors="replace"))
            metrics.publish(line, region)
        self.api.outcomes.put(failure("Runtime.ExitError", f"Runtime exited with status {self.process.wait()}"))
        self.api.close()

    def invoke(self, request: dict[str, str], timeout: int) -> InvocationResult:
        request_id = request["invoke-id"]
        self.write(f"START RequestId: {request_id} Pid: {self.process.pid} Event: {request['payload']}\n")
        self.api.send(request, deadline=time.time() + timeout)
        try:
            outcome = self.api.outcomes.get(timeout=timeout)
        except queue.Empty:
            self.stop()
            outcome = failure("Sandbox.Timedout", f"Task timed out after {timeout}.00 seconds")
        self.write(f"END RequestId: {request_id} {outcome.body.decode(errors='replace') if outcome.failed else ''}\n")
        lines, self.lines = self.lines, []
        return InvocationResult(request_id, outcome.body, outcome.failed, "".join(lines))

    def stop(self) -> None:
        self.process.kill()
        self.watcher.join()


def failure(kind: str, message: str) -> Outcome:
    return Outcome(json.dumps({"errorType": kind, "errorMessage": message}).encode(), failed=True)


class ProcessExecutor(RuntimeExecutor):
    """An execution environment. As on Lambda, it outlives a process that crashes or times out."""

    def __init__(self, id: str, function_version: Any) -> None:
        super().__init__(id, function_version)
        self.instance: Instance | None = None
        self.busy = threading.Lock()

    def start(self, env_vars: dict[str, Any]) -> None:
        self.env = {name: str(value) for name, value in env_vars.items()} | {"AWS_EC2_METADATA_DISABLED": "true"}
        if endpoint := os.environ.get("ROLLCALL_FUNCTION_ENDPOINT"):
            self.env["AWS_ENDPOINT_URL"] = endpoint
        # Without a home of its own, a function would read the user's AWS settings.
        self.env["HOME"] = os.getcwd()

    def launch(self) -> Instance:
        config = self.function_version.config
        folder = config.code.get_unzipped_code_location()
        command = [str(folder / "bootstrap")]
        if config.runtime.startswith("python"):
            command = [sys.executable, "-I", "-u", str(Path(__file__).with_name("python_runtime.py"))]
        return Instance(command, folder, self.env, Path("logs", self.function_version.id.function_name + ".log"))

    def invoke(self, payload: dict[str, str]) -> InvocationResult:
        with self.busy:
            if self.instance is None or self.instance.process.poll() is not None:
                self.instance = self.launch()
            return self.instance.invoke(payload, self.function_version.config.timeout)

    def stop(self) -> None:
        """An update lets the invocation that is under way finish."""
        with self.busy:
            if self.instance:
                self.instance.stop()

    def get_address(self) -> str:
        return "127.0.0.1"

    get_endpoint_from_executor = get_runtime_endpoint = get_address

    def get_logs(self) -> str:
        return "".join(self.instance.lines) if self.instance else ""

    @classmethod
    def prepare_version(cls, function_version: Any) -> None:
        Path("logs").mkdir(exist_ok=True)
        function_version.config.code.prepare_for_execution()

    @classmethod
    def cleanup_version(cls, function_version: Any) -> None:
        """LocalStack removes the code itself."""


class ProcessExecutorPlugin(RuntimeExecutorPlugin):
    name = "process"

    def load(self) -> type[ProcessExecutor]:
        return ProcessExecutor
