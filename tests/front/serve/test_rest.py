"""TensorFlow Serving's REST API, on SavedModels."""

import base64
import gzip
import json
import math
import random
import re
import subprocess
import tempfile
import time
import zlib
from contextlib import closing
from email.utils import parsedate_to_datetime
from pathlib import Path

from program import PROGRAM, SOURCE
from served_graphs import any_shape, echo, saved_model, signature, text_constant, waits_for_pipe
from serving import PATIENCE, Server, ServerTest, nested_lists, post_head, read_response
from text_graphs import node, write_model

RECORDED = [
    path.parent for kind in ("models", "deployed_models") for path in SOURCE.glob(f"tests/{kind}/*/expected.json")
]


def is_close(found, expected):
    if isinstance(expected, list):
        return isinstance(found, list) and len(found) == len(expected) and all(map(is_close, found, expected))
    if isinstance(expected, dict):
        return found == expected or found.encode() == base64.b64decode(expected["b64"])
    return math.isclose(found, expected, rel_tol=2e-5, abs_tol=2e-5) or (math.isnan(found) and math.isnan(expected))


class Rest(ServerTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        write_model(folder / "echo", echo())
        models = [f"{one.name}={one / 'model'}" for one in RECORDED]
        cls.server = cls.enterClassContext(Server(folder / "echo", f'a "b"={folder / "echo"}', *models))

    def echoed(self, dtype, text):
        return self.server.ask("echo:predict", f'{{"signature_name": "{dtype}", "inputs": {text}}}'.encode())

    def test_recorded_runs_get_tensorflows_answers(self):
        replayed = 0
        for folder in RECORDED:
            expected = json.loads((folder / "expected.json").read_text())
            for run in expected["runs"]:
                if any(0 in tensor["shape"] for tensor in [*run["inputs"].values(), *run["outputs"].values()]):
                    continue  # nested lists cannot spell every empty shape
                inputs = {key: nested_lists(tensor) for key, tensor in run["inputs"].items()}
                body = {"signature_name": run["signature"], "inputs": inputs}
                outputs = self.server.answer(f"{folder.name}:predict", body)["outputs"]
                keys = list(expected["signatures"][run["signature"]]["outputs"])
                outputs = {keys[0]: outputs} if len(keys) == 1 else outputs
                for key, tensor in run["outputs"].items():
                    self.assertTrue(is_close(outputs[key], nested_lists(tensor)), f"{folder.name} {key}")
                replayed += 1
        self.assertGreater(replayed, len(RECORDED))

    def test_values_come_back_exactly(self):
        for dtype, text in {
            "float": "[[0.1,1.0],[1e+20,-0.0],[NaN,Infinity],[-Infinity,1e-45]]",
            "double": "[0.1,0.30000000000000004,1.7976931348623157e+308,5e-324]",
            "half": "[0.5,65504.0]",
            "int8": "[-128,127]",
            "uint8": "255",
            "int32": "[[[-2147483648]]]",
            "int64": "[-9223372036854775808,9007199254740993]",
            "uint32": "[4294967295]",
            "uint64": "[18446744073709551615]",
            "bool": "[[],[]]",
            "string": '["é\\n\\u0000\\"",{"b64":"/wA="},""]',
        }.items():
            body = f'{{"signature_name": "{dtype}", "inputs": {text}}}'.encode()
            self.assertEqual(self.server.fetch("POST", "echo:predict", body), (200, f'{{"outputs":{text}}}'))

    def test_drawn_tensors_come_back_in_both_layouts(self):
        draw = random.Random(0)

        def drawn(shape, value):
            return [drawn(shape[1:], value) for _ in range(shape[0])] if shape else value()

        makers = {
            "double": lambda: draw.gauss(0, 1) * 10 ** draw.randint(-300, 300),
            "int64": lambda: draw.randint(-(2**63), 2**63 - 1),
            "string": lambda: "".join(draw.choices('a\\"\x01é😀<', k=draw.randint(0, 30))),
        }
        for _ in range(40):
            dtype = draw.choice(list(makers))
            values = drawn([draw.randint(1, 3) for _ in range(draw.randint(1, 6))], makers[dtype])
            for given, gives in (("inputs", "outputs"), ("instances", "predictions")):
                answer = self.server.answer("echo:predict", {"signature_name": dtype, given: values})
                self.assertEqual(answer, {gives: values})

    def test_named_rows_and_bytes(self):
        rows = [{"number": [1, 2], "text": "a"}, {"text": {"b64": "Yg"}, "number": [3, 4]}]
        self.assertEqual(
            self.server.answer("echo:predict", {"instances": rows})["predictions"],
            [{"number": [1, 2], "text_bytes": {"b64": "YQ=="}}, {"number": [3, 4], "text_bytes": {"b64": "Yg=="}}],
        )

    def test_an_input_with_a_default_may_be_left_out(self):
        for inputs in ({"number": 1}, 1):
            outputs = self.server.answer("echo:predict", {"signature_name": "optional", "inputs": inputs})["outputs"]
            self.assertEqual(base64.b64decode(outputs["text_bytes"]["b64"]), b"unsaid")

    def test_a_bad_value_gets_its_place(self):
        for dtype, text, *phrases in (
            ("float", '[1, "2"]', 'inputs[1] is the text "2"', "must be a number", '"x" is float32'),
            ("float", "[[1, 2], [3]]", "inputs[1] is a list of 1", "a list of 2", "ragged"),
            ("float", "[[1], [[2]]]", "inputs[1][0] is a list of 1", "one value"),
            ("float", "[[1], 2]", "inputs[1] is 2"),
            ("float", '{"x": [null]}', "inputs.x[0] is null"),
            ("float", '{"z": 1}', 'lacks the input "x"'),
            ("int32", "[1.0]", "inputs[0] is 1.0", "an integer"),
            ("int8", "128", "from -128 to 127"),
            ("uint64", "-1", "from 0 to"),
            ("int64", "9223372036854775808", "an integer"),
            ("bool", "[1]", "true or false"),
            ("string", "[3]", "must be text"),
            ("string", '[{"b64": "a!"}]', "inputs[0] is not valid base64"),
            ("nothing", "1", 'no signature "nothing"', "serving_default"),
            ("FLOAT_out:0", "1", "no signature"),
        ):
            with self.subTest(dtype=dtype, text=text):
                self.assert_refused(self.echoed(dtype, text), 400, *phrases)

    def test_a_shape_that_cannot_run_names_its_input(self):
        body = {"signature_name": "similar", "inputs": {"item": ["a"], "k": [[1, 2]]}}
        self.assert_refused(self.server.ask("module_embedding_top_k:predict", body), 400, '"k" has the shape [1, 2]')

    def test_a_bad_body_gets_its_place(self):
        row = '{"number": 1, "text": "a"}'
        for text, *phrases in (
            ("", "offset 0"),
            ('{"instances": [1,]}', "offset 17"),
            ('{"instances": [NInf]}', "offset 15"),
            ('{"inputs": 1} x', "offset 14"),
            ('{"inputs": 1}\0x', "offset 13"),
            ("[1]", "the body is a list of 1", "an object"),
            ("{}", "neither"),
            ('{"instances": [1], "inputs": 1}', "both"),
            ('{"instances": []}', "instances is an empty list"),
            ('{"signature_name": 1, "inputs": 1}', "signature_name is 1"),
            ('{"instances": [1]}', "instances[0] is 1", '"number", "text"'),
            (f'{{"instances": [{row}, 1]}}', "instances[1] is 1"),
            (f'{{"instances": [{row}, {{"number": 1}}]}}', 'instances[1] lacks the input "text"'),
            (f'{{"instances": [{row}, {{"number": [1], "text": "a"}}]}}', "instances[1].number", "ragged"),
            ('{"instances": [{"number": 1, "text": "a", "a b": 1}]}', 'the key "a b"'),
            ('{"instances": [{"number": 1, "text": "a", "text": "b"}]}', "twice"),
        ):
            with self.subTest(text=text):
                self.assert_refused(self.server.ask("echo:predict", text.encode()), 400, *phrases)

    def test_paths(self):
        body = {"signature_name": "int32", "instances": [7]}
        for path in ("echo/versions/1:predict", "/V1/Models/echo:PREDICT", "a%20%22b%22:predict?x=1"):
            self.assertEqual(self.server.answer(path, body), {"predictions": [7]})
        self.assert_refused(self.server.ask("other:predict", body), 404, '"other"')
        self.assert_refused(self.server.ask("..%2Fecho:predict", body), 404)
        self.assert_refused(self.server.ask("echo/versions/2:predict", body), 404, "version 2")
        self.assert_refused(self.server.ask("echo/versions/2"), 404)
        self.assert_refused(self.server.ask("echo/labels/new:predict", body), 400, '"new"')
        self.assert_refused(self.server.ask("echo:guess", body), 400, "Malformed")
        self.assert_refused(self.server.ask("echo/versions/99999999999999999999"), 400)
        self.assert_refused(self.server.ask("/etc/passwd"), 404)
        self.assert_refused(self.server.ask("%ff"), 404)
        self.assert_refused(self.server.ask("echo:predict"), 405, "POST")
        self.assert_refused(self.server.ask("echo", body), 405, "GET")
        for verb in ("explain", "similar", "recommend"):
            self.assert_refused(self.server.ask(f"echo:{verb}", body), 400, "another kind")

    def test_status_and_metadata(self):
        status = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        self.assertEqual(self.server.answer("echo"), {"model_version_status": [status]})
        answer = self.server.answer("boosted_trees_regressor/metadata")
        self.assertEqual(
            answer["model_spec"], {"name": "boosted_trees_regressor", "signature_name": "", "version": "1"}
        )
        described = answer["metadata"]["signature_def"]["signature_def"]["serving_default"]
        self.assertEqual(described["method_name"], "tensorflow/serving/regress")
        self.assertEqual(described["inputs"]["inputs"]["dtype"], "DT_STRING")
        shape = {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}
        self.assertEqual(described["inputs"]["inputs"]["tensor_shape"], shape)

    def examples_for(self, name):
        """Two of them, with each feature that the model parses."""
        features = self.server.answer(f"{name}/metadata")["metadata"]["example_features"]["serving_default"]
        values = {"float32": (1, 40.5), "int64": (0, 1), "string": ("a", "b")}
        return [{one["name"]: [values[one["dtype"]][row]] * abs(one["width"]) for one in features} for row in (0, 1)]

    def test_classify_and_regress_agree_with_predict_on_the_command_line(self):
        for name, verb in (("boosted_trees_classifier", "classify"), ("boosted_trees_regressor", "regress")):
            examples = self.examples_for(name)
            cells = [[" ".join(map(str, values)) for values in example.values()] for example in examples]
            rows = self.predictions(
                SOURCE / "tests/models" / name / "model", self.write("a.csv", [list(examples[0]), *cells])
            )
            results = self.server.answer(f"{name}:{verb}", {"examples": examples})["results"]
            for row, result in zip(rows, results, strict=True):
                if verb == "regress":
                    self.assertAlmostEqual(result, float(row["outputs"]), places=4)
                    continue
                for position, (label, score) in enumerate(result):
                    self.assertEqual(label, row[f"classes_{position}"])
                    self.assertAlmostEqual(score, float(row[f"scores_{position}"]), places=5)
            self.assertNotEqual(results[0], results[1])
            with_context = {"context": examples[0], "examples": [{}, examples[1]]}
            self.assertEqual(self.server.answer(f"{name}:{verb}", with_context)["results"], results)

    def test_bad_examples_get_their_place(self):
        example = self.examples_for("boosted_trees_regressor")[1]
        name = next(key for key, values in example.items() if values[0] == 40.5)
        for body, *phrases in (
            ({}, '"examples"'),
            ({"examples": [example, 1]}, "examples[1] is 1"),
            ({"examples": [example | {name: "old"}]}, f"examples[0].{name}", "a number"),
            ({"examples": [example], "context": []}, "context is an empty list"),
        ):
            self.assert_refused(self.server.ask("boosted_trees_regressor:regress", body), 400, *phrases)
        self.assert_refused(
            self.server.ask("boosted_trees_regressor:classify", {"examples": [example]}), 400, "not one for"
        )

    def test_metrics_count_requests_and_errors(self):
        def counts():
            text = self.server.fetch("GET", "/metrics")[1]
            labels = re.escape(r'{model="a \"b\"",version="1"')
            names = ("requests_total", "errors_total", "request_duration_seconds_count")
            found = [int(re.search(rf"^sparseflow_{name}{labels}}} (\d+)$", text, re.M)[1]) for name in names]
            return found, [int(count) for count in re.findall(rf"_bucket{labels},le=\S+ (\d+)$", text, re.M)]

        before, _ = counts()
        for value in (1, 2, "three"):
            self.server.ask("a%20%22b%22:predict", {"signature_name": "int32", "inputs": value})
        after, buckets = counts()
        self.assertEqual([now - then for now, then in zip(after, before, strict=True)], [3, 1, 3])
        self.assertEqual((buckets, buckets[-1]), (sorted(buckets), after[0]))

    def test_the_ways_of_sending_a_body(self):
        body, expected = b'{"signature_name": "int32", "inputs": 7}', (200, {"outputs": 7})
        head = post_head("/v1/models/echo:predict", len(body))
        self.assertEqual(self.server.ask("echo:predict", b"\xef\xbb\xbf" + body), expected)
        packed = {"headers": {"Content-Encoding": "gzip"}}
        self.assertEqual(self.server.ask("echo:predict", gzip.compress(body), **packed), expected)
        self.assert_refused(self.server.ask("echo:predict", gzip.compress(body)[:-3], **packed), 400, "gzip")
        self.assertEqual(self.server.fetch("POST", "echo:predict", iter([body[:9], body[9:]]))[1], '{"outputs":7}')
        self.assertEqual(self.server.fetch("HEAD", "/health"), (200, ""))
        with self.server.connect() as connection:
            for byte in head + body:
                connection.sendall(bytes([byte]))
            self.assertEqual(read_response(connection), expected)
            connection.sendall(post_head("/v1/models/echo:predict", len(body), "Expect: 100-continue"))
            self.assertEqual(connection.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
            connection.sendall(body)
            self.assertEqual(read_response(connection), expected)
            connection.sendall((head + body + b"\r\n") * 50 + b"GET /health HTTP/1.0\r\n\r\n")
            with connection.makefile("rb") as rest:
                self.assertEqual(rest.read().count(b'{"outputs":7}'), 50)

    def test_whole_urls_other_codings_and_the_date(self):
        body = b'{"signature_name": "int32", "inputs": 7}'
        with closing(self.server.client()) as client:
            for coding, sent in (("x-gzip", gzip.compress(body)), ("deflate", zlib.compress(body)), ("utf-8", body)):
                url = f"{self.server.url}/v1/models/echo:predict"
                client.request("POST", url, sent, {"Content-Encoding": coding})
                response = client.getresponse()
                self.assertEqual(response.read(), b'{"outputs":7}')
                date = parsedate_to_datetime(response.getheader("Date"))
                self.assertAlmostEqual(date.timestamp(), time.time(), delta=PATIENCE)

    def test_what_is_not_http_is_refused(self):
        for text in (
            b"\x16\x03\x01 hello\r\n\r\n",
            b"POST /health HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
            b"POST /health HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
            b"POST /health HTTP/1.1\r\nTransfer-Encoding: other\r\n\r\n",
        ):
            with self.server.connect() as connection:
                connection.sendall(text)
                self.assert_refused(read_response(connection), 400, "HTTP")


class Starting(ServerTest):
    def assert_does_not_start(self, words, *phrases, status=1):
        self.assert_fails(f"serve --rest-port 0 {words}", *phrases, status=status)

    def test_mistakes_in_the_command(self):
        write_model(self.folder / "echo", echo())
        self.assert_does_not_start("", "name a model", status=2)
        self.assert_does_not_start("echo echo/", "two models", status=2)
        self.assert_does_not_start("a:b=echo", "cannot be the name", status=2)
        self.assert_does_not_start("absent", "cannot open absent")
        self.assert_does_not_start(self.write("junk", "a,b\n"), "junk")
        self.assert_does_not_start(f"--model_config_file {self.write('c', 'model_config_list {{ x')}", "c:1")
        self.assert_does_not_start(f"echo --rest-port {self.serve('echo').port}", "cannot listen", "in use")

    def test_the_flags_of_tensorflow_serving(self):
        write_model(self.folder / "base/00000012", echo())
        server = self.serve("--model_name=m", "--model_base_path=base", "--rest_api_port=0")
        self.assertEqual(server.states("m"), {12: "AVAILABLE"})

    def test_a_graph_that_would_leave_its_folder_is_refused(self):
        x, y = {"x": ("x", "DT_STRING")}, {"y": ("y", "DT_STRING")}
        start = any_shape("x", "DT_STRING") + text_constant("names", "v", "dim { size: 1 }")
        start += text_constant("slices", "", "dim { size: 1 }") + text_constant("path", self.folder / "written")
        strings = {"dtypes": "list { type: DT_STRING }"}
        gives_x = node("y", "Identity", "x", "^effect", T="type: DT_STRING")
        effects = {
            "saves": (node("effect", "SaveV2", "path", "names", "slices", "x", **strings), "write a file"),
            "prints": (node("effect", "PrintV2", "x", output_stream=f's: "file://{self.folder}/written"'), "write a"),
            "restores": (node("effect", "RestoreV2", "path", "names", "slices", **strings), "outside"),
            "is_told_where": (node("effect", "RestoreV2", "x", "names", "slices", **strings), "outside"),
        }
        for name, (effect, phrase) in effects.items():
            harmless = signature("serving_default", x, {"y": ("x", "DT_STRING")})
            write_model(self.folder / name, saved_model(start + effect + gives_x, harmless, signature("other", x, y)))
            self.assert_does_not_start(name, '"effect"', '"other"', phrase)
        self.assertEqual(list(self.folder.glob("written*")), [])

        self.write("secret", "a\n")
        write_model(self.folder / "climbs", waits_for_pipe(self.folder / "climbs/../secret"))
        self.assert_does_not_start("climbs", "outside")
        write_model(self.folder / "links", waits_for_pipe(self.folder / "links/words"))
        (self.folder / "links/words").symlink_to(self.folder / "secret")
        self.assert_does_not_start("links", "outside")
        write_model(self.folder / "stays", waits_for_pipe(self.folder / "stays/words"))
        self.write("stays/words", "a\n")
        self.assertEqual(self.serve("stays").answer("stays:predict", {"inputs": 1}), {"outputs": 1})

    def test_trying_a_model_leaves_its_variables_alone(self):
        floats = {"T": "type: DT_FLOAT"}
        one = node("one", "Const", dtype="type: DT_FLOAT", value="tensor { dtype: DT_FLOAT float_val: 1 }")
        graph = one + node("v", "VariableV2", dtype="type: DT_FLOAT", shape="shape {}")
        graph += node("init", "Assign", "v", "one", **floats) + node("y", "AssignAdd", "v", "one", **floats)
        init = 'collection_def { key: "saved_model_main_op" value { node_list { value: "init" } } }'
        write_model(
            self.folder / "counter",
            saved_model(graph, signature("serving_default", {}, {"y": ("y", "DT_FLOAT")}), init),
        )
        server = self.serve("counter")
        self.assertEqual([server.answer("counter:predict", {"inputs": {}})["outputs"] for _ in range(2)], [2, 3])

    def test_only_the_command_that_asks_for_grpc_loads_it(self):
        write_model(self.folder / "echo", echo())
        self.assertNotIn("grpc", Path(f"/proc/{self.serve('echo').process.pid}/maps").read_text())
        self.assertNotIn("boost", subprocess.check_output(["ldd", PROGRAM], text=True, timeout=PATIENCE))
