"""gRPC, with curl as the client. `./dev peers serving` checks the messages against tensorflow-serving-api's."""

import re
import select
import struct
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

from program import BUILD
from protobuf import field, fields_of, float_tensor, model_spec
from serving import HOST, PATIENCE, read_response, wait_until
from test_limits import MEGABYTE, LimitsTest

PREDICT = "PredictionService/Predict"
HEALTH = "/grpc.health.v1.Health/Check"
SERVING, NOT_SERVING = field(1, 1), field(1, 2)
OK, INVALID_ARGUMENT, NOT_FOUND, RESOURCE_EXHAUSTED = 0, 3, 5, 8
FAILED_PRECONDITION, UNIMPLEMENTED, UNAVAILABLE = 9, 12, 14


def call(server, method, request, *headers):
    """The status, and the response or else the error's text. A method without a slash first is TensorFlow Serving's."""
    command = [
        "curl",
        "--no-progress-meter",
        "--noproxy",
        "*",
        "--http2-prior-knowledge",
        "--dump-header",
        "/dev/stderr",
    ]
    command += ["-H", "content-type: application/grpc", "-H", "te: trailers", "--data-binary", "@-"]
    command += [word for header in headers for word in ("-H", header)]
    path = method if method[0] == "/" else f"/tensorflow.serving.{method}"
    url = f"http://{HOST}:{server.grpc_port}{path}"
    framed = struct.pack(">BI", 0, len(request)) + request
    done = subprocess.run([*command, url], input=framed, capture_output=True, timeout=PATIENCE)
    answered = dict(re.findall(r"^(grpc-\w+): (.*)\r$", done.stderr.decode(), re.M))
    # curl does not show the trailers of a server that has said that it is going away.
    status = int(answered["grpc-status"]) if "grpc-status" in answered else None
    return status, unquote(answered.get("grpc-message", "")) if status else done.stdout[5:]


def predict_request(name, signature, tensor, more=b""):
    return field(1, model_spec(name, signature)) + field(2, field(1, "x") + field(2, tensor)) + more


def lone_floats(response):
    """Those in float_val."""
    [output] = fields_of(response)[1]
    [packed] = fields_of(fields_of(output)[2][0])[5]
    return [value for (value,) in struct.iter_unpack("<f", packed)]


@unittest.skipUnless((BUILD / "lib/libsparseflow-grpc.so").exists(), "this build has no gRPC")
class Grpc(LimitsTest):
    def assert_status(self, found, status, phrase):
        self.assertEqual(found[0], status, found[1])
        self.assertIn(phrase, found[1])

    def test_calls_in_parallel_keep_their_answers(self):
        server = self.serve("echo", "--port", 0)

        def echoed(number):
            status, response = call(server, PREDICT, predict_request("echo", "float", float_tensor([3], [number, 0.5])))
            return status, lone_floats(response)

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(echoed, range(16))), [(OK, [number, 0.5, 0.5]) for number in range(16)])
        self.assertIn('requests_total{model="echo",version="1"} 16', server.fetch("GET", "/metrics")[1])
        status, response = call(server, "ModelService/GetModelStatus", field(1, model_spec("echo")))
        self.assertEqual((status, fields_of(fields_of(response)[1][0])), (OK, {1: [1], 2: [30], 3: [b""]}))

    def test_mistakes_and_limits(self):
        server = self.serve("echo", "--grpc-port", 0, "--max-body-mb", 1)
        one = float_tensor([1], [1])
        for request, status, phrase in (
            (predict_request("other", "float", one), NOT_FOUND, '"other"'),
            (predict_request("echo", "other", one), FAILED_PRECONDITION, '"other"'),
            (predict_request("echo", "int32", one), INVALID_ARGUMENT, '"x" is float32, but must be int32'),
            (predict_request("echo", "float", float_tensor([1], [1, 2])), INVALID_ARGUMENT, '"x"'),
            (predict_request("echo", "float", float_tensor([-1], [])), INVALID_ARGUMENT, '"x"'),
            (predict_request("echo", "float", one, field(3, "FLOAT:0")), INVALID_ARGUMENT, "no output"),
            (predict_request("echo", "float", one)[:-2], INVALID_ARGUMENT, ""),
            (b"", INVALID_ARGUMENT, "no model"),
            (predict_request("echo", "float", float_tensor([2**30], [1])), RESOURCE_EXHAUSTED, "repeat one value"),
            (predict_request("echo", "float", one, field(99, bytes(MEGABYTE))), RESOURCE_EXHAUSTED, "larger than"),
        ):
            with self.subTest(phrase):
                self.assert_status(call(server, PREDICT, request), status, phrase)
        self.assert_status(call(server, "PredictionService/Other", b""), UNIMPLEMENTED, "Other")
        self.assertRaisesRegex(AssertionError, "cannot listen", self.serve, "echo", "--grpc-port", server.grpc_port)

    def test_large_calls_share_a_budget(self):
        self.write_slow_model()
        server = self.serve("echo", "slow", "--grpc-port", 0, "--max-body-mb", 1, "--max-buffered-mb", 1)
        one, padding = float_tensor([1], [1]), field(99, bytes(MEGABYTE * 2 // 3))
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(call, server, PREDICT, predict_request("slow", "", one, padding))
            pipe = self.open_pipe()
            refused = call(server, PREDICT, predict_request("echo", "float", one, padding))
            small = call(server, PREDICT, predict_request("echo", "float", one))
            self.release(pipe)
            self.assertEqual((running.result()[0], small[0]), (OK, OK))
        self.assert_status(refused, UNAVAILABLE, "--max-buffered-mb")
        self.assertEqual(call(server, PREDICT, predict_request("echo", "float", one, padding))[0], OK)

    def test_health_checks_work_while_the_queue_takes_nothing(self):
        server = self.serve("echo", "--grpc-port", 0, "--enable_grpc_healthcheck_service=true")
        for service in ("", "tensorflow.serving.PredictionService"):
            self.assertEqual(call(server, HEALTH, field(1, service)), (OK, SERVING))
        self.assert_status(call(server, HEALTH, field(1, "other")), NOT_FOUND, '"other"')
        self.assertEqual(call(self.serve("--model_base_path=absent", "--port", 0), HEALTH, b""), (OK, NOT_SERVING))

        self.write_slow_model()
        server = self.serve("slow", "--grpc-port", 0, "--threads", 1, "--max-queue", 1)
        # Three workers and one place.
        waiting = [self.send_slow(server) for _ in range(5)]
        pipe = self.open_pipe()
        self.assert_refused(read_response(select.select(waiting, [], [], PATIENCE)[0][0]), 503, "--max-queue")
        found = call(server, HEALTH, b""), call(server, "ModelService/GetModelStatus", field(1, model_spec("slow")))[0]
        self.release(pipe)
        self.assertEqual(found, ((OK, SERVING), OK))

    def test_a_call_that_waited_past_its_deadline_is_not_run(self):
        self.write_slow_model()
        server = self.serve("echo", "slow", "--grpc-port", 0, "--threads", 1)
        request = predict_request("echo", "float", float_tensor([1], [1]))
        self.assertEqual(call(server, PREDICT, request, "grpc-timeout: 1H")[0], OK)
        for _ in range(3):  # one for each worker
            self.send_slow(server)
        pipe = self.open_pipe()
        server.answer("/health")
        call(server, PREDICT, request, "grpc-timeout: 1S")
        self.release(pipe)
        dropped = 'errors_total{model="echo",version="1"} 1'
        wait_until(lambda: dropped in server.fetch("GET", "/metrics")[1], "the call to be dropped")

    def test_sigterm_waits_for_a_call(self):
        self.write_slow_model()
        server = self.serve("slow", "--grpc-port", 0)
        idle = self.send(server, b"")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(call, server, PREDICT, predict_request("slow", "", float_tensor([1], [4])))
            pipe = self.open_pipe()
            server.process.terminate()
            self.assertEqual(idle.recv(1), b"")
            self.release(pipe)
            self.assertEqual(lone_floats(running.result()[1]), [4])
        self.assertEqual(server.process.wait(PATIENCE), 0)
