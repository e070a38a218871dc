import random

from gensim.models import KeyedVectors
from program import ProgramTest

ODD_ITEMS = ["two words", "two_words", "line\nbreak", "tab\tbed", "naïve", "日本", "3.5", '"', "no\u00a0break"]


class Gensim(ProgramTest):
    def test_neighbours_of_odd_tokens(self):
        draw = random.Random(0)
        items = [*(f"item{number}" for number in range(51)), *ODD_ITEMS]
        events = [
            ["user", "item"],
            *([user, draw.choice(items[user % 6 :: 6])] for user in range(600) for _ in range(8)),
        ]
        self.run_program("train embeddings", self.write("events.csv", events), "--item item --group user -o m")
        self.run_program("export m --format word2vec -o vectors.txt")
        vectors = KeyedVectors.load_word2vec_format(self.folder / "vectors.txt")
        self.assertEqual(len(set(vectors.index_to_key)), len(items))
        for token in ("item0", "item7", "naïve", "日本"):
            ours = self.json_of("similar m", token)["neighbours"]
            for own, (other, cosine) in zip(ours, vectors.most_similar(token), strict=True):
                self.assertAlmostEqual(own["cosine"], cosine, places=4)
                self.assertTrue(own["token"] == other or own["token"] in ODD_ITEMS)
