"""Checks that each folder includes only from itself and from the rows above its own."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROWS = (
    ("core",),
    ("algorithms", "wire"),
    ("kernel", "data"),
    ("runtime", "model"),
    ("ops", "linear", "trees", "embeddings"),
    ("saved_model", "report"),
    ("interchange",),
    ("c_api", "cli"),
    ("mpi",),
)
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"|<(?=sparseflow/))(sparseflow/)?([^">]+)[">]')


def faults_of(path: Path, folder: str, is_public: bool) -> Iterator[str]:
    if folder not in ROW_OF:
        yield f"{path}: the folder {folder} has no row in {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        # A folder may keep headers for installing in an `include` of its own.
        if not (match := INCLUDE.match(line)) or (path.parent / "include" / match[2]).exists():
            continue
        used = match[2].partition("/")[0]
        if is_public and not match[1]:
            yield f"{path}:{number}: a public header includes the private {match[2]}"
        elif used != folder and ROW_OF.get(used, len(ROWS)) >= ROW_OF[folder]:
            yield f"{path}:{number}: {folder} may not include {match[2]}"


def faults(root: Path) -> Iterator[str]:
    for base, is_public in ((root / "src", False), (root / "include" / "sparseflow", True)):
        for path in sorted(base.glob("*/**/*")):
            parts = path.relative_to(base).parts
            if path.suffix in (".h", ".cc") and "include" not in parts:
                yield from faults_of(path, parts[0], is_public)


def main() -> int:
    found = list(faults(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
