"""Fuzzes each parser from seeds of our own. Start it through `./dev fuzz`. Findings are kept in build/fuzz."""

import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
from program import SOURCE, as_csv, houses, libsvm, reviews
from request_seeds import config_seeds, grpc_seeds, rest_seeds, write_served_models
from text_graphs import meta_graph, scaling

FOLDER = SOURCE / "build/fuzz"
MODELS = SOURCE / "tests/models"
DEPLOYED = SOURCE / "tests/deployed_models"


def recorded_strings(family, op, argument):
    for line in (SOURCE / f"tests/conformance/{family}.jsonl").read_text().splitlines():
        for step in json.loads(line)["steps"]:
            if step["op"] == op:
                yield from (
                    value.encode("latin-1")
                    for value in step["inputs"][argument].get("values", [])
                    if isinstance(value, str)
                )


def seeds():
    table = as_csv(houses(12))
    odd = "sep=;\nA title\n\ny;share;cost;day;note\n"
    odd += '1;"1,5%";€1.200,50;3 Feb 2024;"a\n""b"""\n0;2%;€7;13/02/2024 10:30;x\n'
    unmarked = [path.read_bytes().partition(b"\x1a\n")[2] for path in (SOURCE / "tests/formats").glob("*.v[0-9]")]
    bodies = [file[:1] + file[4:-4] for file in unmarked]  # the version's low byte, and what the checksum covers
    indices = [path for path in MODELS.glob("*/model/variables/*.index") if len(list(path.parent.iterdir())) == 2]
    examples = json.loads((MODELS / "linear_sdca_classifier/expected.json").read_text())["runs"][0]["inputs"][
        "examples"
    ]
    return {
        "table": [
            table.encode(),
            gzip.compress(table.encode()),
            # A Zstandard frame whose one block is not compressed.
            b"\x28\xb5\x2f\xfd\x00\x38" + (8 * len(table.encode()) + 1).to_bytes(3, "little") + table.encode(),
            table.encode("utf-16"),
            as_csv(reviews(9)).encode(),
            odd.encode(),
        ],
        "json_lines": [
            b'{"y":1,"x":-2.5e3,"day":1700006400000,"tags":["a",7,null]}\n{"y":0,"x":NaN,"note":"\\u00e9","ok":true}\n',
            b'{"y":"a","x":1}\r\n\n{"y":"b","x":null,"deep":{"a":[[1.5],{}]}}',
        ],
        "libsvm": [
            libsvm([0, 1], 9).encode(),
            b"2 qid:1 1:3\n0 qid:2 1:1\n0 qid:1 2:1\n1.5 qid:2 2:4\n",
            b"12 30 3\n" + libsvm(["0,2", 1, "", "1,1,2"], 12).encode(),
            b"+1 qid:3 9:1e3 2:nan # note\r\n-1 18446744073709551615:.5\n",
        ],
        "text": ["a b\u00a0c é\nb a 3.5\n".encode(), b": title\na b c d\nb a d c\n"],
        "events": [
            b"user,item,day,n\na,x,2024-01-02,1\na,y,2024-01-03,2\nb,x,2024-01-02,0\n" + b"\n" * n for n in range(6)
        ],
        "model": bodies,
        "checkpoint": [],  # the fuzzer writes its own
        "graph": [path.read_bytes() for path in sorted(MODELS.glob("*/model/*.pb"), key=os.path.getsize)[:4]]
        + [(DEPLOYED / "module_composite_inputs/model/saved_model.pb").read_bytes()],
        "text_graph": [
            scaling(2).encode(),
            meta_graph(scaling(2)).encode(),
            (DEPLOYED / "tf1_composite_text/model/saved_model.pbtxt").read_bytes(),
        ],
        "bundle": [
            path.read_bytes() + b"CUT!" + next(path.parent.glob("*.data*")).read_bytes()[:4000] for path in indices
        ]
        + [b"\x08\x07\x12\x04\x12\x02\x08\x02\x28\x08CUT!\x01\x01abcdxy"],
        "example": [value.encode("latin-1") for value in examples["values"]],
        "rest": rest_seeds(),
        "grpc": grpc_seeds(),
        "model_config": config_seeds(),
        "ensemble": list(recorded_strings("boosted_trees", "BoostedTreesCreateEnsemble", 2)),
    }


def is_clean(parser, inputs, seconds):
    corpus = FOLDER / parser
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (corpus / f"seed{number}").write_bytes(content)
    # A tensor that is too large is an Error, so its allocation must fail and not end the run.
    environment = {
        **os.environ,
        "SPARSEFLOW_PARSER": parser,
        "SPARSEFLOW_SERVED_MODELS": str(FOLDER / "served"),
        "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=512:quarantine_size_mb=64",
    }
    if parser == "checkpoint":
        environment["SPARSEFLOW_CHECKPOINT_SEEDS"] = str(corpus)
    options = [
        f"-max_total_time={seconds}",
        "-timeout=20",
        "-malloc_limit_mb=2000000000",
        f"-artifact_prefix={corpus}-",
    ]
    with (FOLDER / f"{parser}.log").open("w") as log:
        status = subprocess.run(
            [SOURCE / "build/address/bin/fuzzer", *options, corpus], env=environment, stderr=log
        ).returncode
    print(parser, Path(log.name).read_text(errors="replace").splitlines()[-1], flush=True)
    return status == 0


def main():
    write_served_models(FOLDER / "served")
    inputs, seconds = seeds(), int(sys.argv[1]) if len(sys.argv) > 1 else 600
    with ThreadPoolExecutor(int(os.environ.get("SPARSEFLOW_FUZZERS", len(os.sched_getaffinity(0))))) as pool:
        results = list(pool.map(lambda parser: is_clean(parser, inputs[parser], seconds), sys.argv[2:] or inputs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
