"""Stands in for Lambda's Python runtime, in which the custom resources' code runs."""

import importlib
import json
import os
import sys
from types import SimpleNamespace
from urllib.request import urlopen


def main() -> None:
    """An exception ends the process, which fails the invocation and leaves its traceback in the log."""
    sys.path.insert(0, os.environ["LAMBDA_TASK_ROOT"])
    module, name = os.environ["_HANDLER"].rsplit(".", 1)
    handler = getattr(importlib.import_module(module), name)
    api = f"http://{os.environ['AWS_LAMBDA_RUNTIME_API']}/2018-06-01/runtime/invocation"
    while True:
        with urlopen(f"{api}/next") as request:
            event, request_id = json.load(request), request.headers["Lambda-Runtime-Aws-Request-Id"]
        context = SimpleNamespace(aws_request_id=request_id, log_stream_name=os.environ["AWS_LAMBDA_LOG_STREAM_NAME"])
        urlopen(f"{api}/{request_id}/response", json.dumps(handler(event, context)).encode()).close()


if __name__ == "__main__":
    main()
