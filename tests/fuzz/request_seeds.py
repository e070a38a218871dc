"""The models and the first inputs for fuzzing the server's parsers."""

import gzip
import json
import shutil
import subprocess
import sys

from program import PROGRAM, SOURCE, as_csv, houses, libsvm, purchases, reviews
from protobuf import field, float_tensor, model_spec, shape_proto
from text_graphs import write_model

sys.path.append(str(SOURCE / "tests/front/serve"))
from served_graphs import echo

HOUSES, REVIEWS, SPARSE, WORDS, ECHO, ESTIMATOR, SHOP = "1234567"
HOUSE = {"city": "Oslo", "size": 70.5, "rooms": None}
SPARSE_TENSOR = {"indices": [[0, 2], [1, 1]], "values": [0.5, 1], "dense_shape": [2, 30]}


def write_served_models(folder):
    shutil.rmtree(folder, ignore_errors=True)
    write_model(folder / ECHO, echo())
    shutil.copytree(SOURCE / "tests/models/boosted_trees_classifier/model", folder / ESTIMATOR)
    for name, data, options in (
        (HOUSES, as_csv(houses(60)), "trees --label price --ignore id --trees 3"),
        (REVIEWS, as_csv(reviews(60)), "linear --label stars --loss logistic --l2 1"),
        (SPARSE, libsvm([0, 1], 60), "linear --l2 1"),
        (WORDS, "".join(row[2] + "\n" for row in reviews(60)), "embeddings --dim 4 --epochs 1"),
        (SHOP, as_csv(purchases(9)), "recommender --user customer --item product --order day"),
    ):
        (folder / "data").write_text(data)
        subprocess.run(
            [PROGRAM, "train", *options.split(), "data", "-o", name, "--quiet"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )


def rest_seeds():
    review = {"day": "2024-03-09", "review": {"b64": "Z3JlYXQ="}}
    bodies = [
        (f"{HOUSES}:predict", {"instances": [HOUSE, ["h", "Bergen", "1,200.5", [2]]]}),
        (f"{HOUSES}/labels/stable:explain", {"inputs": {key: [value] for key, value in HOUSE.items()}}),
        (f"{HOUSES}/versions/1:regress", {"context": HOUSE, "examples": [{}, {"size": 3}]}),
        (f"{REVIEWS}:predict", {"instances": [review]}),
        (f"{REVIEWS}:classify", {"examples": [review]}),
        (f"{SPARSE}:predict", {"instances": [{"1": 0.5}, "2:1e3 7:1", [0, 1, True]]}),
        (f"{SPARSE}:explain", {"inputs": SPARSE_TENSOR}),
        (f"{WORDS}:similar", {"instances": ["box", {"tokens": ["the"], "minus": ["a"], "top": 2}]}),
        (f"{WORDS}:predict", {"instances": ["box"]}),
        (f"{SHOP}:recommend", {"instances": ["c001", {"items": ["p05"], "weights": [2], "allow": "p06"}], "top": 2}),
        (f"{SHOP}:recommend", {"user": 1, "bar": ["p01"], "explain": True}),
        (f"{SHOP}:similar", {"items": ["p05"]}),
        (f"{ECHO}:predict", {"instances": [{"number": [[1, float("nan")]], "text": "é"}] * 2}),
        *((f"{ECHO}:predict", {"signature_name": name, "inputs": [[1, 2]]}) for name in ("int8", "uint64", "half")),
        (f"{ESTIMATOR}:classify", {"context": {"age": 3}, "examples": [{"hours": [1.5], "country": ["a"]}]}),
    ]
    seeds = [f"POST /v1/models/{path} HTTP/1.1\r\n\r\n{json.dumps(body)}".encode() for path, body in bodies]
    paths = ("/", "/health", "/metrics", f"/v1/models/%3{HOUSES}", f"/v1/models/{ESTIMATOR}/metadata")
    seeds += [f"GET {path} HTTP/1.0\r\nConnection: keep-alive\r\n\r\n".encode() for path in paths]
    start, body = f"POST /v1/models/{WORDS}:predict HTTP/1.1\r\n".encode(), b'{"inputs": "box"}'
    seeds.append(start + b"Transfer-Encoding: chunked\r\n\r\n11;a=b\r\n" + body + b"\r\n0\r\nA: b\r\n\r\n")
    seeds.append(start + b"Expect: 100-continue\r\nContent-Length: 17\r\n\r\n" + body)
    seeds.append(start + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(body))
    return seeds


def grpc_seeds():
    def entries(number, named):
        return b"".join(field(number, field(1, key) + field(2, value)) for key, value in named.items())

    def integers(shape, *values):
        return field(1, 9) + field(2, shape_proto(shape)) + b"".join(field(10, value) for value in values)

    text = field(1, 7) + field(2, shape_proto([1])) + field(8, "box")
    features = {
        "city": field(1, field(1, "Oslo")),
        "size": field(2, field(1, bytes(4))),
        "rooms": field(3, field(1, 2)),
    }
    example = field(1, entries(1, features))
    sparse = {"indices": integers([1, 2], 0, 2), "values": float_tensor([1], [1]), "dense_shape": integers([2], 1, 30)}
    calls = [
        ("Predict", HOUSES, entries(2, {"city": text, "size": float_tensor([1, 1], [70]), "rooms": integers([], 2)})),
        ("Predict", SPARSE, entries(2, sparse)),
        ("Predict", SPARSE, entries(2, {"x": float_tensor([2, 3], [1])})),
        ("Predict", WORDS, entries(2, {"token": text})),
        ("Predict", ECHO, entries(2, {"text": text, "number": float_tensor([2], [1, 2])}) + field(3, "number")),
        ("Regress", HOUSES, field(2, field(2, field(1, b"") + field(2, example)))),
        ("Classify", ESTIMATOR, field(2, field(1, field(1, example)))),
        ("GetModelMetadata", ECHO, field(2, "signature_def")),
    ]
    seeds = [
        f"PredictionService/{method}\n".encode() + field(1, model_spec(name)) + rest for method, name, rest in calls
    ]
    return [*seeds, b"ModelService/GetModelStatus\n" + field(1, model_spec(ECHO) + field(4, "stable"))]


def config_seeds():
    policies = ("latest { num_versions: 2 }", "all {}", "specific { versions: [1, 2] }")
    entry = "name: 'a' base_path: \"/a\" version_labels { key: 'x' value: 1 } logging_config { a { b: 1 } }"
    return [
        f"model_config_list {{ config {{ {entry} model_version_policy {{ {one} }} }} }}".encode() for one in policies
    ]
