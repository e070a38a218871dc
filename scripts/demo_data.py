"""Writes WordNet's definitions as train.csv and test.csv.

demo_data.py WORDNET_FOLDER FOLDER
"""

from __future__ import annotations

import csv
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

PARTS = {"noun": "noun", "verb": "verb", "adj": "adjective", "adv": "adverb"}
TEST_ONE_IN = 5


def definitions(wordnet: Path) -> Iterator[tuple[str, str]]:
    for suffix, part in PARTS.items():
        for line in (wordnet / f"data.{suffix}").read_text(encoding="latin-1").splitlines():
            if line.startswith(" "):  # the licence is indented
                continue
            _, _, gloss = line.partition(" | ")
            definition, _, _examples = gloss.partition('; "')
            yield part, definition.strip()


def main() -> None:
    # Sorting by a checksum shuffles the rows, the same way in every Python version.
    rows = sorted(definitions(Path(sys.argv[1])), key=lambda row: zlib.crc32(row[1].encode()))
    cut = len(rows) // TEST_ONE_IN
    for name, part in (("test", rows[:cut]), ("train", rows[cut:])):
        with (Path(sys.argv[2]) / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([("part_of_speech", "definition"), *part])


if __name__ == "__main__":
    main()
