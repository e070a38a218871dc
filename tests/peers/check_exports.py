"""ONNX Runtime and TensorFlow give our predictions from our exports, also for missing values and unseen categories."""

import argparse
import csv
import datetime
import gzip
import io
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from export_runtimes import RUNTIMES
from export_tables import Case, own_cases
from program import PROGRAM, as_csv

MAX_NEW_ROWS = 1000
CHANGED_ROWS = 200
EPOCH = datetime.datetime(1970, 1, 1)


def run(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def text_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return file.read()


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def cases_in(folder):
    """NAME.train.csv is tried on NAME.test.csv, and any other table or LIBSVM file on itself."""
    for path in sorted([*folder.glob("*.csv*"), *folder.glob("*.svm*")]):
        if ".test." in path.name:
            continue
        name = path.name.split(".csv")[0].split(".svm")[0].removesuffix(".train")
        training, new = text_of(path), text_of(path.with_name(path.name.replace(".train.", ".test.")))
        if ".svm" in path.name:
            options = "--loss ranking" if " qid:" in training else ""
            yield Case(name, training, "".join(new.splitlines(keepends=True)[:MAX_NEW_ROWS]), options)
        else:
            yield Case(name, rows_of(training), rows_of(new)[: 1 + MAX_NEW_ROWS])


def with_changed_rows(rows, kinds):
    """Adds rows with missing values, and with categories and words that training did not have."""
    header, *body = rows
    draw = random.Random(0)

    def changed(name, cell):
        if name not in kinds or draw.random() < 0.7:
            return cell
        return draw.choice(["", "Never seen"]) if kinds[name] in ("category", "text", "tags") else ""

    more = [list(map(changed, header, draw.choice(body))) for _ in range(CHANGED_ROWS)]
    return [*rows, *more, ["" if name in kinds else cell for name, cell in zip(header, body[0], strict=True)]]


def number_of(cell, kind):
    if cell in ("", "NA"):
        return np.nan
    if kind == "date":
        return (datetime.datetime.fromisoformat(cell).replace(tzinfo=None) - EPOCH).total_seconds()
    return float({"false": 0, "true": 1, "no": 0, "yes": 1}.get(cell.lower(), cell))


def table_inputs(rows, kinds, dtypes):
    columns = {name: list(map(str, cells)) for name, *cells in zip(*rows, strict=True)}
    inputs = {}
    for name, dtype in dtypes.items():
        column = name if name in columns else name.removesuffix("_column")
        cells = columns[column]
        inputs[name] = np.array(cells if dtype is object else [number_of(c, kinds.get(column)) for c in cells], dtype)
    return inputs


def sparse_inputs(lines):
    pairs = [(row, *pair.split(":")) for row, line in enumerate(lines) for pair in line.split()[1:]]
    entries = [pair for pair in pairs if pair[1] != "qid"]
    return {
        "indices": np.array([(row, int(index)) for row, index, _ in entries], np.int64).reshape(-1, 2),
        "values": np.array([value for _, _, value in entries], np.float32),
        "dense_shape": np.array([len(lines), 2**32], np.int64),
    }


def error_of(outputs, header, expected, tolerance):
    """The largest difference, as a share of the largest value. It raises if a class is wrong."""
    if len(header) == 1:
        values = np.array(expected[:, 0], float)
        assert set(outputs) == {"prediction"} and outputs["prediction"].shape == values.shape
        return np.abs(outputs["prediction"] - values).max(initial=0) / np.abs(values).max(initial=1e-30)

    values = np.array(expected[:, 1:], float)
    ordered = np.sort(values if values.shape[1] > 1 else np.c_[values, 0 * values], axis=1)
    is_clear = ordered[:, -1] - ordered[:, -2] > tolerance
    assert (outputs["prediction"] == expected[:, 0])[is_clear].all(), "another class is predicted"
    assert ("probabilities" in outputs) == header[1].startswith("probability_")
    if "probabilities" not in outputs:
        return 0
    assert outputs["probabilities"].shape == values.shape
    return np.abs(outputs["probabilities"] - values).max(initial=0)


class Check:
    def __init__(self, arguments, scratch):
        self.program = arguments.program
        self.models = arguments.models or scratch
        self.scratch = scratch

    def write(self, name, content):
        (self.scratch / name).write_bytes((content if isinstance(content, str) else as_csv(content)).encode())
        return self.scratch / name

    def model_of(self, case, trainer):
        model = self.models / f"{case.name}.{trainer}.model"
        if not model.exists():
            label = [] if isinstance(case.training, str) else ["--label", case.training[0][0]]
            training = self.write("training", case.training)
            run(self.program, "train", trainer, training, *label, *case.options.split(), "-o", model)
        return model

    def compare(self, case, trainer, runtime_type):
        """Gives a line to print, and raises if the runtime disagrees."""
        model = self.model_of(case, trainer)
        described = json.loads(run(self.program, "inspect", model, "--json"))
        is_sparse = isinstance(case.new, str)
        kinds = {} if is_sparse else {column["name"]: column["kind"] for column in described["columns"]}
        new = case.new if is_sparse else with_changed_rows(case.new, kinds)
        header, *predicted = rows_of(run(self.program, "predict", model, self.write("new", new), "--raw-text"))
        expected = np.array(predicted, object)

        path = self.scratch / runtime_type.format
        run(self.program, "export", model, "--format", runtime_type.format, "-o", path)
        start = time.perf_counter()
        runtime = runtime_type(path)
        load_seconds = time.perf_counter() - start

        errors = []
        count = len(expected)
        for begin, end in [(0, 0), (0, 1), (count - 1, count), (0, count)]:
            if is_sparse:
                inputs = sparse_inputs(new.splitlines()[begin:end])
            else:
                inputs = table_inputs([new[0], *new[1 + begin : 1 + end]], kinds, runtime.dtypes)
            start = time.perf_counter()
            outputs = runtime.run(inputs)
            run_seconds = time.perf_counter() - start
            errors.append(error_of(outputs, header, expected[begin:end], runtime.tolerance))
        assert all(error <= runtime.tolerance for error in errors), f"the errors are {errors}"
        assert len(header) == 1 or runtime.classes(outputs) == described["classes"]
        return f"error {max(errors):.0e}, loaded in {load_seconds:.2f} s, {1e6 * run_seconds / count:.1f} µs a row"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tables whose names start so")
    parser.add_argument("--tables", type=Path, help="a folder of tables, whose first columns are the labels")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models from one run to the next")
    parser.add_argument("--format", choices=[runtime.format for runtime in RUNTIMES])
    parser.add_argument("--program", default=PROGRAM)
    arguments = parser.parse_args()
    csv.field_size_limit(sys.maxsize)
    runtimes = [runtime for runtime in RUNTIMES if arguments.format in (None, runtime.format)]

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(arguments, Path(scratch))
        for case in cases_in(arguments.tables) if arguments.tables else own_cases():
            if not case.name.startswith(tuple(arguments.names or [""])):
                continue
            for trainer, runtime in ((trainer, runtime) for trainer in case.trainers for runtime in runtimes):
                try:
                    line = check.compare(case, trainer, runtime)
                    results.append(True)
                except Exception as error:
                    line = f"FAILED: {error!r}"
                    results.append(False)
                print(f"{case.name:18} {trainer:7} {runtime.format:12} {line}", flush=True)
    print(f"{sum(results)} of {len(results)} agree.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
