"""Ten times the rows, two ranks against one, and data five times the memory limit.

scale_bench.py DATA_FOLDER [rows|ranks|limit...]
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from measure import PROGRAM, judge, run, verdict

LAUNCHER = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
Workloads = dict[str, list[object]]


def copies(path: Path, count: int, folder: Path) -> Path:
    target = folder / f"{count}.{path.name}"
    with target.open("wb") as file:
        file.writelines([path.read_bytes()] * count)
    return target


def workloads(images: Path, text: Path, model: Path) -> Workloads:
    return {
        "linear, images": ["train", "linear", images, "--l2", 1, "-o", model],
        "linear, text": ["train", "linear", text, "--l2", 1, "-o", model],
        "trees, images": ["train", "trees", images, "--trees", 5, "-o", model],
        "trees, text": ["train", "trees", text, "--trees", 5, "-o", model],
    }


def more_rows(one: Path, ten: Path, model: Path) -> None:
    small, large = (
        run(PROGRAM, "train", "linear", path, "--l2", l2, "-o", model) for path, l2 in ((one, 1), (ten, 10))
    )
    epochs = [each.result["seconds"]["fit"] / each.result["epochs"] for each in (small, large)]
    judge("ten times the rows: time an epoch", epochs[1] / epochs[0], most=11)
    judge("ten times the rows: memory", large.megabytes / small.megabytes, most=11, detail=f"{large.megabytes:.0f} MB")


def two_ranks(commands: Workloads) -> None:
    for name, command in commands.items():
        one, two = (run(*LAUNCHER, ranks, f"{PROGRAM}-mpi", *command, "--threads", 1, rounds=2) for ranks in (1, 2))
        fits = [each.result["seconds"]["fit"] for each in (one, two)]
        judge(
            f"two ranks, {name}: speed-up", fits[0] / fits[1], least=1.5, detail=f"{fits[0]:.2f} s to {fits[1]:.2f} s"
        )
        judge(
            f"two ranks, {name}: memory",
            two.megabytes / one.megabytes,
            most=0.65,
            detail=f"{one.megabytes:.0f} MB to {two.megabytes:.0f} MB",
        )


def limited(commands: Workloads) -> None:
    for name, command in commands.items():
        limit = Path(str(command[2])).stat().st_size // 5 >> 20
        free, held = run(PROGRAM, *command, rounds=1), run(PROGRAM, *command, "--memory-limit", f"{limit}M", rounds=1)
        judge(
            f"memory limit, {name}: share of it",
            held.megabytes / limit,
            most=1,
            detail=f"{held.megabytes:.0f} MB, free {free.megabytes:.0f} MB",
        )
        judge(
            f"memory limit, {name}: time",
            held.seconds / free.seconds,
            most=3,
            detail=f"{free.seconds:.1f} s to {held.seconds:.1f} s",
        )


def main() -> int:
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["rows", "ranks", "limit"]
    images, text = data / "fashion.train.svm", data / "gloss.train.svm"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, ten = folder / "model", copies(text, 10, folder)
        if "rows" in parts:
            more_rows(text, ten, model)
        if "ranks" in parts:
            two_ranks(workloads(images, ten, model))
        if "limit" in parts:
            limited(workloads(copies(images, 3, folder), copies(text, 20, folder), model))
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
