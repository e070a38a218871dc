"""`--loss ranking`: what a ranker learns, what must not change it, and odd queries."""

import itertools
import random
import re

from program import searches
from serving import ServerTest

RANK = "--loss ranking --label relevance --query search --ignore product"
QUICK = {"trees": "--trees 15 --max-leaves 6 --row-fraction 0.8", "linear": "--l2 0.1"}


def as_libsvm(rows, with_qid=True):
    number = {}
    lines = []
    for search, _, brand, match, price, relevance in rows[1:]:
        qid = f" qid:{number.setdefault(search, 10**18 + len(number))}" if with_qid else ""
        lines.append(f"{relevance}{qid} 1:{match} 2:{price / 100} {'ABCD'.index(brand) + 3}:1\n")
    return "".join(lines)


def with_cell(rows, row, column, value):
    changed = [list(cells) for cells in rows]
    changed[row][rows[0].index(column)] = value
    return changed


class Ranking(ServerTest):
    def setUp(self):
        super().setUp()
        self.rows = searches()
        self.write("a.csv", self.rows)
        self.write("new.csv", searches(40, seed=1))

    def scores(self, *words):
        return [float(row["prediction"]) for row in self.predictions(*words)]

    def notes_of(self, *words):
        done = self.attempt(*words)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stderr.decode()

    def test_untuned_rankers_learn_and_report_an_honest_score(self):
        for trainer in QUICK:
            summary = self.json_of("train", trainer, "a.csv -o m --report m.html", RANK)
            self.assertEqual(summary["validation"]["method"], "60 held-out queries")
            self.assertEqual([column["name"] for column in summary["columns"]], ["brand", "match", "price"])
            scored = self.json_of("evaluate m new.csv")
            self.assertEqual(scored["queries"], 40)
            self.assertGreater(scored["metrics"]["ndcg_at_10"], 0.92)
            self.assertLess(scored["constant"]["ndcg_at_10"], 0.8)
            held_out = summary["validation"]["metrics"]["ndcg_at_10"]
            self.assertAlmostEqual(held_out, scored["metrics"]["ndcg_at_10"], delta=0.04)
            self.assertIn("NDCG by depth", (self.folder / "m.html").read_text())
            self.assertIn("ranking loss", self.run_program("inspect m"))

    def test_the_order_of_rows_and_the_names_of_queries_change_nothing(self):
        header, *rows = self.rows
        renamed = [[row[0][::-1], *row[1:]] for row in rows]
        self.write("sorted.csv", [header, *sorted(rows, key=lambda row: (row[0], -row[-1]))])
        self.write("shuffled.csv", [header, *random.Random(0).sample(renamed, len(rows))])
        for trainer, options in QUICK.items():
            found = []
            for name in ("a.csv", "sorted.csv", "shuffled.csv"):
                self.run_program("train", trainer, name, "-o m --validate 0.3", RANK, options)
                found.append(((self.folder / "m").read_bytes(), self.json_of("evaluate m", name)["metrics"]))
            for model, metrics in found[1:]:
                self.assertEqual(model, found[0][0])
                for name, value in metrics.items():
                    self.assertAlmostEqual(value, found[0][1][name], places=12)
        self.assertIn("the rows of 60 queries lie apart", self.notes_of("evaluate m shuffled.csv"))

    def test_a_query_is_never_on_both_sides(self):
        """Only a category that is unique to a query tells its order, and so a new query cannot be ranked."""
        draw = random.Random(0)
        rows = [["search", "kind", "relevance"]]
        for query in range(60):
            good = draw.randrange(2)
            rows += [[query, f"{query}-{row % 2}", int(row % 2 == good)] for row in range(10)]
        self.write("b.csv", rows)
        for trainer, options in QUICK.items():
            done = self.attempt(
                "train", trainer, "b.csv -o m --validate 0.5 --loss ranking --label relevance --query search", options
            )
            self.assertIn("no better than a constant", done.stderr.decode())

    def test_libsvm(self):
        self.write("a.svm", as_libsvm(self.rows))
        self.write("plain.svm", as_libsvm(self.rows, with_qid=False))
        for trainer, options in QUICK.items():
            self.run_program("train", trainer, "a.svm -o m --loss ranking --validate a.svm", options)
            scored = self.json_of("evaluate m a.svm")
            self.assertEqual(scored["queries"], 60)
            self.assertGreater(scored["metrics"]["ndcg_at_10"], 0.9)
            self.assertEqual(self.scores("m plain.svm"), self.scores("m a.svm"))
            self.assertEqual(self.predictions("m a.svm --keep qid")[0]["qid"], str(10**18))
            self.assert_fails("evaluate m plain.svm", "plain.svm has no queries", "qid:")
            # Other losses take no notice.
            for name in ("a", "plain"):
                self.run_program("train", trainer, f"{name}.svm -o {name} --loss squared", options)
            self.assertEqual((self.folder / "a").read_bytes(), (self.folder / "plain").read_bytes())
        self.assertIn("pass --loss ranking", self.notes_of("train trees a.svm -o m --trees 1"))
        self.assert_fails("train trees plain.svm -o m --loss ranking", "plain.svm has no queries")
        self.write("gap.svm", as_libsvm(self.rows[:9]) + "1 1:2\n")
        self.assert_fails("train trees gap.svm -o m --loss ranking", 'gap.svm:9: the query "qid" is missing')

    def test_long_ids_stay_apart(self):
        rows = [[10**18 + int(row[0].split("-")[1]), *row[1:]] for row in self.rows[1:]]
        self.write("b.csv", [self.rows[0], *rows])
        summary = self.json_of("train linear b.csv -o m --validate b.csv", RANK, QUICK["linear"])
        self.assertEqual(summary["validation"]["method"], "60 validation queries")
        self.assertEqual(self.json_of("evaluate m b.csv")["queries"], 60)

    def test_prediction_needs_no_query(self):
        self.write("bare.csv", [row[2:5] for row in self.rows])
        for trainer, options in QUICK.items():
            self.run_program("train", trainer, "a.csv -o m", RANK, options)
            scores = self.scores("m a.csv")
            self.assertEqual(self.scores("m bare.csv"), scores)
            explained = self.predictions("m bare.csv --explain")[0]
            self.assertAlmostEqual(sum(map(float, list(explained.values())[1:])), scores[0], places=5)
            instances = [dict(zip(self.rows[0][:5], row, strict=False)) for row in self.rows[1:3]]
            del instances[0]["search"]
            served = self.serve("m").answer("m:predict", {"instances": instances})["predictions"]
            for score, expected in zip(served, scores, strict=False):
                self.assertAlmostEqual(score, expected, places=5)
        self.write("headless.csv", [[row[5], row[0], *row[3:5]] for row in self.rows[1:]])
        self.write("headless_bare.csv", [row[3:5] for row in self.rows[1:]])
        self.run_program("train linear headless.csv -o m --no-header --label 1 --query 2 --loss ranking --l2 1")
        self.assertEqual(self.scores("m headless_bare.csv --no-header"), self.scores("m headless.csv --no-header"))

    def test_evaluate_by_other_queries_and_groups(self):
        self.run_program("train linear a.csv -o m --ndcg-at 4", RANK, QUICK["linear"])
        self.write("b.csv", [["visit", *self.rows[0][1:]], *self.rows[1:]])
        self.assert_fails("evaluate m b.csv", 'no column "search" for the queries')
        scored = self.json_of("evaluate m b.csv --query visit --by visit")
        self.assertEqual(scored["metrics"], self.json_of("evaluate m a.csv")["metrics"])
        self.assertEqual(next(iter(scored["metrics"])), "ndcg_at_4")
        own = [group["metrics"]["ndcg_at_4"] for group in scored["groups"] if group["metrics"]]
        self.assertAlmostEqual(sum(own) / len(own), scored["metrics"]["ndcg_at_4"])

    def test_queries_that_show_no_order_are_left_out(self):
        extra = [["lone", "p", "A", 0.5, 9, 3], *(["none", "p", "B", 0.1 * i, 9, 0] for i in range(5))]
        self.write("b.csv", self.rows + extra)
        for trainer, options in QUICK.items():
            self.assertIn("show no order", self.notes_of("train", trainer, "b.csv -o m", RANK, options))
            self.assertEqual(self.json_of("evaluate m b.csv")["metrics"], self.json_of("evaluate m a.csv")["metrics"])
        self.assertRegex(self.notes_of("evaluate m b.csv"), r"leave out \d+ of 62 queries")
        self.write("c.csv", [self.rows[0], *extra])
        self.assert_fails("evaluate m c.csv", "no order to score")
        self.assert_fails(f"train trees c.csv -o m {RANK}", "all labels are the same")
        self.assert_fails("train trees a.csv -o m --loss ranking --label relevance --query product", "only one row")

    def test_one_query(self):
        self.write("b.csv", [self.rows[0], *(["all", *row[1:]] for row in searches(600)[1:])])
        for trainer in QUICK:
            self.assertIn("too few queries", self.notes_of("train", trainer, "b.csv -o m", RANK))
            self.assertGreater(self.json_of("evaluate m new.csv")["metrics"]["ndcg_at_10"], 0.92)
        # Some rounds then sample no row.
        self.run_program("train trees b.csv -o m --trees 8 --row-fraction 0.3", RANK)

    def test_labels(self):
        for label in (-1, 32, 1e300):
            self.write("b.csv", with_cell(self.rows, 7, "relevance", label))
            self.assert_fails(f"train trees b.csv -o m {RANK}", "b.csv:8:", "from 0 to 31")
        for scale in (0.001, 0.37, 7.75):
            self.write("b.csv", [self.rows[0], *([*row[:5], row[5] * scale] for row in self.rows[1:])])
            for trainer, options in QUICK.items():
                self.run_program("train", trainer, "b.csv -o m", RANK, options)
                self.assertGreater(self.json_of("evaluate m new.csv")["metrics"]["ndcg_at_10"], 0.88)

    def test_labels_and_columns_that_mislead(self):
        def notes_with(header, cells_of):
            rows = [[*self.rows[0][:5], *header]]
            for _, group in itertools.groupby(self.rows[1:], lambda row: row[0]):
                best_first = sorted(group, key=lambda row: -row[5])
                rows += [[*row[:5], *cells_of(row[5], place)] for place, row in enumerate(best_first, 1)]
            return self.notes_of("train linear", self.write("b.csv", rows), "-o m --l2 1", RANK)

        self.assertNotRegex(notes_with(["relevance"], lambda label, _: [label]), "warning|never 0")
        self.assertIn("like a position", notes_with(["relevance"], lambda _, place: [place]))
        leaky = notes_with(["relevance", "place"], lambda label, place: [label, place])
        self.assertIn('"place" alone gives the label away', leaky)
        self.assertIn("is never 0", notes_with(["relevance"], lambda label, _: [label + 1]))
        self.assertIn("MAP and MRR are 1", self.notes_of("evaluate m b.csv"))
        self.assertIn("the groups divide queries", self.notes_of("evaluate m a.csv --by brand"))
        self.assertNotIn("divide", self.notes_of("evaluate m a.csv --by search"))

    def test_clicks(self):
        for name, spell in (("a", int), ("b", bool)):
            self.write(f"{name}.csv", [self.rows[0], *([*row[:5], spell(row[5] > 1)] for row in self.rows[1:])])
            self.run_program(f"train linear {name}.csv -o {name} --l2 1 --validate {name}.csv", RANK)
        self.assertEqual(self.scores("a new.csv"), self.scores("b new.csv"))
        self.assertEqual(self.json_of("evaluate a b.csv")["metrics"], self.json_of("evaluate b a.csv")["metrics"])

    def test_missing_queries(self):
        self.write("b.csv", with_cell(self.rows, 7, "search", ""))
        self.assert_fails(f"train linear b.csv -o m {RANK}", 'b.csv:8: the query "search" is missing')
        numbered = [self.rows[0], *([row[0].split("-")[1], *row[1:]] for row in self.rows[1:])]
        self.write("b.csv", with_cell(numbered, 7, "search", "NA"))
        self.assert_fails(f"train linear b.csv -o m {RANK}", 'b.csv:8: the query "search" is missing')
        self.write("b.csv", with_cell(self.rows, 7, "search", "null"))
        self.run_program("train linear b.csv -o m", RANK, QUICK["linear"])

    def test_weights_are_those_of_queries(self):
        """The odd queries want the opposite order, and weigh next to nothing."""
        rows = [[*self.rows[0], "w"]]
        for row in self.rows[1:]:
            is_odd = int(row[0][-1]) % 2
            rows.append([*row[:5], 4 - row[5] if is_odd else row[5], 1e-4 if is_odd else 1])
        self.write("b.csv", rows)
        for trainer, options in QUICK.items():
            self.run_program("train", trainer, "b.csv -o m --weight w", RANK, options)
            self.assertGreater(self.json_of("evaluate m new.csv")["metrics"]["ndcg_at_10"], 0.9)
        self.write("b.csv", with_cell(rows, 1, "w", 5))
        self.assertIn("weights differ within 1 query", self.notes_of("train linear b.csv -o m --weight w --l2 1", RANK))

    def test_later_queries_and_groups_of_them(self):
        rows = [[*self.rows[0], "time", "user"]]
        rows += [[*row, number, row[0][-1]] for number, row in enumerate(self.rows[1:])]
        self.write("b.csv", rows)
        train = f"train linear b.csv -o m --l2 1 --validate 0.3 --ignore time,user {RANK}"
        method = self.json_of(train, "--validate-by-time time")["validation"]["method"]
        latest = int(re.fullmatch(r'the latest (\d+) rows by "time"', method)[1])
        self.assertNotEqual(rows[-latest][0], rows[-latest - 1][0])
        self.assertIn('groups of "user"', self.json_of(train, "--validate-by-group user")["validation"]["method"])
        self.assert_fails(f"{train} --validate-by-group brand", "are of one query", "groups of whole queries")

    def test_going_on_from_a_ranker(self):
        self.write("few.csv", searches(4, seed=2))
        for trainer, options in QUICK.items():
            self.run_program("train", trainer, "few.csv -o first", RANK, options)
            self.run_program("train", trainer, "a.csv -o m --start-from first")
            first, second = (self.json_of("evaluate", name, "new.csv")["metrics"]["ndcg"] for name in ("first", "m"))
            self.assertGreater(second, first)

    def test_options_that_do_not_go_together(self):
        train = "train trees a.csv -o m --label relevance"
        self.assert_fails(f"{train} --loss ranking", "Pass --query with one of", status=2)
        self.assert_fails(f"{train} --loss ranking --query search --query brand", "takes one column", status=2)
        self.assert_fails(f"{train} --query search", "--query needs --loss ranking", status=2)
        self.assert_fails(f"{train} --loss ranking --query relevance", "both the query and the label", status=2)
        self.assert_fails(f"{train} --loss ranking --query visit", 'no column "visit" for --query')
        self.assert_fails(f"{train} --loss ranking --query search --ndcg-at 2.5", "whole number", status=2)
        self.assert_fails(f"{train} --loss ranking --query search --class-weight balanced", "no classes", status=2)
        self.assert_fails(f"train linear a.csv -o m {RANK} --solver sdca", "--solver newton", status=2)
