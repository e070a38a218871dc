"""`train recommender` and the commands that use its model."""

import collections
import csv
import io
import math
import random

from killing import KillingTest
from program import purchases

COLUMNS = "--user customer --item product --order day"
FIXED = f"{COLUMNS} --validate 0"


class Recommending(KillingTest):
    def train(self, rows, options=FIXED, model="m"):
        return self.json_of("train recommender", self.write("log.csv", rows), options, "-o", model)

    def lists(self, *words):
        """Each user's rows, and the notes."""
        done = self.attempt("recommend", *words)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        lists = collections.defaultdict(list)
        for row in csv.DictReader(io.StringIO(done.stdout.decode())):
            lists[row.pop("user")].append(row)
        return lists, done.stderr.decode()

    def items(self, *words):
        return {user: [row["item"] for row in rows] for user, rows in self.lists(*words)[0].items()}

    def test_validation_finds_the_order_and_evaluate_agrees_with_the_lists(self):
        header, *rows = purchases()
        last_days = {user: day for user, _, day, _ in sorted(rows, key=lambda row: row[2])}
        earlier = [row for row in rows if row[2] < last_days[row[0]]]
        later = [row for row in rows if row[2] == last_days[row[0]]] + [["stranger", "new thing", "2025-01-01", 1]]
        summary = self.train([header, *earlier], f"{COLUMNS} --report report.html")
        self.assertGreater(summary["validation"]["metrics"]["ndcg"], 2 * summary["validation"]["popular"]["ndcg"])
        self.assertAlmostEqual(sum(summary[f"{method}_share"] for method in ("neighbours", "ease", "als")), 1)
        self.assertIn("neighbours", (self.folder / "report.html").read_text())
        self.assertIn("The most popular items", self.run_program("inspect m"))

        had, wanted = collections.defaultdict(set), collections.defaultdict(set)
        for user, item, *_ in earlier:
            had[user].add(item)
        for user, item, *_ in later:
            if item not in had[user]:
                wanted[user].add(item)
        lists = self.items("m --top 4 --user", ",".join(wanted))
        gains = [1 / math.log2(rank + 2) for rank in range(4)]
        ndcg = recall = 0
        for user, items in wanted.items():
            self.assertFalse(had[user] & set(lists[user]))
            ndcg += sum(gain for gain, item in zip(gains, lists[user], strict=True) if item in items) / sum(
                gains[: len(items)]
            )
            recall += len(items & set(lists[user])) / len(items)
        found = self.json_of("evaluate m", self.write("later.csv", [header, *later]), "--top 4 --report later.html")
        self.assertEqual(found["users"], len(wanted))
        self.assertAlmostEqual(found["metrics"]["ndcg"], ndcg / len(wanted))
        self.assertAlmostEqual(found["metrics"]["recall"], recall / len(wanted))
        self.assertAlmostEqual(found["metrics"]["coverage"], len(set().union(*lists.values())) / summary["items"])
        self.assertGreater(found["metrics"]["ndcg"], 2 * found["popular"]["ndcg"])
        self.assertRegex(" ".join(found["notes"]), "stranger.*new thing")
        self.assert_fails("evaluate m log.csv", "no event of an item that is new")

    def test_threads_and_the_rows_order_change_nothing(self):
        header, *rows = purchases(30)
        for method in ("neighbours", "ease", "als"):
            self.train([header, *rows], f"{FIXED} --method {method} --threads 1", "one")
            self.train([header, *rows], f"{FIXED} --method {method} --threads 3", "three")
            self.assertEqual((self.folder / "one").read_bytes(), (self.folder / "three").read_bytes())
            self.train([header, *reversed(rows)], f"{FIXED} --method {method}")
            self.assertEqual(self.items("m --top 1"), self.items("one --top 1"))

    def test_a_history_in_a_file_gets_what_a_known_user_does(self):
        header, *rows = purchases(30)
        own = [row for row in rows if row[0] == "c003"]
        for method in ("neighbours", "ease", "als"):
            self.train([header, *rows], f"{FIXED} --weight quantity --method {method}")
            expected = self.lists("m --user c003 --explain")[0]["c003"]
            self.assertIn(expected[0]["because_1"], [row[1] for row in own])
            self.write("new.csv", [header, *(["new", *row[1:]] for row in own), ["new", "unheard of", "2030-01-01", 1]])
            lists, notes = self.lists("m new.csv --explain")
            self.assertEqual(lists, {"new": expected})
            self.assertIn('"unheard of"', notes)
            # Events that training had are not counted twice.
            self.assertEqual(self.lists("m --explain", self.write("same.csv", [header, *own]))[0]["c003"], expected)

    def test_later_events_follow_a_known_users_own(self):
        header, *rows = purchases(30)
        self.train([header, *rows])
        own = sorted((row for row in rows if row[0] == "c003"), key=lambda row: row[2])
        [next_item] = self.items("m --user c003 --top 1")["c003"]
        self.write("today.csv", [header[:2], ["c003", next_item]])
        self.write("whole.csv", [header, *(["other", *row[1:]] for row in own), ["other", next_item, "2030-01-01", 1]])
        lists, notes = self.lists("m today.csv")
        self.assertEqual(lists["c003"], self.lists("m whole.csv")[0]["other"])
        self.assertIn('has no column "day"', notes)
        similar = [one["item"] for one in self.json_of("similar m --top 3", next_item)["neighbours"]]
        self.assertEqual(self.items("m today.csv --new-users --top 3")["c003"], similar)

    def test_ids_keep_their_spelling(self):
        ids = ["007", "7", "7.0", "1234567890123456789", "1234567890123456788", "NA", "a,b", "=x"]
        # The names are also the usual ones of a label.
        rows = [["y", "target"], *([user, item] for user in ids for item in ids if item != user)]
        self.train(rows, "--user y --item target")
        lists, notes = self.lists("m --raw-text")
        self.assertEqual(
            {user: [row["item"] for row in rows] for user, rows in lists.items()}, {one: [one] for one in ids}
        )
        self.assertIn("fewer than 10 items are left", notes)
        self.assertEqual(self.items("m --user a,b --user =x"), {"a,b": ["a,b"], "'=x": ["'=x"]})

    def test_words_for_no_id(self):
        for first, options, events in (("1", "", 2), ("a", "", 4), ("a", "--missing NULL,\\N", 2)):
            summary = self.train([["user", "item"], [first, first], [first, 2], [first, "NULL"], ["\\N", 2]], options)
            self.assertEqual(summary["rows"], events)
            self.assertEqual('--missing "NULL"' in " ".join(summary["warnings"]), events == 4)

    def test_an_order_that_may_mislead(self):
        header = ["user", "item", "day", "n"]
        rows = [["a", "x", "31012024", 1], ["a", "y", "01022024", 1], ["b", "x", "02022024", 1]]
        self.assertIn("--date-format %d%m%Y", self.train([header, *rows], "--order day")["warnings"][0])
        self.assertEqual(self.train([header, *rows], "--order day --weight n --date-format %d%m%Y")["warnings"], [])
        self.assertIn("dates from 2024-01-31 to 2024-02-02", self.run_program("inspect m"))
        for day, is_early in (("2019-01-01", True), ("2024-03-01", False)):
            self.write("other.csv", [header[:3], ["b", "y", day]])
            for command in ("evaluate m other.csv", "recommend m other.csv -o out"):
                summary = self.json_of(command)
                self.assertEqual("earlier" in " ".join(summary["warnings"]), is_early)
                self.assertIn('no column "n"', " ".join(summary["notes"]))

    def test_popular_items_stand_in_with_a_note(self):
        rows = [["user", "item"], ["a", "x"], ["a", "y"], ["b", "x"], ["b", "x"], ["c", "z"], ["", "x"], ["d", "x"]]
        summary = self.train(rows, "")
        self.assertEqual((summary["rows"], summary["pairs"]), (6, 5))
        self.assertRegex(" ".join(summary["notes"]), "log.csv:7.*nothing was validated")
        lists, notes = self.lists("m --top 2 --user b,c,nobody")
        listed = {user: [(row["item"], float(row["score"]) > 0) for row in rows] for user, rows in lists.items()}
        popular = [("x", False), ("y", False)]
        self.assertEqual(listed, {"b": [("y", True), ("z", False)], "c": popular, "nobody": popular})
        self.assertRegex(notes, '(?s)"nobody".*fill up the list for 2 users')
        self.assertIn("no user has two items", self.train([["user", "item"], ["a", "x"]], "")["warnings"][0])
        self.assertEqual(self.run_program("recommend m"), "user,rank,item,score\n")

    def test_a_log_without_tastes_is_said_to_be_so(self):
        draw = random.Random(0)
        rows = [[user, int(30 * draw.random() ** 4)] for user in range(250) for _ in range(4)]
        summary = self.train([["user", "item"], *rows], "--method neighbours --discount 2")
        self.assertIn("no better than the most popular", summary["warnings"][0])

    def test_repeats_and_weights_count(self):
        others = [["p", "a", 1], ["p", "after a", 1], ["q", "b", 1], ["q", "after b", 1]]
        header = ["user", "item", "n"]
        for own, options, expected in (
            ([["u", "a", 1], ["u", "b", 1], ["u", "b", 1]], "", ["after b", "after a"]),
            ([["u", "a", 1], ["u", "a", 1], ["u", "b", 1]], "", ["after a", "after b"]),
            ([["u", "a", 1], ["u", "a", 1], ["u", "b", 9]], "--weight n", ["after b", "after a"]),
            ([["u", "a", 1], ["u", "after a", 0], ["u", "b", 1]], "--weight n", ["after b"]),
        ):
            self.train([header, *others, *own], options)
            self.assertEqual(self.items("m --user u")["u"], expected)

    def test_allowed_and_barred_items(self):
        self.train(purchases(30))
        best = self.items("m --user c001 --top 99")["c001"]
        wanted = [best[1], best[4], best[-1]]
        for content in (
            "\r\n".join([*wanted, "unknown", ""]),
            "".join(f'{{"product": "{item}", "stock": 1}}\n' for item in wanted),
            [["Product"], *([item] for item in wanted)],
            [["name", "product"], *(["a, b", item] for item in wanted)],
        ):
            self.write("list", content)
            self.assertEqual(self.items("m --user c001 --allow-file list")["c001"], wanted)
            self.assertEqual(self.items("m --user c001 --bar-file list --top 3")["c001"], [best[0], best[2], best[3]])
        self.assertEqual(self.items("m --user c001 --allow", ",".join(wanted), "--bar", best[1])["c001"], wanted[1:])
        self.assertEqual(self.items("m --user c001 --top 1 --bar-file", self.write("empty", "\n"))["c001"], best[:1])
        self.assertEqual(self.items("m --allow-file empty"), {})
        self.assert_fails("recommend m --allow nothing", "none of the allowed items", '"nothing"')
        self.assert_fails(f"recommend m --bar-file {self.write('other', [['id', 'name'], wanted[:2]])}", '"product"')

    def test_bad_input_is_refused_with_its_cause(self):
        header = ["user", "item", "day", "n"]
        for row, options, phrases in (
            (["b", "y", "", 1], "--order day", ("log.csv:3", '"day" is missing')),
            (["b", "y", "soon", 1], "--order day", ("log.csv:3", '"soon"')),
            (["b", "y", 1729804740000, 1], "--order day", ("log.csv:3", "mixes dates and numbers")),
            (["b", "y", "2024-01-02", -1], "--weight n", ("log.csv:3", "-1")),
            (["b", "y", "2024-01-02", ""], "--weight n", ("log.csv:3", "missing")),
            (["b", "y", "2024-01-02", "many"], "--weight n", ("log.csv:3", '"many"')),
            (["b", "y", "2024-01-02", 0], "--weight n", ("every event has the weight 0",)),
        ):
            self.write("log.csv", [header, ["a", "x", "2024-01-01", 0], row])
            self.assert_fails(f"train recommender log.csv -o m {options}", *phrases)
        for options, phrase in (
            ("--item user", "both"),
            ("--order user", "both an id and the order"),
            ("--window 3", "needs --order"),
            ("--l2 3", "--method ease"),
            ("--method ease --factors 8", "--method als"),
            ("--time-limit 5 --checkpoint c", "cannot go with"),
        ):
            self.assert_fails(f"train recommender log.csv -o m {options}", phrase, status=2)
        self.assertRegex(self.attempt("train recommender log.csv -o m --user who").stderr.decode(), '"who" for --user')
        self.assertFalse((self.folder / "m").exists())
        self.run_program("train recommender log.csv -o m")
        self.assert_fails("predict m log.csv", "sparseflow recommend", status=2)
        self.assert_fails("export m --format saved-model -o out", "cannot be written", status=2)
        self.assert_fails("similar m z", '"z"')
        self.assert_fails("recommend m -o m", "m", status=2)

    def test_a_time_limit_still_gives_a_model(self):
        summary = self.train(purchases(30), f"{COLUMNS} --time-limit 1e-9")
        self.assertIn("--time-limit ended the search after 1 trial", summary["notes"])
        self.assertGreater(float(self.lists("m --top 1")[0]["c001"][0]["score"]), 0)

    def test_training_survives_being_killed(self):
        self.write("log.csv", purchases(30))
        self.assert_survives_kills(f"train recommender log.csv {COLUMNS} --iterations 3", kills=2)
