"""Missing labels, booleans spelt another way, and text without spaces, from a file to a prediction."""

import random

from program import ProgramTest

TRAIN = "train linear --l2 1 -o m"


class UnlabelledRows(ProgramTest):
    def test_few_documents_of_many_classes_are_not_factorised(self):
        draw = random.Random(0)
        rows = [
            [f"c{row % 20}", " ".join(f"w{row % 20 * 20 + draw.randrange(60)}" for _ in range(12))]
            for row in range(200)
        ]
        summary = self.json_of("train linear", self.write("t.csv", [["y", "text"], *rows]), "--label y --l2 0.01 -o m")
        self.assertTrue(summary["converged"])
        self.assertIn("SDCA", self.run_program("inspect m"))
        newton = self.json_of("train linear t.csv --label y --l2 0.01 --solver newton -o m")
        self.assertAlmostEqual(summary["objective"] / newton["objective"], 1, delta=2e-3)

    def test_training_is_as_if_the_rows_were_not_there(self):
        for labels, gap in [(["no", "yes"], ""), (["no", "yes"], "unknown"), ([0, 1], "NA"), ([0.5, 2.5], "unknown")]:
            rows = [[i % 7, f"c{i % 3}", labels[i % 7 > 2]] if i % 5 else [99, "other", gap] for i in range(100)]
            self.write("gaps.csv", [["x", "c", "y"], *rows])
            self.write("whole.csv", [["x", "c", "y"], *(row for row in rows if row[2] != gap)])
            self.assert_fails(f"{TRAIN} gaps.csv --missing unknown", "gaps.csv:2", "--skip-unlabelled")
            self.run_program(TRAIN, "whole.csv --validate whole.csv")
            expected = self.predictions("m gaps.csv")
            self.assert_fails("evaluate m gaps.csv --missing unknown", "gaps.csv:2", "--skip-unlabelled")
            evaluation = self.json_of("evaluate m gaps.csv --missing unknown --skip-unlabelled --by c")
            self.assertEqual(evaluation["groups"], self.json_of("evaluate m whole.csv --by c")["groups"])

            summary = self.json_of(TRAIN, "gaps.csv --validate gaps.csv --missing unknown --skip-unlabelled")
            self.assertEqual(summary["rows"], 80)
            self.assertEqual(sum("20 rows without a label" in note for note in summary["notes"]), 2)
            self.assertEqual(self.predictions("m gaps.csv"), expected)
            self.assertEqual(self.json_of("evaluate m gaps.csv")["rows"], 80)

    def test_errors_name_the_line_in_the_file(self):
        self.write("a.csv", "x,w,y\n1,1,\n2,1,0\n3,1,\n4,1,1\n")
        self.write("b.csv", "x,w,y\n1,1,\n2,1,0\n3,1,\n4,-1,1\n")
        self.assert_fails(f"{TRAIN} a.csv b.csv --weight w --skip-unlabelled", "b.csv:5", "negative")

    def test_libsvm(self):
        self.write("gaps.svm", "1 1:1\n3:1 4:1\n0 2:1\nnan 5:1\n" * 10)
        self.write("whole.svm", "1 1:1\n0 2:1\n" * 10)
        self.run_program(TRAIN, "whole.svm")
        expected = self.predictions("m gaps.svm")
        self.run_program(TRAIN, "gaps.svm --skip-unlabelled")
        self.assertEqual(self.predictions("m gaps.svm"), expected)
        self.assertEqual(self.json_of("evaluate m gaps.svm")["rows"], 20)

    def test_a_number_that_marks_unlabelled_sparse_rows(self):
        self.write("a.svm", "1 1:1\n-1 3:1\n0 2:1\n" * 10)
        summary = self.json_of(TRAIN, "a.svm --missing=-1 --skip-unlabelled")
        self.assertEqual((summary["rows"], summary["classes"]), (20, ["0", "1"]))

    def test_no_row_has_a_label(self):
        self.write("a.csv", "x,y\n1,\n2,\n")
        self.assert_fails(f"{TRAIN} a.csv --skip-unlabelled", "every row")


class Spellings(ProgramTest):
    def test_booleans_as_features_and_labels(self):
        spellings = [("False", "True"), ("0", "1"), ("N", "Y"), ("0.0", "1.0")]
        for number, words in enumerate(spellings):
            self.write(f"{number}.csv", [["flag", "y"], *([words[i % 2], words[i % 2]] for i in range(40))])
        for trained in range(len(spellings)):
            self.run_program(TRAIN, f"{trained}.csv")
            for given in range(len(spellings)):
                self.assertEqual(self.json_of(f"evaluate m {given}.csv")["metrics"]["accuracy"], 1)

    def test_a_label_that_mixes_spellings(self):
        self.write("a.csv", "x,y\n" + "0,0\n1,1\n0,False\n1,True\n1,yes\n" * 8)
        self.assertEqual(self.json_of(TRAIN, "a.csv")["classes"], ["False", "True"])
        self.assertEqual(self.json_of("evaluate m a.csv")["metrics"]["accuracy"], 1)

    def test_other_numbers_take_no_booleans(self):
        self.write("a.csv", [["age", "y"], *([i, i / 2] for i in range(40))])
        self.run_program(TRAIN, "a.csv")
        self.write("b.csv", "age\nN\n")
        self.assert_fails("predict m b.csv", "b.csv:2")

    def test_a_loaded_model_splits_thai_as_training_did(self):
        draw = random.Random(0)
        moods, filler = ["แย่", "เยี่ยม"], ["อาหาร", "ร้าน", "มาก", "วันนี้", "บริการ", "ราคา", "wifi"]
        rows = [[i % 2, "".join(draw.sample([moods[i % 2], *draw.sample(filler, 5)], 6))] for i in range(300)]
        self.write("a.csv", [["y", "review"], *rows[:200]])
        self.write("b.csv", [["y", "review"], *rows[200:]])
        self.run_program(TRAIN, "a.csv")
        self.assertGreater(self.json_of("evaluate m b.csv")["metrics"]["accuracy"], 0.95)
