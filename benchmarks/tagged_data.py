"""Builds the tagging benchmark's two sets from Debian's wordnet-base and dict-foldoc: tagged_data.py OUTDIR

Each is a training and a test table with the columns `text` and `tags`. docs/benchmarks.md describes them.
"""

from __future__ import annotations

import gzip
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from prepare_data import TEST_ONE_IN, stable_hash, tokenise, write_lines

SHARE = Path("/usr/share")
FOLDOC_ENTRY = re.compile(r"\n\n+(?=\S)")
FOLDOC_SUBJECTS = re.compile(r"<([a-z, -]+)>")
FOLDOC_LINK = re.compile(r"\{([^{}]*)\}")


class Row(NamedTuple):
    words: tuple[str, ...]
    tags: frozenset[str]


def read_hypernyms() -> Iterator[Row]:
    """A third of WordNet's nouns and verbs: names and gloss, tagged with the hypernyms up to three steps above."""
    words: dict[str, tuple[str, ...]] = {}
    names: dict[str, str] = {}
    parents: dict[str, list[str]] = {}
    for part in ("noun", "verb"):
        for line in (SHARE / f"wordnet/data.{part}").read_text(encoding="latin-1").splitlines():
            if line.startswith(" "):  # The licence header.
                continue
            head, _, gloss = line.partition(" | ")
            fields = head.split()
            synset = fields[2] + fields[0]
            lemmas = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            words[synset] = tokenise(" ".join([*lemmas, gloss]))
            names[synset] = "_".join(tokenise(lemmas[0])) + "." + synset
            parents[synset] = [fields[at + 2] + fields[at + 1] for at, x in enumerate(fields) if x in ("@", "@i")]
    for synset in words:
        if stable_hash([synset]) % 3 != 0:
            continue
        level = {synset}
        above: set[str] = set()
        for _ in range(3):
            level = {parent for child in level for parent in parents[child]}
            above |= level
        yield Row(words[synset], frozenset(names[x] for x in above))


def read_foldoc() -> Iterator[Row]:
    """FOLDOC's entries, tagged with their subjects and with the entries that they link to. Both leave the text."""
    with gzip.open(SHARE / "dictd/foldoc.dict.dz", "rt", encoding="utf-8") as file:
        entries = FOLDOC_ENTRY.split(file.read())
    for entry in entries:
        subjects = [subject for group in FOLDOC_SUBJECTS.findall(entry) for subject in group.split(",")]
        links = [link for link in FOLDOC_LINK.findall(entry) if "(" not in link]  # the others are addresses
        tags = {"_".join(tokenise(name)) for name in subjects + links} - {""}
        yield Row(tokenise(FOLDOC_LINK.sub(" ", FOLDOC_SUBJECTS.sub(" ", entry))), frozenset(tags))


def write_set(outdir: Path, name: str, given: Iterable[Row], min_rows_of_tag: int) -> None:
    """Leaves out the rarer tags, since the peers' time grows with their number, and then the rows without a tag."""
    rows = sorted(set(given), key=lambda row: (stable_hash(row.words), sorted(row.tags)))
    counts = Counter(tag for row in rows for tag in row.tags)
    lines = {"train": ["text,tags"], "test": ["text,tags"]}
    for row in rows:
        tags = sorted(tag for tag in row.tags if counts[tag] >= min_rows_of_tag)
        if tags and row.words:
            split = "test" if stable_hash(row.words) % TEST_ONE_IN == 0 else "train"
            lines[split].append(" ".join(row.words) + "," + "|".join(tags))
    for split, members in lines.items():
        write_lines(outdir / f"{name}.{split}.csv", members)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_set(folder, "hypernyms", read_hypernyms(), min_rows_of_tag=15)
    write_set(folder, "foldoc", read_foldoc(), min_rows_of_tag=8)
