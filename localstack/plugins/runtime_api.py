"""Lambda's runtime API, from which one function process takes its events."""

import queue
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    body: bytes
    failed: bool


class RuntimeAPI(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.events: queue.Queue[tuple[dict[str, str], bytes] | None] = queue.Queue()
        self.outcomes: queue.Queue[Outcome] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def send(self, request: dict[str, str], deadline: float) -> None:
        headers = {
            "Aws-Request-Id": request["invoke-id"],
            "Invoked-Function-Arn": request["invoked-function-arn"],
            "Trace-Id": request["trace-id"],
            "Deadline-Ms": str(int(deadline * 1000)),
        }
        self.events.put(({"Lambda-Runtime-" + name: value for name, value in headers.items()}, request["payload"].encode()))

    def close(self) -> None:
        self.events.put(None)
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: RuntimeAPI
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """The process asks for its next event."""
        if event := self.server.events.get():
            self.answer(200, *event)

    def do_POST(self) -> None:
        """The process reports a result or an error."""
        self.server.outcomes.put(Outcome(self.read_body(), failed=self.path.endswith("/error")))
        self.answer(202, {}, b"")

    def read_body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        # The Go runtime streams its result in chunks, and trailers may follow them.
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return bytes(body)

    def answer(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The function's own log has each invocation."""
