"""The page at /, driven in Chromium through its debugging pipe."""

import json
import os
import select
import subprocess
from contextlib import contextmanager

from program import SOURCE, houses, libsvm, reviews
from served_graphs import echo
from serving import HOST, PATIENCE, ServerTest, wait_until
from text_graphs import write_model

COLUMN = "<img src=x onerror=\"document.title='run'\">"
CATEGORY = "</script><b id='bold'>it's $(touch run) `x`</b>"
MODEL = "<i>m&amp;'"


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.session, self.calls, self.requested = process, b"", {}, 0, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        self.call("Network.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 2 * PATIENCE)[0], "the browser does not answer"
            more = os.read(self.process.stdout.fileno(), 65536)
            assert more, "the browser has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.calls:
            if answer.get("method") == "Network.requestWillBeSent":
                self.requested.append(answer["params"]["request"]["url"])
        return answer["result"]

    def run(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => one.textContent)")

    def choose(self, model):
        wait_until(lambda: self.run("document.readyState == 'complete'") and self.texts(".model"), "the page")
        self.run(f"document.querySelectorAll('.model')[{self.texts('.model').index(model)}].click()")
        wait_until(lambda: self.run("!document.getElementById('form').hidden"), "the form")

    def send(self, *values):
        """Types into the first fields."""
        for position, value in enumerate(values):
            self.run(f"document.querySelectorAll('#fields input')[{position}].value = {json.dumps(value)}")
        self.run("document.getElementById('send').click()")
        wait_until(lambda: any(self.texts("#result, #error")), "the answer")


@contextmanager
def browser(profile):
    # It reads commands from descriptor 3, and answers on 4.
    command = [
        "sh",
        "-c",
        'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1',
        "sh",
        "chromium",
        "--remote-debugging-pipe",
    ]
    command += ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}"]
    command += ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    command += [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
            process.stdin.close()
            process.wait(PATIENCE)
        finally:
            process.kill()


class Page(ServerTest):
    def answer_to_curl_line(self, tab):
        [line] = tab.texts("#curl")
        environment = os.environ | {"no_proxy": HOST}
        done = subprocess.run(
            ["sh", "-c", line], cwd=self.folder, env=environment, capture_output=True, timeout=PATIENCE
        )
        return json.loads(done.stdout)

    def check_own_model(self, tab):
        tab.choose(MODEL)
        self.assertEqual(tab.texts("#fields label span"), [COLUMN, "size"])
        self.assertIn(CATEGORY, tab.run("[...document.querySelectorAll('datalist option')].map(one => one.value)"))
        tab.send(CATEGORY, "140.5")
        [expected] = self.predictions(
            "m.model", self.write("row.csv", [[COLUMN, "size"], [CATEGORY, 140.5]]), "--explain"
        )
        self.assertEqual(tab.texts("#prediction"), [CATEGORY])
        amounts = dict(
            zip(tab.texts("#contributions td:first-child"), tab.texts("#contributions .amount"), strict=True)
        )
        self.assertEqual(set(amounts), {COLUMN, "size"})
        for name, amount in amounts.items():
            self.assertAlmostEqual(float(amount), float(expected[f"contribution_{name}"]), places=4)
        [row] = self.answer_to_curl_line(tab)["predictions"]
        self.assertAlmostEqual(row["contributions"][COLUMN], float(amounts[COLUMN]), places=4)

        tab.send("", "<u>big</u>")
        self.assertIn('"<u>big</u>"', tab.texts("#error")[0])
        self.assertEqual(tab.texts("img, b, i, u"), [])
        self.assertEqual(tab.run("document.title"), "sparseflow serve")
        self.assertFalse((self.folder / "run").exists())

    def test_each_kind_of_model_gets_a_form_and_markup_stays_text(self):
        rows = [
            [CATEGORY if city == "Oslo" else city, size, CATEGORY if price > 600 else "low"]
            for _, city, size, _, price in houses()[1:]
        ]
        self.run_program("train trees", self.write("a.csv", [[COLUMN, "size", "y"], *rows]), "--trees 30 -o m.model")
        self.run_program("train linear", self.write("a.svm", libsvm([0, 1], 60)), "--l2 1 -o sparse.model")
        corpus = self.write("corpus.txt", "".join(row[2] + "\n" for row in reviews(100)))
        self.run_program("train embeddings", corpus, "--dim 4 --epochs 1 -o words.model")
        log = self.write("log.csv", [["user", "item"], ["a", "x"], ["a", "<y>"], ["b", "z"]])
        self.run_program("train recommender", log, "-o shop.model")
        write_model(self.folder / "echo", echo())
        estimator = SOURCE / "tests/models/boosted_trees_classifier/model"
        commas = "x;y\n" + "".join(f"{at * 50},5;{at * 50},25\n" for at in range(60))
        self.run_program("train linear", self.write("b.csv", commas), "--l2 0.001 --bins 0 -o commas.model")
        server = self.serve(
            f"{MODEL}=m.model",
            "commas.model",
            "sparse.model",
            "words.model",
            "shop.model",
            "echo",
            f"estimator={estimator}",
        )

        with browser(self.folder / "profile") as tab:
            tab.call("Page.navigate", url=server.url)
            self.check_own_model(tab)

            tab.choose("commas")
            for typed, meant in (("1.500", 1500), ("1,234", 1.234)):
                tab.send(typed)
                self.assertAlmostEqual(float(tab.texts("#prediction")[0]), meant, delta=1)

            tab.choose("sparse")
            tab.send("2:0.9 7:0.1")
            self.assertEqual(
                (tab.texts("#prediction"), tab.texts("#contributions td:first-child")), (["1"], ["2", "7"])
            )

            tab.choose("words")
            tab.send("great")
            nearest = server.answer("words:similar", {"tokens": "great"})["neighbours"]
            self.assertEqual(tab.texts("#neighbours td:first-child"), [one["token"] for one in nearest])

            tab.choose("shop")
            tab.send("", "x")
            self.assertEqual(tab.texts("#recommendations td:first-child"), ["<y>, after x", "z"])

            tab.choose("echo")
            tab.send("[1, 2]")
            self.assertEqual(json.loads(tab.texts("#answer")[0])["outputs"]["number"], [1, 2])

            tab.choose("estimator")
            tab.send()
            self.assertEqual(json.loads(tab.texts("#answer")[0])["results"], self.answer_to_curl_line(tab)["results"])
            self.assertEqual([url for url in tab.requested if not url.startswith((server.url, "data:"))], [])
