"""Checks that a folder includes only from those before it in its group, and from the groups that its own may use.

It also checks that what only Linux has stays in base/platform.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each group's folders, row by row. Folders in one row do not see each other.
GROUPS = {
    "base": (("core",), ("platform",), ("execution",), ("math",)),
    "runtime": (("wire",), ("kernel",), ("graph",), ("compiler",), ("ops",), ("saved_model", "train"), ("c_api",)),
    "learning": (
        ("table",),
        ("formats",),
        ("inference",),
        ("features",),
        ("objectives",),
        ("training",),
        ("linear", "trees", "embeddings", "recommender"),
        ("trainers",),
        ("report",),
    ),
    "front": (("interchange",), ("serve",), ("cli",), ("mpi",)),
}
# The two halves never see each other.
USABLE_GROUPS = {"base": (), "runtime": ("base",), "learning": ("base",), "front": ("base", "runtime", "learning")}

# Released headers keep their paths under include/sparseflow, so each is given its layer: by file, or else by folder.
PUBLIC_LAYERS = {
    "core": "base/core",
    "core/monitor.h": "base/execution",
    "core/threads.h": "base/execution",
    "algorithms": "base/math",
    "runtime": "runtime/graph",
    "runtime/session.h": "runtime/compiler",
    "ops": "runtime/ops",
    "saved_model/loaded_model.h": "runtime/saved_model",
    "saved_model/saved_model.h": "front/interchange",
    "train": "runtime/train",
    "data": "learning/table",
    "model": "learning/objectives",
    "linear": "learning/linear",
    "trees": "learning/trees",
    "embeddings": "learning/embeddings",
    "recommender": "learning/recommender",
    "report": "learning/report",
    "interchange": "front/interchange",
    "sparseflow.h": "front/interchange",
}

# Headers that need nothing of ours, so that any layer may include them.
FREESTANDING = {"base/platform/huge_pages.h"}

# Headers, paths, flags and functions of Linux or of its C library, where other Unix systems have none or another.
LINUX_ONLY = re.compile(
    r"""<(linux/\w+|asm/\w+|gnu/[\w-]+|malloc|link|elf|features|endian|byteswap)\.h>
    | <sys/(?!(ioctl|mman|resource|select|socket|stat|statvfs|time|types|uio|un|utsname|wait)\.h)\w+\.h>
    | "/(proc|sys|dev/shm)\b
    | \b(O_(TMPFILE|PATH|DIRECT|NOATIME)|F_[GS]ETPIPE_SZ|(MADV|FALLOC|MREMAP|LM_ID|CPU)_[A-Z_]+|RUSAGE_THREAD|POLLRDHUP
        |MAP_(NORESERVE|POPULATE|HUGETLB)|RTLD_DEEPBIND|TCP_(CORK|QUICKACK|DEFER_ACCEPT)|program_invocation_\w+)\b
    | \b(madvise|mremap|fallocate|readahead|sync_file_range|renameat2|statx|memfd_create|dlmopen|dlinfo|gettid|syscall
        |sched_([gs]etaffinity|getcpu)|pthread_\w+_np|secure_getenv)\(""",
    re.VERBOSE,
)

ROW_OF_LAYER = {
    f"{group}/{folder}": row for group, rows in GROUPS.items() for row, folders in enumerate(rows) for folder in folders
}
PUBLIC_PREFIX = "sparseflow/"
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"|<(?=sparseflow/))([^">]+)[">]')


def layer_of(include_path: str) -> str:
    """Gives "base/core" for "base/core/fail.h", and for "sparseflow/core/error.h"."""
    if not include_path.startswith(PUBLIC_PREFIX):
        return "/".join(include_path.split("/")[:2])
    header = include_path.removeprefix(PUBLIC_PREFIX)
    folder = header.partition("/")[0]
    return PUBLIC_LAYERS.get(header) or PUBLIC_LAYERS.get(folder, "")


def may_include(user: str, used: str) -> bool:
    if used not in ROW_OF_LAYER:
        return False
    user_group = user.partition("/")[0]
    used_group = used.partition("/")[0]
    if user_group != used_group:
        return used_group in USABLE_GROUPS[user_group]
    return user == used or ROW_OF_LAYER[used] < ROW_OF_LAYER[user]


def faults_of(path: Path, include_path: str) -> Iterator[str]:
    layer = layer_of(include_path)
    if layer not in ROW_OF_LAYER:
        yield f"{path}: its folder has no layer in {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if not match or match[1] in FREESTANDING:
            continue
        included = match[1]
        # A folder may keep headers for installing in an `include` of its own.
        if (path.parent / "include" / included).exists():
            continue
        if include_path.startswith(PUBLIC_PREFIX) and not included.startswith(PUBLIC_PREFIX):
            yield f"{path}:{number}: a public header includes the private {included}"
        elif not may_include(layer, layer_of(included)):
            yield f"{path}:{number}: {layer} may not include {included}"


def linux_uses(path: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if match := LINUX_ONLY.search(line.partition("//")[0]):
            yield f"{path}:{number}: only Linux has {match[0]}, so it belongs in base/platform"


def faults(root: Path) -> Iterator[str]:
    for top in (root / "src", root / "include", root / "python"):
        for path in sorted(top.rglob("*")):
            if path.suffix in (".h", ".cc") and not path.is_relative_to(root / "src/base/platform"):
                yield from linux_uses(path)
    for top in (root / "src", root / "include"):
        for path in sorted(top.rglob("*")):
            relative = path.relative_to(top)
            if path.suffix in (".h", ".cc") and "include" not in relative.parts:
                yield from faults_of(path, relative.as_posix())


def main() -> int:
    found = list(faults(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
