"""Starts `sparseflow serve` on the loopback address, on ports that the system picks, and calls it."""

import base64
import http.client
import json
import os
import resource
import select
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from program import BUILD, PROGRAM, ProgramTest

HOST = "127.0.0.1"
# No test waits longer for anything. It is generous, so that a busy machine or a sanitizer fails none.
PATIENCE = 60
CMAKE_CACHE = BUILD / "CMakeCache.txt"  # an installed copy has none
IS_SANITIZED = CMAKE_CACHE.exists() and "SPARSEFLOW_SANITIZE:STRING=\n" not in CMAKE_CACHE.read_text()
# gRPC's library is not built for ThreadSanitizer, which therefore cannot see how its threads synchronise.
SANITIZER_OPTIONS = {
    "TSAN_OPTIONS": f"allocator_may_return_null=1:suppressions={Path(__file__).with_name('grpc.supp')}",
    "ASAN_OPTIONS": "allocator_may_return_null=1",
}


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


def read_response(connection):
    """The status and the JSON of the next response on a socket."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def post_head(path, length, *headers):
    lines = [f"POST {path} HTTP/1.1", f"Host: {HOST}", f"Content-Length: {length}", *headers]
    return "".join(line + "\r\n" for line in lines).encode() + b"\r\n"


class Server:
    """As a context manager, it checks that the server ends well, which under a sanitizer means without a report."""

    def __init__(self, *words, folder=None, memory_cap=None):
        def limit_memory():
            resource.setrlimit(resource.RLIMIT_DATA, (memory_cap, memory_cap))

        self.log_file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [PROGRAM, "serve", "--rest-port", "0", "--json", *map(str, words)],
            cwd=folder,
            env=os.environ | SANITIZER_OPTIONS,
            stdout=subprocess.PIPE,
            stderr=self.log_file,
            # A sanitizer's shadow memory would count.
            preexec_fn=limit_memory if memory_cap and not IS_SANITIZED else None,
        )
        with self.process.stdout as output:
            line = output.readline() if select.select([output], [], [], PATIENCE)[0] else b""
        if not line:
            self.process.kill()
            self.process.wait()
            with self.log_file:
                raise AssertionError(f"the server did not start: {self.log()}")
        announced = json.loads(line)
        assert announced["host"] == HOST
        self.port, self.grpc_port = announced["rest_port"], announced["grpc_port"]
        self.url = f"http://{HOST}:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, f"status {self.process.returncode}: {self.log()}"
        finally:
            self.process.kill()
            self.log_file.close()

    def log(self):
        return Path(self.log_file.name).read_text(errors="replace")

    def connect(self):
        return socket.create_connection((HOST, self.port), PATIENCE)

    def client(self):
        return http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)

    def fetch(self, method, path, body=None, headers=None, client=None):
        """The status and the text. A path without a slash first is under /v1/models."""
        connection = client or self.client()
        try:
            connection.request(method, path if path[0] == "/" else f"/v1/models/{path}", body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            if client is None:
                connection.close()

    def ask(self, path, body=None, **options):
        """The status and the JSON. With a body it is a POST."""
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        status, text = self.fetch("GET" if body is None else "POST", path, sent, **options)
        return status, json.loads(text)

    def answer(self, path, body=None, **options):
        status, answer = self.ask(path, body, **options)
        assert status == 200, f"{path}: {status} {answer}"
        return answer

    def states(self, name):
        """By version."""
        listed = self.ask(name)[1].get("model_version_status", [])
        return {int(status["version"]): status["state"] for status in listed}

    def resident_bytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * resource.getpagesize()


class ServerTest(ProgramTest):
    def serve(self, *words, **options):
        return self.enterContext(Server(*words, folder=self.folder, **options))

    def assert_refused(self, found, status, *phrases):
        self.assertEqual((found[0], list(found[1])), (status, ["error"]), found[1])
        for phrase in phrases:
            self.assertIn(phrase, found[1]["error"])


def nested_lists(tensor):
    """A recorded tensor as a request spells it."""
    if tensor["dtype"] == "string":
        values = [{"b64": base64.b64encode(value.encode("latin-1")).decode()} for value in tensor["values"]]
    else:
        values = [float(value) if isinstance(value, str) else value for value in tensor["values"]]
    for size in reversed(tensor["shape"]):
        values = [values[at : at + size] for at in range(0, len(values), size)]
    return values[0]
