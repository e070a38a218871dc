"""A model of several labels a row answers as `sparseflow predict` does."""

from program import articles
from serving import ServerTest


class ServedLabels(ServerTest):
    def test_the_likely_labels_and_the_ten_best(self):
        table = articles(150, topics=12)
        self.write("a.csv", table)
        self.run_program("train linear a.csv --label tags --multi-label --l2 0.3 --validate 0.2 -o tags.model")
        server = self.serve("tags.model")
        rows = [{"text": row[1]} for row in table[1:]]
        answers = server.answer("tags:predict", {"instances": rows})["predictions"]
        pairs = server.answer("tags:classify", {"examples": rows})["results"]
        printed = zip(self.predictions("tags.model a.csv"), self.predictions("tags.model a.csv --top 10"), strict=True)
        for answer, classified, (likely, best) in zip(answers, pairs, printed, strict=True):
            self.assertEqual(answer["prediction"], likely["prediction"])
            self.assertEqual(answer["labels"], list(best.values())[::2])
            self.assertEqual(answer["probabilities"], list(map(float, list(best.values())[1::2])))
            self.assertEqual([label for label, _ in classified], answer["labels"])
        status, refusal = server.ask("tags:explain", {"instances": rows[:1]})
        self.assertEqual(status, 400)
        self.assertIn("no one score", refusal["error"])
