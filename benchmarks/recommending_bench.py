"""The recommender's quality and speed beside implicit's ALS, and its time and memory on a large log."""

from __future__ import annotations

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import implicit
import numpy as np
import pandas as pd
import scipy.sparse
from measure import PROGRAM, judge, run, verdict
from threadpoolctl import threadpool_limits

GAINS = 1 / np.log2(np.arange(2, 12))
# The share of each user's last ratings that is held out. The first is the one that the peer was tuned on.
SHARES = (0.2, 0.1, 0.3, 0.5)
TUNED_ALS = {"factors": 32, "regularization": 10}


def made_up_log(users: int, items: int, events: int) -> pd.DataFrame:
    """Activity and popularity have long tails. A user has two tastes, one after the other, and each taste its items."""
    random = np.random.default_rng(0)
    tastes = items // 100
    activity = np.cumsum(random.lognormal(0, 1.3, users))
    user = np.concatenate([np.arange(users), np.searchsorted(activity, random.random(events - users) * activity[-1])])
    moment = random.integers(0, 10**7, events)
    tastes_of_user = (tastes * random.random((users, 2)) ** 2).astype(int)
    taste = tastes_of_user[user, (moment > 10**7 * random.random(users)[user]).astype(int)]
    of_taste = (100 * random.random(events) ** 3).astype(int) * tastes + taste
    of_anyone = ((items + 10) ** random.random(events) / 10 ** (random.random(events))).astype(int) % items
    item = np.where(random.random(events) < 0.6, of_taste, of_anyone)
    item[-items:] = np.arange(items)
    order = np.argsort(moment, kind="stable")
    return pd.DataFrame({"user": user[order], "item": item[order], "time": moment[order]})


def write_digits(log: pd.DataFrame, path: Path) -> None:
    """As CSV with ids of seven digits, which is many times faster than pandas."""
    width = 7
    text = np.full((len(log), len(log.columns), width + 1), ord(","), np.uint8)
    for column, name in enumerate(log.columns):
        values = log[name].to_numpy(np.int32)
        for digit in range(width):
            text[:, column, digit] = ord("0") + values // 10 ** (width - 1 - digit) % 10
    text[:, -1, -1] = ord("\n")
    path.write_bytes(",".join(log.columns).encode() + b"\n" + text.tobytes())


def table(folder: Path, name: str, columns: dict[str, str]) -> pd.DataFrame:
    parts = [pd.read_csv(folder / f"{name}.{part}.csv.gz") for part in ("train", "test")]
    return pd.concat(parts, ignore_index=True)[list(columns)].rename(columns=columns)


def movielens(folder: Path) -> pd.DataFrame:
    return table(folder, "movielens", {"user": "user", "movie": "item", "timestamp": "time"})


class Split:
    """Each user's last items are held out: by time if there is one, and else by the rows' order."""

    def __init__(self, log: pd.DataFrame, share: float, scratch: Path) -> None:
        log = log.sort_values([name for name in ("user", "time") if name in log], kind="stable")
        log = log.drop_duplicates(["user", "item"])
        by_user = log.groupby("user")
        is_past = by_user.cumcount() / by_user.user.transform("size") < 1 - share
        past, self.later = log[is_past], log[~is_past]
        self.users, self.items = pd.Index(past.user.unique()), pd.Index(past.item.unique())
        cells = self.users.get_indexer(past.user), self.items.get_indexer(past.item)
        self.matrix = scipy.sparse.csr_matrix((np.ones(len(past), np.float32), cells))
        self.file, self.model, self.lists = scratch / "past.csv", scratch / "model", scratch / "lists.csv"
        past.sample(frac=1, random_state=0).to_csv(self.file, index=False)

    def ndcg(self, lists: pd.DataFrame) -> float:
        hits = lists.merge(self.later, on=["user", "item"])
        wanted = self.later.groupby("user").size()
        best = np.cumsum(GAINS)[np.minimum(wanted[hits.user].to_numpy(), len(GAINS)) - 1]
        return float((GAINS[hits["rank"] - 1] / best).sum() / len(wanted))

    def fit_peer(self, **settings: Any) -> Any:
        # It warns that a threaded BLAS slows it.
        with threadpool_limits(1, "blas"):
            model = implicit.als.AlternatingLeastSquares(random_state=0, **settings)
            model.fit(self.matrix, show_progress=False)
        return model

    def peer_lists(self, model: Any) -> Any:
        with threadpool_limits(1, "blas"):
            return model.recommend(np.arange(len(self.users)), self.matrix, N=len(GAINS))[0]

    def peer_ndcg(self, top: Any) -> float:
        ranks = np.tile(np.arange(1, len(GAINS) + 1), len(top))
        return self.ndcg(
            pd.DataFrame({"user": self.users.repeat(len(GAINS)), "rank": ranks, "item": self.items[top.ravel()]})
        )

    def ours(self, program: str, options: str, rounds: int = 1) -> tuple[float, float, float]:
        """The NDCG, and the seconds for fitting and for writing all users' lists."""
        trained = run(program, "train", "recommender", self.file, *options.split(), "-o", self.model, rounds=rounds)
        listed = run(program, "recommend", self.model, "-o", self.lists, rounds=rounds)
        return (
            self.ndcg(pd.read_csv(self.lists)),
            trained.result["seconds"]["fit"],
            listed.result["seconds"]["recommend"],
        )


def quality(program: str, tables: Path, scratch: Path) -> None:
    for share in SHARES:
        split = Split(movielens(tables), share, scratch)
        peer = split.peer_ndcg(split.peer_lists(split.fit_peer(**TUNED_ALS)))
        ours, seconds, _ = split.ours(program, "--order time")
        detail = f"{ours:.4f} in {seconds:.1f} s, and {peer:.4f}"
        judge(f"MovieLens, the last {share:.0%}: NDCG over tuned ALS's", ours / peer, at_least=1.15, detail=detail)

    # It has no order. The peer's best setting is picked on the test rows.
    split = Split(table(tables, "lectures", {"s": "user", "d": "item"}), 0.2, scratch)
    grid = [
        {"factors": f, "regularization": r, "alpha": a} for f in (16, 32, 64) for r, a in ((3, 1), (10, 10), (50, 30))
    ]
    peer = max(split.peer_ndcg(split.peer_lists(split.fit_peer(**settings))) for settings in grid)
    ours, seconds, _ = split.ours(program, "")
    detail = f"{ours:.4f} in {seconds:.1f} s, and {peer:.4f}"
    judge("Lectures, a random 20%: NDCG over the best ALS's", ours / peer, at_least=0.97, detail=detail)


def least_time(work: Callable[[], Any], rounds: int) -> tuple[float, Any]:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def speed(program: str, name: str, split: Split, rounds: int, *, factors: int, l2: float, confidence: float) -> None:
    fit = partial(split.fit_peer, factors=factors, regularization=l2, alpha=confidence, iterations=15)
    peer_fit, model = least_time(fit, rounds)
    peer_lists, top = least_time(partial(split.peer_lists, model), rounds)
    options = f"--method als --factors {factors} --l2 {l2} --confidence {confidence} --iterations 15 --validate 0"
    ndcg, our_fit, our_lists = split.ours(program, options, rounds)
    peer_ndcg = split.peer_ndcg(top)
    judge(f"{name}: NDCG over implicit's", ndcg / peer_ndcg, at_least=0.97, detail=f"{ndcg:.4f}, and {peer_ndcg:.4f}")
    judge(f"{name}: fit", peer_fit / our_fit, at_least=2, detail=f"{our_fit:.3f} s, and {peer_fit:.3f} s")
    judge(f"{name}: top ten", peer_lists / our_lists, at_least=2, detail=f"{our_lists:.3f} s, and {peer_lists:.3f} s")


def scale(program: str, scratch: Path) -> None:
    write_digits(made_up_log(1_000_000, 200_000, 10_000_000), scratch / "large.csv")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    trained = run(
        program, "train", "recommender", scratch / "large.csv", "--order", "time", "-o", scratch / "model", rounds=1
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    processor_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    scores = trained.result["validation"]
    judge("Ten million events: seconds", trained.seconds, at_most=600, detail=f"{processor_seconds:.0f} of processors")
    judge("Ten million events: megabytes", trained.megabytes, at_most=2000)
    print(f"NDCG in validation {scores['metrics']['ndcg']:.4f}, and {scores['popular']['ndcg']:.4f} for popular items")
    print({name: value for name, value in trained.result.items() if name.endswith(("_share", "_ndcg"))})
    listed = run(program, "recommend", scratch / "model", "-o", scratch / "lists.csv", rounds=1)
    print(f"All users' lists take {listed.seconds:.0f} s and {listed.megabytes:.0f} MB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="quality|speed|scale", default=["quality", "speed", "scale"])
    parser.add_argument("--tables", type=Path, help="the folder of tables that docs/benchmarks.md lists")
    parser.add_argument("--program", default=PROGRAM)
    given = parser.parse_args()
    if unknown := set(given.parts) - {"quality", "speed", "scale"}:
        parser.error(f"there is no part {min(unknown)}")
    if not given.tables:
        print("Skipped the real logs: they need --tables.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "quality" in given.parts and given.tables:
            quality(given.program, given.tables, scratch)
        if "speed" in given.parts and given.tables:
            split = Split(movielens(given.tables), 0.2, scratch)
            speed(given.program, "MovieLens, 32 factors", split, 3, factors=32, l2=10, confidence=1)
            speed(given.program, "MovieLens, 128 factors", split, 3, factors=128, l2=50, confidence=3)
        if "speed" in given.parts:
            split = Split(made_up_log(50_000, 20_000, 1_000_000), 0.2, scratch)
            speed(given.program, "A million events, 64 factors", split, 1, factors=64, l2=30, confidence=10)
        if "scale" in given.parts:
            scale(given.program, scratch)
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
