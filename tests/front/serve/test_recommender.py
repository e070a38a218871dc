"""A served recommender gives the lists of `sparseflow recommend`."""

import csv
import io

from program import purchases
from serving import ServerTest


class Recommender(ServerTest):
    def printed(self, *words):
        rows = csv.DictReader(io.StringIO(self.run_program("recommend shop.model", *words)))
        return [{"item": row["item"], "score": float(row["score"])} for row in rows]

    def test_requests(self):
        options = "--user customer --item product --order day --validate 0 -o shop.model"
        self.run_program("train recommender", self.write("log.csv", purchases(30)), options)
        server = self.serve("shop.model")
        self.assertEqual(server.answer("shop/metadata")["metadata"]["kind"], "recommender")
        known = self.printed("--user c001 --top 3")
        self.assertEqual(server.answer("shop:recommend", {"user": "c001", "top": 3}), {"recommendations": known})

        self.write("new.csv", [["customer", "product"], ["new", "p05"], ["new", "p20"]])
        queries = [
            "c001",
            {"items": ["p05", "p20"], "bar": "p21"},
            {"user": 404, "top": 1},
            {"user": "c001", "allow": []},
        ]
        answers = server.answer("shop:recommend", {"instances": queries, "top": 3, "bar": ["p22"]})["predictions"]
        expected = ["--user c001 --top 3", "new.csv --top 3 --bar p21", "--user 404 --top 1"]
        self.assertEqual(
            [answer["recommendations"] for answer in answers],
            [*(self.printed(one, "--bar p22") for one in expected), []],
        )
        self.assertIn("most popular", answers[2]["notes"][0])

        [first] = server.answer("shop:recommend", {"items": ["p05"], "top": 1, "explain": True})["recommendations"]
        self.assertEqual(first.pop("because"), [{"item": "p05", "contribution": first["score"]}])
        self.assertEqual(server.answer("shop:similar", {"items": "p05", "top": 1}), {"neighbours": [first]})

        for body, phrase in (
            ({}, '"user"'),
            ({"user": "c001", "topn": 3}, '"topn"'),
            ({"user": None}, "a user"),
            ({"items": ["p05"], "weights": [1, 2]}, "2 weights"),
            ({"instances": ["c001", {"items": ["p05"], "weights": [-1]}]}, "instances[1]"),
        ):
            self.assert_refused(server.ask("shop:recommend", body), 400, phrase)
        self.assert_refused(server.ask("shop:similar", {"items": ["zebra"]}), 400, "zebra")
        self.assert_refused(server.ask("shop:predict", {"instances": ["c001"]}), 400, ":recommend")
