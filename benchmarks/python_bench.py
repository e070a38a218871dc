"""The Python package's own costs: fitting beside the command, one row beside its peers, and importing.

python_bench.py DATA_FOLDER
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas
import sparseflow
from measure import PROGRAM, judge, run, verdict
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.linear_model import LogisticRegression


def seconds(call: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def fitting(data: Path, folder: Path) -> None:
    rows, labels = load_svmlight_file(str(data / "gloss.train.svm"), zero_based=True)
    numbers, classes = make_classification(200_000, 16, random_state=0)
    frame = (
        pandas.DataFrame(numbers)
        .add_prefix("x")
        .assign(kind=np.char.add("k", (numbers[:, 0] * 3).astype(int).astype(str)))
    )
    frame.assign(y=classes).to_csv(folder / "table.csv", index=False)
    for name, X, y, path in (
        ("CSR", rows, labels, data / "gloss.train.svm"),
        ("a frame", frame, classes, folder / "table.csv"),
    ):
        for kind, option, estimator in (
            ("linear", "--l2=1", sparseflow.LinearClassifier(l2=1)),
            ("trees", "--trees=100", sparseflow.TreesClassifier(trees=100)),
        ):
            command = min(
                run(PROGRAM, "train", kind, path, option, "-o", folder / "model", rounds=1).result["seconds"]["fit"]
                for _ in range(5)
            )
            judge(
                f"{kind} from {name}, against the command",
                seconds(partial(estimator.fit, X, y)) / command,
                most=1.15,
                detail=f"{command:.2f} s",
            )


def one_row() -> None:
    X, y = make_classification(20_000, 20, n_informative=10, random_state=0)
    for name, ours, theirs in (
        ("LightGBM", sparseflow.TreesClassifier(trees=100), lightgbm.LGBMClassifier(verbose=-1)),
        ("scikit-learn", sparseflow.LinearClassifier(l2=1), LogisticRegression()),
    ):
        own, other = (seconds(partial(model.fit(X, y).predict, X[:1]), 500) for model in (ours, theirs))
        judge(f"one row, against {name}", other / own, least=5, detail=f"{own * 1e6:.1f} µs")


def importing() -> None:
    code = "import numpy, time; start = time.perf_counter(); import sparseflow; print(time.perf_counter() - start)"
    judge(
        "import, in ms",
        1000 * min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)),
        most=50,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fitting(Path(sys.argv[1]), Path(scratch))
    one_row()
    importing()
    sys.exit(verdict())
