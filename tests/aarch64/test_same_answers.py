"""A model that is trained on x86-64 predicts the same on aarch64, and the other way round."""

import csv
import io
import random
import subprocess

from program import PROGRAM, SOURCE, ProgramTest, houses, libsvm, reviews
from serving import Server

NATIVE = SOURCE / "build/release/bin/sparseflow"
# A few units in the last place of a float32, after a sum of hundreds of terms.
ROUNDING = 2e-6

# For each job, the command that trains and the data that it then predicts.
JOBS = [
    ("linear houses.csv --label price", "new_houses.csv"),
    ("trees houses.csv --label price --trees 60", "new_houses.csv"),
    ("linear reviews.csv --label stars", "new_reviews.csv"),
    ("trees reviews.csv --label stars --trees 30", "new_reviews.csv"),
    ("linear sparse.svm", "new_sparse.svm"),
    ("trees sparse.svm --trees 30", "new_sparse.svm"),
    ("linear visits.csv --label visits --loss poisson", "new_visits.csv"),
    ("trees visits.csv --label visits --loss poisson --trees 30", "new_visits.csv"),
]


def visits(count, seed):
    """Bytes over 127 in categories and text, times, gaps, and numbers that no integer holds."""
    draw = random.Random(seed)
    rows = [["town", "note", "at", "amount", "visits"]]
    for _ in range(count):
        town = draw.choice(["Åre", "Köln", "北京", "Oslo", ""])
        words = draw.choices(["café", "naïve", "ÉTÉ", "plain", "größer", "да", "slow", "quick"], k=6)
        hour = draw.randrange(24)
        amount = draw.choice([draw.uniform(-5, 5), draw.uniform(-5, 5), 3e20, -3e20, ""])
        mean = 1 + 3 * (town == "北京") + words.count("café") + hour // 12
        rows.append(
            [
                town,
                " ".join(words),
                f"2024-03-{draw.randint(1, 28):02} {hour:02}:30:00",
                amount,
                draw.randint(0, 2 * mean),
            ]
        )
    return rows


class SameAnswers(ProgramTest):
    def setUp(self):
        super().setUp()
        for prefix, seed in (("", 0), ("new_", 1)):
            self.write(f"{prefix}houses.csv", houses(300, seed))
            self.write(f"{prefix}reviews.csv", reviews(200, seed))
            self.write(f"{prefix}sparse.svm", libsvm([0, 1], 200, seed))
            self.write(f"{prefix}visits.csv", visits(300, seed))

    def output_of(self, program, command):
        done = subprocess.run([program, *command.split()], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_agree(self, command):
        native, emulated = (list(csv.reader(io.StringIO(self.output_of(each, command)))) for each in (NATIVE, PROGRAM))
        self.assertGreater(len(native), 1)
        for native_row, emulated_row in zip(native, emulated, strict=True):
            for want, have in zip(native_row, emulated_row, strict=True):
                if have != want:
                    self.assertAlmostEqual(float(have), float(want), delta=ROUNDING * max(1, abs(float(want))))

    def test_the_programs_are_for_different_processors(self):
        elf_machine = slice(18, 20)
        emulated = PROGRAM.parent / "bin/sparseflow"
        self.assertEqual([path.read_bytes()[elf_machine] for path in (NATIVE, emulated)], [b"\x3e\0", b"\xb7\0"])

    def test_predictions(self):
        for trainer in (NATIVE, PROGRAM):
            for training, data in JOBS:
                with self.subTest(training, trainer=trainer.name):
                    self.output_of(trainer, f"train {training} -o model")
                    self.assert_agree(f"predict model {data}")

    def test_the_server(self):
        self.output_of(NATIVE, "train trees houses.csv --label price --trees 30 -o houses.model")
        self.write("one.csv", [["id", "city", "size", "rooms"], ["new", "Tromsø", 80, 3]])
        expected = float(self.output_of(NATIVE, "predict houses.model one.csv").split()[1])
        with Server("houses.model", folder=self.folder) as server:
            row = {"id": "new", "city": "Tromsø", "size": 80, "rooms": 3}
            [found] = server.answer("houses:predict", {"instances": [row]})["predictions"]
        self.assertAlmostEqual(found, expected, delta=ROUNDING * expected)
