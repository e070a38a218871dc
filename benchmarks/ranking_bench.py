"""Ranking trees beside LightGBM and XGBoost: NDCG@10 with no options, and the time of a fit with equal settings.

The real queries are in searches.svm.gz, in the folder of tables. Without it, only the made-up ones are timed.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import xgboost
from measure import judge, run, verdict
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics import ndcg_score

FOLDS = 5
SEEDS = 4
# These are LightGBM's defaults, but for l2, which is ours.
OUR_SETTINGS = ["--trees", 100, "--learning-rate", 0.1, "--max-leaves", 31, "--min-leaf-rows", 20, "--l2", 1]
LIGHTGBM_SETTINGS = {"objective": "lambdarank", "lambda_l2": 1, "verbose": -1}


class Searches(NamedTuple):
    """The rows lie query by query, in the order of the queries' numbers."""

    x: Any
    y: Any
    query: Any

    def part(self, rows: Any) -> Searches:
        return Searches(self.x[rows], self.y[rows], self.query[rows])

    def sizes(self) -> Any:
        return np.unique(self.query, return_counts=True)[1]

    def write(self, path: Path) -> Path:
        dump_svmlight_file(self.x, self.y, str(path), query_id=self.query)
        return path

    def ndcg(self, scores: Any) -> float:
        lists = np.split(np.arange(len(self.y)), np.cumsum(self.sizes())[:-1])
        scored = [rows for rows in lists if len(rows) > 1 and self.y[rows].any()]
        return float(np.mean([ndcg_score([2 ** self.y[rows] - 1], [scores[rows]], k=10) for rows in scored]))


def read_searches(path: Path) -> Searches:
    x, y, query = load_svmlight_file(str(path), query_id=True)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return Searches(x, y, query)


def made_up_searches(queries: int, seed: int) -> Searches:
    """20 to 1,000 rows a query, with 40 numbers, of which a dozen matter. Most rows are not relevant."""
    random = np.random.default_rng(seed)
    query = np.repeat(np.arange(queries), random.integers(20, 1001, queries))
    x = np.round(random.normal(size=(len(query), 40)) + random.normal(size=(queries, 40))[query] / 2, 2)
    worth = x[:, :6] @ [0.6, 0.5, 0.4, 0.3, 0.2, 0.1] + np.sin(2 * x[:, 6]) / 2 + x[:, 7] * x[:, 8] / 3
    worth += np.abs(x[:, 9]) / 2 + (x[:, 10] > 0.5) * x[:, 11] / 2 + random.normal(size=len(query))
    return Searches(x, np.digitize(worth, np.quantile(worth, [0.55, 0.82, 0.95, 0.99])).astype(float), query)


def our_scores(program: str, model: Path, rows: Path) -> Any:
    lines = subprocess.check_output([program, "predict", model, rows, "--quiet"], text=True).splitlines()
    return np.array(lines[1:], float)


def across_folds(data: Searches, seed: int, scores_of: Callable[[Searches, Searches], Any]) -> float:
    fold = np.random.default_rng(seed).permutation(data.query.max() + 1)[data.query] % FOLDS
    scores = np.zeros(len(data.y))
    for held in range(FOLDS):
        scores[fold == held] = scores_of(data.part(fold != held), data.part(fold == held))
    return data.ndcg(scores)


def our_trees(program: str, folder: Path, settings: list[Any]) -> Callable[[Searches, Searches], Any]:
    def scores_of(fitted: Searches, held: Searches) -> Any:
        model = folder / "model"
        run(
            program,
            "train",
            "trees",
            fitted.write(folder / "fitted"),
            "--loss",
            "ranking",
            *settings,
            "-o",
            model,
            rounds=1,
        )
        return our_scores(program, model, held.write(folder / "held"))

    return scores_of


def judge_quality(program: str, data: Searches, folder: Path) -> None:
    def light(fitted: Searches, held: Searches) -> Any:
        return lightgbm.LGBMRanker(verbose=-1).fit(fitted.x, fitted.y, group=fitted.sizes()).predict(held.x)

    def xgb(fitted: Searches, held: Searches) -> Any:
        return xgboost.XGBRanker().fit(fitted.x, fitted.y, qid=fitted.query).predict(held.x)

    for seed in range(SEEDS):
        ours, *peers = (across_folds(data, seed, how) for how in (our_trees(program, folder, []), light, xgb))
        detail = f"{ours:.4f}, LightGBM {peers[0]:.4f}, XGBoost {peers[1]:.4f}"
        judge(f"Untuned NDCG over the best peer's, seed {seed}", ours / max(peers), at_least=1, detail=detail)


def fit_lightgbm(data: Searches) -> Any:
    return lightgbm.train(LIGHTGBM_SETTINGS, lightgbm.Dataset(data.x, data.y, group=data.sizes()))


def judge_speed(name: str, program: str, data: Searches, folder: Path, rounds: int) -> Any:
    """Leaves our model in the folder, and gives LightGBM's."""
    command = [program, "train", "trees", data.write(folder / "timed"), "--loss", "ranking", *OUR_SETTINGS]
    ours = run(*command, "-o", folder / "model", rounds=rounds).result["seconds"]["fit"]
    theirs = float("inf")
    for _ in range(rounds):
        start = time.perf_counter()
        model = fit_lightgbm(data)
        theirs = min(theirs, time.perf_counter() - start)
    judge(f"Fit beside LightGBM's, {name}", theirs / ours, at_least=2, detail=f"{ours:.3f} s against {theirs:.3f} s")
    return model


def judge_equal_quality(name: str, ours: float, theirs: float) -> None:
    judge(f"NDCG over LightGBM's, {name}", ours / theirs, at_least=0.99, detail=f"{ours:.4f} against {theirs:.4f}")


def judge_real_speed(program: str, data: Searches, folder: Path) -> None:
    judge_speed("real queries", program, data, folder, rounds=3)
    ours = across_folds(data, 0, our_trees(program, folder, OUR_SETTINGS))
    theirs = across_folds(data, 0, lambda fitted, held: fit_lightgbm(fitted).predict(held.x))
    judge_equal_quality("real queries", ours, theirs)


def judge_made_up_speed(program: str, folder: Path) -> None:
    peer = judge_speed("made-up queries", program, made_up_searches(400, seed=0), folder, rounds=2)
    held = made_up_searches(300, seed=1)
    ours = held.ndcg(our_scores(program, folder / "model", held.write(folder / "held")))
    judge_equal_quality("made-up queries", ours, held.ndcg(peer.predict(held.x)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--tables", type=Path, metavar="FOLDER")
    parser.add_argument("--only", choices=["quality", "real", "made-up"], help="the untuned scores, or one timing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.tables is None:
            print("Skipped the real queries: they need --tables, with the folder that docs/benchmarks.md lists.")
        else:
            data = read_searches(options.tables / "searches.svm.gz")
            if options.only in (None, "quality"):
                judge_quality(options.program, data, Path(name))
            if options.only in (None, "real"):
                judge_real_speed(options.program, data, Path(name))
        if options.only in (None, "made-up"):
            judge_made_up_speed(options.program, Path(name))
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
