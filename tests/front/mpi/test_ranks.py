"""Training on several processes, beside training on one."""

import gzip
import random

from killing import KillingTest
from program import articles, as_csv, houses, libsvm, reviews


def sorted_table(count, seed):
    """Sorted by class. The last rows alone have one class, one category, a word among numbers, and a decimal comma."""
    draw = random.Random(seed)
    rows = []
    for _, city, size, rooms, price in houses(count, seed)[1:]:
        street = draw.randrange(70)
        band = min(int((price + 60 * (street % 3) + draw.gauss(0, 120)) // 350), 2)
        rows.append([city, f"s{street}", size, rooms, draw.randrange(3), f"band {max(band, 0)}"])
    rows.sort(key=lambda row: row[-1])
    rows += [["Bodø", "s1", 40 + number, 2, "3+", "rare"] for number in range(count // 50)]
    return [["city", "street", "size", "rooms", "floor", "y"], *rows]


class Ranks(KillingTest):
    def assert_same_objective(self, command, counts=(2, 4)):
        alone = self.json_of(command, "-o m")
        for ranks in counts:
            with self.subTest(command, ranks=ranks):
                together = self.json_of(command, "-o m", ranks=ranks)
                self.assertTrue(together["converged"])
                self.assertAlmostEqual(together["objective"] / alone["objective"], 1, delta=1e-3)
                for key in ("rows", "columns", "classes"):
                    self.assertEqual(together[key], alone[key])

    def assert_same_loss(self, command, test_file, counts=(2, 4), delta=0.005):
        def loss(ranks):
            self.run_program(command, "-o m", ranks=ranks)
            return next(iter(self.json_of("evaluate m", test_file)["metrics"].values()))

        alone = loss(0)
        for ranks in counts:
            with self.subTest(command, ranks=ranks):
                self.assertAlmostEqual(loss(ranks) / alone, 1, delta=delta)

    def test_a_process_whose_rows_have_no_labels(self):
        rows = sorted_table(600, 0)
        self.write("t.csv", [*rows, *([*row[:-1], ""] for row in rows[1:] * 2)])
        self.assert_same_objective("train linear t.csv --l2 1 --skip-unlabelled", counts=(2,))

    def test_a_table_sorted_by_label(self):
        self.write("t.csv", sorted_table(3000, 0))
        self.write("new.csv", sorted_table(3000, 1))
        self.assert_same_objective("train linear t.csv --l2 3 --cross city:size --class-weight balanced", (1, 2, 4))
        self.assert_same_objective("train linear t.csv --l2 30 --solver sdca", (4,))
        self.assert_same_loss("train trees t.csv --trees 30", "new.csv", (1, 2, 4))
        self.assert_same_loss("train linear t.csv", "new.csv", (2,))

    def test_sparse_rows_with_an_empty_share(self):
        lines = sorted(libsvm([1, 2], 2000).splitlines(keepends=True))
        self.write("a.svm", "".join(lines[:1000]))
        self.write("b.svm", "".join(lines[1000:]) + "3 7:1 5000000000:2\n")
        self.write("none.svm", "# no rows\n")
        for options in ("--loss hinge", "--l1 0.5", "--solver sdca --no-intercept"):
            self.assert_same_objective(f"train linear a.svm none.svm b.svm --format libsvm --l2 2 {options}", (3,))
        self.assert_same_loss("train trees a.svm none.svm b.svm --format libsvm --trees 20", "a.svm", (3,))

    def test_text_quantiles_and_validation(self):
        self.write("r.csv.gz", gzip.compress(as_csv(reviews(900)).encode()))
        self.write("h.csv", houses(4000))
        self.write("none.csv", houses(0))
        self.write("new.csv", houses(2000, 1))
        self.assert_same_objective("train linear r.csv.gz --label stars --l2 1", (2,))
        self.assert_same_objective("train linear none.csv h.csv --label price --l2 1 --validate new.csv", (2,))
        self.assert_same_loss(
            "train trees none.csv h.csv --label price --validate new.csv --learning-rate 0.3", "new.csv", (2,)
        )
        self.assert_same_loss("train trees h.csv --label price --loss quantile --trees 10", "new.csv", (2,))

    def test_byte_ranges_and_a_bad_line(self):
        block = libsvm([0, 1], 1000)
        self.write("big.svm", block * 400)
        self.assert_same_objective("train linear big.svm --l2 1000", (2,))
        self.write("big.svm", block * 399 + "1 3:12kg\n" + block)
        self.assert_fails("train linear big.svm -o m", "big.svm:399001", "12kg", ranks=2)

    def test_bytes_a_round_follow_the_formula(self):
        draw = random.Random(0)
        self.write("t.csv", [["a", "b", "y"], *([row % 100, row % 37, draw.random()] for row in range(5000))])
        few, more = (
            self.json_of(f"train trees t.csv -o m --max-leaves 8 --min-leaf-rows 1 --trees {count}", ranks=2)
            for count in (10, 20)
        )
        self.assertAlmostEqual((more["bytes_given"] - few["bytes_given"]) / 10, 7 * (8 * 137 + 150), delta=100)

    def test_bytes_an_epoch_follow_the_formula(self):
        draw = random.Random(0)
        rows = (" ".join(f"{column}:1" for column in draw.sample(range(5000), 50)) for _ in range(8000))
        self.write("t.svm", "".join(f"{draw.randrange(2)} {row}\n" for row in rows))
        command = "train linear t.svm -o m --solver sdca --l2 0.01 --tolerance 1e-9 --max-epochs"
        few, more = (self.json_of(command, str(count), ranks=2) for count in (5, 10))
        merges = 4000 * 50 // (16 * 5000 + 3200)
        self.assertAlmostEqual((more["bytes_given"] - few["bytes_given"]) / 5, merges * 4 * 5000, delta=300)

    def test_only_distributed_trainers_run(self):
        self.write("words.txt", "a b c\n" * 9)
        self.assert_fails("train embeddings words.txt -o m", "linear, trees", "use sparseflow", status=2, ranks=2)
        self.write("q.svm", "1 qid:1 1:1\n0 qid:1 2:1\n" * 5)
        self.assert_fails("train trees q.svm -o m --loss ranking", "one process", status=2, ranks=2)

    def test_a_killed_rank_resumes(self):
        self.write("t.csv", sorted_table(6000, 0))
        for command in ("train trees t.csv --trees 250", "train linear t.csv --solver sdca --l2 0.01 --max-epochs 400"):
            self.assert_survives_kills(command, kills=3, ranks=2)

    def test_several_labels_a_row_are_refused(self):
        command = f"train linear {self.write('a.csv', articles())} --label tags --multi-label -o m"
        done = self.attempt(command, ranks=2)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("needs all its rows", done.stderr.decode())
