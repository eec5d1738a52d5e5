"""Runs LocalStack with the plugins in this folder. The package ../server starts it.

The working directory is LocalStack's own, and descriptor 3 is the socket to serve.
With --attached it ends when standard input closes, so it cannot outlive a test that is killed.
"""

import contextlib
import fcntl
import os
import signal
import sys
import threading
from typing import NoReturn

import psutil

import isolation

SERVICES = "cloudformation cloudwatch dynamodb ecr events iam kms lambda logs s3 secretsmanager sns sqs ssm sts"


def configure(port: str) -> None:
    """LocalStack reads its settings once, when it is first imported."""
    os.environ.update(
        FILESYSTEM_ROOT=os.getcwd(),
        GATEWAY_LISTEN=f"127.0.0.1:{port}",
        LOCALSTACK_HOST=f"localhost:{port}",
        SQS_ENDPOINT_STRATEGY="path",
        SERVICES=SERVICES.replace(" ", ","),
        LS_LOG="warn",
        CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES="1",  # the dashboard
        # The plugins.
        GATEWAY_SERVER="inherited",
        LAMBDA_RUNTIME_EXECUTOR="process",
        PROVIDER_OVERRIDE_DYNAMODB="moto",
        # No telemetry, no downloads, no name server and no Docker.
        DISABLE_EVENTS="1",
        SKIP_SSL_CERT_DOWNLOAD="1",
        DNS_ADDRESS="0",
        DOCKER_CMD="false",
        LEGACY_DOCKER_CLIENT="1",
        OVERRIDE_IN_DOCKER="0",
        # The mappings wait in long polls, so they need no pause between them.
        LAMBDA_EVENT_SOURCE_MAPPING_POLL_INTERVAL_SEC="0.001",
        LAMBDA_EVENT_SOURCE_MAPPING_MAX_BACKOFF_ON_EMPTY_POLL_SEC="0.001",
    )


def end(*_: object) -> NoReturn:
    """Nothing is kept from one start to the next, so there is nothing to shut down in order."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=5)
    os.killpg(0, signal.SIGKILL)  # this process, and any function that has started meanwhile
    os._exit(1)


def end_with_input() -> None:
    sys.stdin.read()
    end()


def main() -> None:
    os.setsid()
    # The lock ends with this process, so a file that is left over is never taken for a running LocalStack.
    pid_file = os.open("pid", os.O_WRONLY | os.O_CREAT, 0o600)
    fcntl.flock(pid_file, fcntl.LOCK_EX)
    os.write(pid_file, str(os.getpid()).encode())
    signal.signal(signal.SIGTERM, end)
    if "--attached" in sys.argv:
        threading.Thread(target=end_with_input, daemon=True).start()
    configure(sys.argv[1])
    isolation.install()

    from localstack.logging.setup import setup_logging_from_config
    from localstack.runtime.current import initialize_runtime
    from localstack.services.s3 import provider as s3
    from plux.runtime.filter import global_plugin_filter

    import metrics
    import rollback
    import triggers

    setup_logging_from_config()
    # This plugin would fetch a list of services, to word the error for a call that LocalStack lacks.
    global_plugin_filter.add_exclusion(name="aws-catalog-remote-state")
    # By default every LocalStack on the machine shares one folder, which only the first user may write.
    s3.DEFAULT_S3_TMP_DIR = os.path.abspath("s3")
    metrics.install()
    rollback.install()
    triggers.install()
    initialize_runtime().run()


if __name__ == "__main__":
    main()
