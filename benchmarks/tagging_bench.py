"""Untuned tagging beside fastText and one-against-the-rest liblinear: tagging_bench.py DATA [--only NAME]...

Our time includes reading the table and validation. liblinear's leaves out the making of its features.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measure import PROGRAM, judge, verdict
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

SETS = ("hypernyms", "foldoc")
TOP = 5
THREADS = len(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float


class Result(NamedTuple):
    best: list[list[str]]  # for each test row
    cost: Cost


def processor_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def timed(work: Callable[[], Any]) -> tuple[Any, Cost]:
    start, processor_start = time.perf_counter(), processor_seconds()
    result = work()
    return result, Cost(time.perf_counter() - start, processor_seconds() - processor_start)


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def read_table(path: Path) -> tuple[list[str], list[list[str]]]:
    table = pd.read_csv(path, keep_default_na=False)
    return list(table["text"]), [cell.split("|") for cell in table["tags"]]


def run_sparseflow(program: str, train: Path, test: Path, scratch: Path) -> Result:
    model, best = scratch / "model", scratch / "best.csv"
    command = [program, "train", "linear", train, "--label", "tags", "--multi-label", "-o", model, "--quiet"]
    _, cost = timed(lambda: output_of(*command))
    output_of(program, "predict", model, test, "--top", TOP, "-o", best, "--quiet")
    table = pd.read_csv(best, keep_default_na=False)
    return Result(table[[f"label_{rank}" for rank in range(1, TOP + 1)]].to_numpy().tolist(), cost)


def run_fasttext(settings: str, train: Path, test: Path, scratch: Path) -> Result:
    texts, tags = read_table(train)
    lines = (" ".join([*(f"__label__{tag}" for tag in own), text]) for text, own in zip(texts, tags, strict=True))
    (scratch / "train.txt").write_text("\n".join(lines) + "\n")
    (scratch / "test.txt").write_text("\n".join(read_table(test)[0]) + "\n")
    files = ["-input", scratch / "train.txt", "-output", scratch / "fasttext"]
    _, cost = timed(
        lambda: output_of("fasttext", "supervised", *files, *settings.split(), "-thread", THREADS, "-verbose", 0)
    )
    printed = output_of("fasttext", "predict", scratch / "fasttext.bin", scratch / "test.txt", TOP)
    return Result([line.replace("__label__", "").split() for line in printed.splitlines()], cost)


def run_liblinear(train: Path, test: Path, _scratch: Path) -> Result:
    """Its default solver, cost and tolerance, with an intercept, on tf-idf of words and pairs of words."""
    texts, tags = read_table(train)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+")
    rows = vectorizer.fit_transform(texts)
    test_rows = vectorizer.transform(read_table(test)[0])
    binarizer = MultiLabelBinarizer().fit(tags)

    def fit(has_tag: Any) -> LinearSVC:
        return LinearSVC(dual=True, tol=0.1, random_state=0).fit(rows, has_tag)

    columns = binarizer.transform(tags).T
    with ThreadPoolExecutor(THREADS) as pool:
        models, cost = timed(lambda: list(pool.map(fit, columns)))
    scores = np.column_stack([test_rows @ model.coef_[0] + model.intercept_[0] for model in models])
    return Result(binarizer.classes_[np.argsort(-scores, axis=1)[:, :TOP]].tolist(), cost)


def precision(result: Result, truth: list[list[str]], top: int) -> float:
    hits = sum(len(set(best[:top]) & set(own)) for best, own in zip(result.best, truth, strict=True))
    return hits / (top * len(truth))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--program", default=PROGRAM)
    parser.add_argument("--only", action="append", help="a set or a tool; repeatable")
    arguments = parser.parse_args()
    tools: dict[str, Callable[[Path, Path, Path], Result]] = {
        "sparseflow": partial(run_sparseflow, arguments.program),
        "liblinear": run_liblinear,
        # As its tutorial sets it up for several labels a row.
        "fasttext": partial(run_fasttext, "-loss ova -lr 0.5 -epoch 25 -wordNgrams 2 -bucket 200000 -dim 50"),
        # Its own label tree, whose epochs are so cheap that it gets more.
        "fasttext-tree": partial(run_fasttext, "-loss hs -lr 1 -epoch 100 -wordNgrams 2 -bucket 200000 -dim 50"),
    }
    only = arguments.only or []
    for name in [name for name in SETS if name in only] or SETS:
        train, test = (arguments.data / f"{name}.{part}.csv" for part in ("train", "test"))
        truth = read_table(test)[1]
        results = {}
        for tool in [tool for tool in tools if tool in only] or tools:
            with tempfile.TemporaryDirectory() as scratch:
                result = results[tool] = tools[tool](train, test, Path(scratch))
            precisions = "  ".join(f"P@{top} {precision(result, truth, top):.4f}" for top in (1, TOP))
            cost = f"{result.cost.seconds:6.1f} s  {result.cost.processor_seconds:6.1f} processor s"
            print(f"{name:10} {tool:14} {precisions}  {cost}", flush=True)
        ours = results.pop("sparseflow", None)
        if ours is None:
            continue
        for tool, peer in results.items():
            for top in (1, TOP):
                ratio = precision(ours, truth, top) / precision(peer, truth, top)
                judge(f"{name}: precision at {top} over {tool}'s", ratio, at_least=1)
            judge(f"{name}: {tool}'s time over ours", peer.cost.seconds / ours.cost.seconds, at_least=1)
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
