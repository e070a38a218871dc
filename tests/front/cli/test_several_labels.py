"""Several labels a row, and a row's best classes."""

import json
import random

from killing import KillingTest
from program import articles, houses, libsvm, reviews

TRAIN = "train linear a.csv --label tags --multi-label -o m"
# Without a search for settings.
QUICK = "--l2 0.3 --loss smooth-hinge --validate 0.2"


def respelt(rows, spell):
    return [rows[0], *([*row[:2], spell(row[2].split("|"))] for row in rows[1:])]


def many_labels(count, seed):
    """As LIBSVM. A row has one or two of 300 labels from one family, their features, and that of the family."""
    draw = random.Random(seed)
    lines = []
    for _ in range(count):
        family = draw.randrange(20)
        labels = sorted(family + 20 * member for member in draw.sample(range(15), draw.randint(1, 2)))
        features = [*labels, 300 + family, draw.randrange(320, 400)]
        lines.append(",".join(map(str, labels)) + "".join(f" {index}:1" for index in features) + "\n")
    return "".join(lines)


def best_of(row, count):
    return [row[f"label_{rank}"] for rank in range(1, count + 1)]


class SeveralLabels(KillingTest):
    def setUp(self):
        super().setUp()
        self.write("a.csv", articles(200))

    def test_the_metrics_are_those_of_the_predictions(self):
        summary = self.json_of(TRAIN)
        self.assertEqual((summary["multi_label"], summary["classes"]), (True, [f"t{topic}" for topic in range(8)]))
        rows = articles(60, seed=1)
        rows[1][2] = ""
        rows[2][2] += "|new|new|other"
        rows[3][2] += "|" + rows[3][2].upper()
        self.write("b.csv", rows)
        actual = [set(row[2].lower().split("|")) - {""} for row in rows[1:]]
        predictions = self.predictions("m b.csv")
        likely = [set(row["prediction"].split("|")) for row in predictions]
        best = self.predictions("m b.csv --top 20")
        self.assertEqual(list(best[0])[-2:], ["label_8", "probability_8"])
        for row, ranked in zip(predictions, best, strict=True):
            kept = [
                rank
                for rank in range(1, 9)
                if rank == 1 or float(ranked[f"probability_{rank}"]) >= summary["threshold"]
            ]
            self.assertEqual(row["prediction"], "|".join(best_of(ranked, len(kept))))
            self.assertEqual(row["probabilities"], "|".join(ranked[f"probability_{rank}"] for rank in kept))

        def f1(labels):
            pairs = [(own & labels, given & labels) for own, given in zip(actual, likely, strict=True)]
            return (
                2 * sum(len(own & given) for own, given in pairs) / sum(len(own) + len(given) for own, given in pairs)
            )

        wanted = {"micro_f1": f1(set().union(*actual)), "macro_f1": sum(f1({name}) for name in summary["classes"]) / 8}
        for k in (1, 2, 3, 5):
            hits = [(len(own & set(best_of(row, k))), len(own)) for own, row in zip(actual, best, strict=True) if own]
            wanted[f"precision_at_{k}"] = sum(found / k for found, _ in hits) / len(hits)
            wanted[f"recall_at_{k}"] = sum(found / count for found, count in hits) / len(hits)
        result = self.json_of("evaluate m b.csv --top 2 --by id --report page.html")
        for name, value in wanted.items():
            self.assertAlmostEqual(result["metrics"][name], value, msg=name)
        self.assertGreater(wanted["micro_f1"], 0.9)
        self.assertLess(result["constant"]["micro_f1"], 0.5)
        self.assertEqual(len(result["groups"]), 60)
        self.assertIn("1 row has no label", str(result["notes"]))
        self.assertIn("did not have 2 of", str(result["notes"]))
        self.assertIn("t7", (self.folder / "page.html").read_text())
        self.assertEqual(self.json_of("evaluate m b.csv --skip-unlabelled")["rows"], 59)
        for label in self.json_of("inspect m")["labels"]:
            self.assertIn(f'"w{label["label"][1:]}', label["terms"][0])

    def test_every_spelling_gives_the_same_model(self):
        self.run_program(TRAIN, QUICK)
        wanted = self.predictions("m a.csv --top 3")
        spellings = [("; ".join, ""), (",".join, ""), (json.dumps, ""), (lambda tags: "|".join(tags * 2) + "|", "")]
        for spell, options in [*spellings, (" ".join, "--label-separator space"), ("/".join, "--label-separator /")]:
            self.write("a.csv", respelt(articles(200), spell))
            self.run_program(TRAIN, QUICK, options)
            self.assertEqual(self.predictions("m a.csv --top 3"), wanted)

    def test_a_label_that_holds_the_separator_is_written_in_a_list(self):
        self.write("a.csv", respelt(articles(100), lambda tags: json.dumps([f'{tag}|"x"' for tag in tags])))
        self.run_program(TRAIN, QUICK)
        self.assertRegex(json.loads(self.predictions("m a.csv")[0]["prediction"])[0], r'^t\d\|"x"$')

    def test_what_can_be_classes_stays_classes(self):
        self.write("a.csv", articles(100, topics=3))
        summary = self.json_of("train linear a.csv --label tags -o m --l2 1")
        self.assertIn("t0|t1", summary["classes"])
        self.assertIn("--multi-label", str(summary["notes"]))
        self.write("a.csv", [["x", "y"], *([row % 20, f"Town {row % 20}, Land {row % 4}"] for row in range(100))])
        summary = self.json_of("train linear a.csv -o m --l2 1")
        self.assertEqual(len(summary["classes"]), 20)
        self.assertNotIn("--multi-label", str(summary["notes"]))

    def test_tags_that_are_too_many_for_classes_need_no_option(self):
        self.write("a.csv", articles(200, topics=20))
        summary = self.json_of("train linear a.csv --label tags -o m", QUICK)
        self.assertEqual(len(summary["classes"]), 20)
        self.assertIn("too many for classes", str(summary["notes"]))

    def test_doubtful_spellings_get_a_warning(self):
        def warnings(spell, options="--multi-label"):
            self.write("a.csv", respelt(articles(100), spell))
            return str(self.json_of("train linear a.csv --label tags -o m --l2 1", options)["warnings"])

        self.assertIn("--missing", warnings(lambda tags: "NA" if "t0" in tags else "|".join(tags)))
        self.assertIn("more cells hold", warnings(lambda tags: (";" if "t0" in tags else ",").join(tags)))
        self.assertIn("--multi-label", warnings(lambda tags: ",".join(tags).replace("t", "10"), ""))
        self.assertNotIn("--multi-label", warnings(lambda tags: f"{tags[0][1]},{tags[-1][1]}", ""))

    def test_few_rows_beside_their_columns_are_left_to_sdca(self):
        self.write("a.csv", articles(100, topics=12))
        self.run_program(TRAIN, "--l2 0.1")
        wanted = self.predictions("m a.csv --top 4")
        self.run_program(TRAIN, "--l2 0.1 --solver sdca")
        self.assertEqual(self.predictions("m a.csv --top 4"), wanted)

    def test_libsvm(self):
        self.write("a.svm", "60 30 3\n" + libsvm(["1,500", "2,250", "1,250"], 60))
        self.assertEqual(self.json_of("train linear a.svm -o m", QUICK)["classes"], ["1", "2", "250", "500"])
        self.assertIn(",", self.predictions("m a.svm")[0]["prediction"])
        self.assertIn("1,500", self.json_of("train linear a.svm -o m --l2 1 --categorical label")["classes"])
        self.assertEqual(self.json_of("train linear a.svm -o m --l2 1 --loss squared --decimal ,")["classes"], [])
        self.write("late.svm", libsvm([1, 2], 150) + "1,2 3:1\n 4:1\n1,2\n")
        self.assertEqual(self.json_of("train linear late.svm -o m", QUICK)["classes"], ["1", "2"])

    def test_rows_without_a_label_and_labels_of_one_row(self):
        rows = articles(150) + [["b", f"nothing to see here at all {row}", ["", "[]"][row % 2]] for row in range(30)]
        rows[1][2] += "|once"
        self.write("a.csv", rows)
        notes = str(self.json_of(TRAIN, QUICK, "--ignore id")["notes"])
        self.assertIn("30 rows have no label", notes)
        self.assertIn("1 label is in only one row", notes)
        self.assertEqual(self.predictions("m a.csv")[-1], {"prediction": "", "probabilities": ""})
        self.assertEqual(self.json_of(TRAIN, QUICK, "--ignore id --skip-unlabelled")["rows"], 150)
        self.assertNotEqual(self.predictions("m a.csv")[-1]["prediction"], "")
        self.write("a.csv", [["x", "tags"], [1, "a|b"], [2, "a"], [3, "a|c"]])
        self.run_program(TRAIN)
        self.assertEqual({row["label_1"] for row in self.predictions("m a.csv --top 1")}, {"a"})
        self.write("a.csv", [["x", "tags"], [1, "a|a"], [2, ""]])
        self.assert_fails(TRAIN, 'only the label "a"')

    def test_label_trees(self):
        self.write("a.svm", many_labels(1500, seed=0))
        self.write("b.svm", many_labels(100, seed=1))
        command = "train linear a.svm --l2 0.3"
        self.assert_survives_kills(command, kills=1)
        summary = self.json_of("inspect m")
        self.assertEqual(summary["label_trees"], 3)
        self.assertLess(summary["weights"] / 3, 300 * 400 / 4)
        metrics = self.json_of("evaluate m b.svm")["metrics"]
        self.assertGreater(min(metrics["precision_at_1"], metrics["micro_f1"]), 0.95)
        for row in self.predictions("m b.svm --top 300")[:3]:
            self.assertEqual(len(set(best_of(row, 300))), 300)
        self.run_program(command, "-o alone --threads 1")
        self.assertEqual((self.folder / "alone").read_bytes(), (self.folder / "m").read_bytes())

    def test_refusals_give_their_cause(self):
        self.run_program(TRAIN, QUICK)
        for command, phrase in {
            "train trees a.csv --label tags --multi-label -o t": "trees predict only one",
            "train linear a.csv -o t --start-from m": "new label trees",
            f"{TRAIN} --loss poisson": "label of numbers",
            f"{TRAIN} --class-weight balanced": "no one class",
            f"{TRAIN} --l2 0": "above 0",
            f"{TRAIN} --label-separator ab": "one character",
            "predict m a.csv --explain": "no one score",
            "predict m a.csv --top 0": "--top",
        }.items():
            self.assert_fails(command, phrase, status=2)
        self.assert_fails("export m --format saved-model -o out", "several labels a row")

    def test_the_best_of_ordinary_classes(self):
        self.write("r.csv", reviews(100))
        self.write("two.svm", libsvm([3, 4], 60))
        for command, data in {
            "linear r.csv --label stars --l2 1": "r.csv",
            "trees r.csv --label stars --trees 5": "r.csv",
            "linear r.csv --label stars --l2 1 --loss hinge": "r.csv",
            "linear two.svm --l2 1": "two.svm",
        }.items():
            self.run_program("train", command, "-o m")
            kind = "score" if "hinge" in command else "probability"
            for row, best in zip(self.predictions("m", data), self.predictions("m --top 2", data), strict=True):
                self.assertEqual(best["label_1"], row.pop("prediction"))
                self.assertEqual([best[f"{kind}_1"], best[f"{kind}_2"]], sorted(row.values(), key=float)[:-3:-1])
                self.assertEqual(best[f"{kind}_2"], row[f"{kind}_{best['label_2']}"])
        self.run_program("train linear --label price --l2 1 -o m", self.write("h.csv", houses(50)))
        self.assert_fails("predict m h.csv --top 2", "predicts a number", status=2)
