"""Reads a 500 MB table of numbers and categories beside Polars and pyarrow, and predicts over ten times as much."""

from __future__ import annotations

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars
import pyarrow.csv
from measure import PROGRAM, judge, run, verdict

ROWS = 5_800_000


def write_table(path: Path) -> None:
    draw = np.random.default_rng(0)
    columns: dict[str, object] = {f"real{i}": draw.normal(0, 10**i, ROWS).round(4) for i in range(5)}
    columns |= {f"count{i}": draw.integers(0, 10 ** (i + 2), ROWS) for i in range(3)}
    words = {
        f"category{size}": polars.Series([f"value {i}" for i in range(size)]).gather(draw.integers(0, size, ROWS))
        for size in (5, 200, 20_000)
    }
    polars.DataFrame(columns | words | {"y": draw.integers(0, 2, ROWS)}).write_csv(path)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder) / "table.csv", Path(folder) / "model"
        write_table(table)
        train = [
            PROGRAM,
            "train",
            "linear",
            table,
            "--l2",
            1e6,
            "--bins",
            0,
            "--max-epochs",
            1,
            "--tolerance",
            1,
            "-o",
            model,
        ]
        ours = min(run(*train, rounds=1).result["seconds"]["read"] for _ in range(3))
        print(f"{table.stat().st_size / 1e6:.0f} MB in {ours:.2f} s")
        for name, read in (
            ("Polars", lambda: polars.read_csv(table)),
            ("pyarrow", lambda: pyarrow.csv.read_csv(table)),
        ):
            theirs = min(timeit.repeat(read, number=1, repeat=3))
            judge(f"reading, against {name}", theirs / ours, least=1, detail=f"{theirs:.2f} s")
        one, ten = (run(PROGRAM, "predict", model, *[table] * count, "-o", "/dev/null", rounds=1) for count in (1, 10))
        judge(
            "predict over ten times the rows: memory",
            ten.megabytes / one.megabytes,
            most=1.1,
            detail=f"{ten.megabytes:.0f} MB",
        )
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
