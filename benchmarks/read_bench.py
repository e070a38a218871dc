"""Reads a 500 MB table of numbers and categories as CSV and Parquet, and predicts over ten times as much."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars
import pyarrow.csv
import pyarrow.parquet
from measure import PROGRAM, judge, run, verdict

ROWS = 5_800_000
ROUNDS = 3
# The first read is in a new process, as ours is. The second reuses its memory, which the system need not clear again.
_READ_PARQUET = """import sys, timeit, pyarrow.dataset, pyarrow.parquet
print(*timeit.repeat(lambda: pyarrow.parquet.read_table(sys.argv[1]), number=1, repeat=2))"""


def drawn_table() -> polars.DataFrame:
    draw = np.random.default_rng(0)
    columns: dict[str, object] = {f"real{i}": draw.normal(0, 10**i, ROWS).round(4) for i in range(5)}
    columns |= {f"count{i}": draw.integers(0, 10 ** (i + 2), ROWS) for i in range(3)}
    words = {
        f"category{size}": polars.Series([f"value {i}" for i in range(size)]).gather(draw.integers(0, size, ROWS))
        for size in (5, 200, 20_000)
    }
    return polars.DataFrame(columns | words | {"y": draw.integers(0, 2, ROWS)})


def seconds_to_read(table: Path, model: Path) -> float:
    """It also writes the model, with options that make the fit as short as can be."""
    options = ["--l2", 1e6, "--bins", 0, "--max-epochs", 1, "--tolerance", 1]
    runs = [run(PROGRAM, "train", "linear", table, *options, "-o", model, rounds=1) for _ in range(ROUNDS)]
    ours = min(one.result["seconds"]["read"] for one in runs)
    print(f"{table.stat().st_size / 1e6:.0f} MB of {table.name} in {ours:.2f} s")
    return float(ours)


def reading_parquet(table: Path, model: Path) -> None:
    ours = seconds_to_read(table, model)
    command = [sys.executable, "-c", _READ_PARQUET, str(table)]
    runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(ROUNDS)]
    first, again = np.min(runs, axis=0)
    detail = f"{first:.2f} s; {ours / again:.2f} over its second read"
    judge(f"reading {table.name}, over pyarrow's time", ours / first, at_most=1.2, detail=detail)


def reading_csv(table: Path, model: Path) -> None:
    ours = seconds_to_read(table, model)
    for name, read in (
        ("Polars", lambda: polars.read_csv(table)),
        ("pyarrow", lambda: pyarrow.csv.read_csv(table)),
    ):
        theirs = min(timeit.repeat(read, number=1, repeat=ROUNDS))
        judge(f"reading, against {name}", theirs / ours, at_least=1, detail=f"{theirs:.2f} s")


def predicting(table: Path, ten_tables: list[Path], model: Path, output: Path) -> None:
    one = run(PROGRAM, "predict", model, table, "-o", output, rounds=1)
    ten = run(PROGRAM, "predict", model, *ten_tables, "-o", output, rounds=1)
    growth = ten.megabytes / one.megabytes
    judge(f"predict {table.name} ten times over: memory", growth, at_most=1.1, detail=f"{ten.megabytes:.0f} MB")


def main() -> int:
    rows = drawn_table()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model"
        table = folder / "table.csv"
        rows.write_csv(table)
        reading_csv(table, model)
        predicting(table, [table] * 10, model, Path("/dev/null"))

        # Each writer has its own compression, row groups and pages.
        whole = folder / "pyarrow.parquet"
        pyarrow.parquet.write_table(rows.to_arrow(), whole)
        reading_parquet(whole, model)
        rows.write_parquet(folder / "polars.parquet")
        reading_parquet(folder / "polars.parquet", model)
        rows.select(polars.selectors.numeric()).write_parquet(folder / "numbers.parquet", compression="snappy")
        reading_parquet(folder / "numbers.parquet", folder / "other.model")
        tenth = folder / "tenth.parquet"
        pyarrow.parquet.write_table(rows.head(ROWS // 10).to_arrow(), tenth)
        predicting(tenth, [whole], model, folder / "predictions.parquet")
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
