"""Runs the command line in a scratch folder, and makes tables to run it on."""

import csv
import io
import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPARSEFLOW_BUILD", SOURCE / "build/release"))
IS_EMULATED = (BUILD / "emulated-sparseflow").exists()
PROGRAM = BUILD / ("emulated-sparseflow" if IS_EMULATED else "bin/sparseflow")


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def houses(count=400, seed=0):
    draw = random.Random(seed)
    rows = [["id", "city", "size", "rooms", "price"]]
    for number in range(count):
        city, size, rooms = (
            draw.choice(["Oslo", "Bergen", "Tromsø", ""]),
            draw.randint(300, 1500) / 10,
            draw.randint(1, 6),
        )
        price = round(size * (7 if city == "Oslo" else 5) + 9 * rooms + draw.gauss(0, 10), 2)
        rows.append([f"h{number}", city, size, rooms if draw.random() < 0.9 else "", price])
    return rows


def reviews(count=300, seed=0):
    draw = random.Random(seed)
    moods = {1: "awful broken late", 3: "fine plain fair", 5: "great lovely quick"}
    filler = ["the", "it", "was", "and", "a", "very", "box", "price", "seller"]
    rows = [["stars", "day", "review"]]
    for _ in range(count):
        stars = draw.choice(list(moods))
        words = draw.choices(filler, k=6) + draw.choices(moods[stars].split(), k=2)
        rows.append(
            [stars, f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}", " ".join(draw.sample(words, len(words)))]
        )
    return rows


def searches(queries=60, seed=0):
    """Some queries are easy, and all their rows match well. Within a query, a low price matters too."""
    draw = random.Random(seed)
    rows = [["search", "product", "brand", "match", "price", "relevance"]]
    for query in range(queries):
        ease = draw.random()
        for _ in range(draw.randint(4, 14)):
            brand, match, price = draw.randrange(4), draw.random(), draw.randint(5, 99)
            worth = 2.5 * match - price / 60 + (brand == 2) + ease + draw.gauss(0, 0.3)
            cells = [f"p{draw.randrange(10**9)}", "ABCD"[brand], round(match + ease, 3), price]
            rows.append([f"q{seed}-{query}", *cells, min(max(int(worth), 0), 4)])
    return rows


def purchases(customers=60, seed=0):
    """Each customer goes along a ring of 40 products from somewhere, and now and then skips one."""
    draw = random.Random(seed)
    rows = []
    for customer in range(customers):
        product = draw.randrange(40)
        for day in sorted(draw.sample(range(1, 29), draw.randint(4, 10))):
            product = (product + draw.choice([1, 1, 1, 2])) % 40
            rows.append([f"c{customer:03}", f"p{product:02}", f"2024-03-{day:02}", draw.randint(1, 3)])
    draw.shuffle(rows)
    return [["customer", "product", "day", "quantity"], *rows]


def articles(count=300, seed=0, topics=8):
    """Each has up to three topics as its tags, and mostly two words of each."""
    draw = random.Random(seed)
    rows = [["id", "text", "tags"]]
    for number in range(count):
        own = draw.sample(range(topics), draw.randint(1, 3))
        words = [f"w{topic}{letter}" for topic in own for letter in draw.sample("abc", 2) if draw.random() < 0.9]
        words += draw.choices(["the", "it", "was", "and", "very", "news"], k=5)
        rows.append([f"a{number}", " ".join(draw.sample(words, len(words))), "|".join(f"t{topic}" for topic in own)])
    return rows


def libsvm(labels, count=300, seed=0):
    draw = random.Random(seed)
    lines = []
    for _ in range(count):
        which = draw.randrange(len(labels))
        features = sorted({which + 1, *draw.sample(range(1, 30), 4)})
        lines.append(" ".join([str(labels[which]), *(f"{index}:{draw.random():.4f}" for index in features)]) + "\n")
    return "".join(lines)


def mpi_launcher(ranks):
    options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    return ["mpirun", *options.split(), "-n", str(ranks)]


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        content = as_csv(content) if isinstance(content, list) else content
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def command(self, *words, ranks=0):
        launcher = [*mpi_launcher(ranks), f"{PROGRAM}-mpi", "--threads", "1"]
        words = [part for word in words for part in (word.split() if isinstance(word, str) else [str(word)])]
        return [*(launcher if ranks else [PROGRAM]), *words]

    def attempt(self, *words, ranks=0, **options):
        return subprocess.run(
            self.command(*words, ranks=ranks), cwd=self.folder, capture_output=True, timeout=120, **options
        )

    def run_program(self, *words, **options):
        done = self.attempt(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout.decode()

    def json_of(self, *words, **options):
        return json.loads(self.run_program(*words, "--json", **options))

    def predictions(self, *words):
        return list(csv.DictReader(io.StringIO(self.run_program("predict", *words))))

    def assert_fails(self, command, *phrases, status=1, **options):
        done = self.attempt(command, **options)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        for phrase in phrases:
            self.assertIn(phrase, done.stderr.decode())
