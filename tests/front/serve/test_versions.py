"""Versions come, break and go while clients keep asking."""

import itertools
import json
import os
import shutil
import threading
from collections import Counter
from contextlib import closing, contextmanager

from program import SOURCE, houses
from serving import IS_SANITIZED, ServerTest, wait_until
from text_graphs import meta_graph, scaling, write_model

FAST_POLL = ("--poll", "0.005")
MAX_REQUESTS = 1_000_000


@contextmanager
def clients(server, requests):
    """One for each pair of a path and a body. It gives a count of their answers, and of their failures."""
    answers, is_done = Counter(), threading.Event()

    def keep_asking(path, body):
        with closing(server.client()) as client:
            for _ in range(MAX_REQUESTS):
                try:
                    status, text = server.fetch("POST", path, json.dumps(body).encode(), client=client)
                except Exception as error:
                    status, text = 0, repr(error)
                answers[path, status, text] += 1
                if is_done.wait(0.001):
                    return

    threads = [threading.Thread(target=keep_asking, args=request) for request in requests]
    for thread in threads:
        thread.start()
    try:
        yield answers
    finally:
        is_done.set()
        for thread in threads:
            thread.join()


class Versions(ServerTest):
    def write_scaling(self, path, factor):
        write_model(self.folder / path, meta_graph(scaling(factor)))

    def factor(self, server, model="m"):
        return server.answer(f"{model}:predict", {"instances": [1]})["predictions"][0]

    def wait_for(self, server, states, model="m"):
        wait_until(lambda: server.states(model) == states, f"{model} to have {states}")

    def test_a_new_version_takes_over_and_removing_it_rolls_back(self):
        self.write_scaling("m/9", 9)
        self.write_scaling("m/1", 1)
        self.write_scaling("m/11.tmp", 11)
        server = self.serve("m", *FAST_POLL)
        self.assertEqual((server.states("m"), self.factor(server)), ({9: "AVAILABLE"}, 9))
        self.write_scaling("m/10", 10)
        self.wait_for(server, {10: "AVAILABLE"})
        self.assertEqual((self.factor(server), self.factor(server, "m/versions/10")), (10, 10))
        for removed, left in ((10, 9), (9, 1)):
            shutil.rmtree(self.folder / f"m/{removed}")
            self.wait_for(server, {left: "AVAILABLE"})
            self.assertEqual(self.factor(server), left)
        shutil.rmtree(self.folder / "m")
        wait_until(lambda: "m does not exist" in server.log(), "the warning")
        self.assertEqual(self.factor(server), 1)

    def test_health_waits_for_every_model(self):
        self.write_scaling("ready", 2)
        (self.folder / "m").mkdir()
        server = self.serve("m", "ready", *FAST_POLL)
        self.assert_refused(server.ask("/health"), 503, '"m"')
        self.assert_refused(server.ask("m:predict", {"instances": [1]}), 503)
        self.assertEqual(self.factor(server, "ready"), 2)
        self.write_scaling("m/1", 3)
        wait_until(lambda: server.ask("/health")[0] == 200, "health")

    def test_a_half_copied_version_is_reported_and_tried_again(self):
        original = SOURCE / "tests/models/linear_regressor/model"
        shutil.copytree(original, self.folder / "m/1")
        server = self.serve("m", *FAST_POLL)

        def wait_for_error(phrase):
            wait_until(
                lambda: phrase in server.answer("m")["model_version_status"][0]["status"]["error_message"], phrase
            )
            self.assertEqual(server.states("m")[1], "AVAILABLE")
            self.assertIn(phrase, server.log())

        copy = self.folder / "m/2"
        copy.mkdir()
        wait_for_error("saved_model.pb")
        shutil.copytree(original, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns("variables"))
        wait_for_error("variables.index")
        (copy / "variables").mkdir()
        shutil.copy(original / "variables/variables.index", copy / "variables")
        wait_for_error("variables.data")
        shutil.copytree(original, copy, dirs_exist_ok=True)
        self.wait_for(server, {2: "AVAILABLE"})

    def test_a_lone_model_that_is_replaced_is_loaded_again(self):
        self.write_scaling("m", 2)
        server = self.serve("m", *FAST_POLL)
        self.write("m/saved_model.pbtxt", "broken {")
        wait_until(lambda: "did not load" in server.log(), "the warning")
        self.assertEqual(self.factor(server), 2)
        self.write("m/saved_model.pbtxt", meta_graph(scaling(3)))
        wait_until(lambda: self.factor(server) == 3, "the new file")

    def test_a_file_of_the_same_size_and_date_is_loaded_again(self):
        self.write_scaling("m", 2)
        path = self.folder / "m/saved_model.pbtxt"
        before = path.stat()
        server = self.serve("m", "--poll", "0.2")
        # In place, so that the server can hardly see the file between the two steps.
        with path.open("r+") as file:
            file.write(meta_graph(scaling(3)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual((path.stat().st_size, path.stat().st_ino), (before.st_size, before.st_ino))
        wait_until(lambda: self.factor(server) == 3, "the new file")

    def test_two_entries_for_one_version_get_one_warning(self):
        self.write_scaling("m/2", 2)
        self.write_scaling("m/2.model", 3)
        server = self.serve("m", *FAST_POLL)
        self.assertEqual(self.factor(server), 3)
        self.write_scaling("m/4", 4)
        self.wait_for(server, {4: "AVAILABLE"})
        self.assertEqual(server.log().count("m/2 and m/2.model are each version 2, and only m/2.model counts"), 1)

    def test_a_base_path_is_waited_for(self):
        self.assert_fails("serve --rest-port 0 --model_base_path=m --poll 0", "cannot open m")
        server = self.serve("--model_name=m", "--model_base_path=m", *FAST_POLL)
        self.assertIn("m does not exist", server.log())
        self.assert_refused(server.ask("/health"), 503)
        self.write_scaling("m/1", 3)
        self.wait_for(server, {1: "AVAILABLE"})

    def test_absent_versions_of_a_config_are_named(self):
        self.write_scaling("m/1", 1)
        policy = "model_version_policy { specific { versions: 1 versions: 3 } }"
        self.write_config(f"name: 'm' base_path: 'm' {policy} version_labels {{ key: 'stable' value: 9 }}")
        server = self.serve("--model_config_file=models.config", *FAST_POLL)
        self.assert_refused(server.ask("m/labels/stable"), 400, "version 9, which is not loaded")
        self.write_scaling("m/9", 9)
        self.wait_for(server, {9: "AVAILABLE", 1: "AVAILABLE"})
        phrases = ("config names version 3, which is not in m", '"stable" names version 9', "holds no version")
        self.assertEqual([server.log().count(phrase) for phrase in phrases], [1, 1, 0])

    def test_a_label_does_not_move_the_default_off_a_pinned_version(self):
        for number in (1, 2):
            self.write_scaling(f"m/{number}", number)
        policy = "model_version_policy { specific { versions: 1 } }"
        self.write_config(f"name: 'm' base_path: 'm' {policy} version_labels {{ key: 'canary' value: 2 }}")
        server = self.serve("--model_config_file=models.config", "--allow_version_labels_for_unavailable_models=true")
        self.assertEqual([self.factor(server, path) for path in ("m", "m/labels/canary")], [1, 2])

    def write_config(self, *entries):
        listed = "".join(f"config {{ model_platform: 'tensorflow' {entry} }}\n" for entry in entries)
        self.write("next.config", f"model_config_list {{\n{listed}}}")
        (self.folder / "next.config").rename(self.folder / "models.config")

    def test_policies_and_labels_of_a_config_file(self):
        for number in (1, 2, 3):
            self.write_scaling(f"m/{number}", number)

        def labelled(stable):
            labels = f"version_labels {{ key: 'stable' value: {stable} }} version_labels {{ key: 'canary' value: 2 }}"
            policy = f"model_version_policy {{ specific {{ versions: {stable} versions: 2 }} }}"
            return f"name: 'm' base_path: 'm' {policy} {labels}"

        every = "name: 'every' base_path: 'm' model_version_policy { all {} }"
        two = "name: 'two' base_path: 'm' model_version_policy { latest { num_versions: 2 } }"
        self.write_config(labelled(1), every, two)
        server = self.serve("--model_config_file=models.config", "--model_config_file_poll_wait_seconds=0.005")
        self.assertEqual([list(server.states(name)) for name in ("m", "every", "two")], [[2, 1], [3, 2, 1], [3, 2]])
        paths = ("m", "m/labels/stable", "m/labels/canary", "every/versions/1")
        self.assertEqual([self.factor(server, path) for path in paths], [2, 1, 2, 1])

        # The label waits for its version, which is not there yet.
        self.write_config(labelled(4), every)
        wait_until(lambda: server.ask("two")[0] == 404, "the new config")
        self.assertEqual(self.factor(server, "m/labels/stable"), 1)
        self.assertIn("it stays on 1", server.log())
        self.write_scaling("m/4", 4)
        self.wait_for(server, {4: "AVAILABLE", 2: "AVAILABLE"})
        self.assertEqual(self.factor(server, "m/labels/stable"), 4)
        self.write("models.config", "")
        wait_until(lambda: "stay as they are" in server.log(), "the warning")
        self.assertEqual(self.factor(server), 4)

    def test_two_hundred_changes_fail_no_request_and_leak_nothing(self):
        self.write("houses.csv", houses(100))
        files = []
        for trees in (30, 40):
            self.run_program(f"train trees houses.csv --label price --ignore id --trees {trees} -o file")
            files.append((self.folder / "file").read_bytes())
        graphs = [meta_graph(scaling(factor)).encode() for factor in (2, 3)]
        contents = {"own": files, "graph": graphs}

        def put(name, number, content):
            path = self.folder / (f"own/{number}" if name == "own" else f"graph/{number}/saved_model.pbtxt")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

        def remove(name, number):
            path = self.folder / name / str(number)
            path.unlink() if name == "own" else shutil.rmtree(path)

        def five_changes(name, number):
            """Half copied, completed, a broken successor, and the removal of each."""
            good = contents[name][1]
            for change, states in (
                (lambda: put(name, number, good[: len(good) // 2]), {number: "END", 1: "AVAILABLE"}),
                (lambda: put(name, number, good), {number: "AVAILABLE"}),
                (lambda: put(name, number + 1, good[::-1]), {number + 1: "END", number: "AVAILABLE"}),
                (lambda: remove(name, number + 1), {number: "AVAILABLE"}),
                (lambda: remove(name, number), {1: "AVAILABLE"}),
            ):
                change()
                self.wait_for(server, states, name)

        for name, (first, _) in contents.items():
            put(name, 1, first)
        server = self.serve("own", "graph", *FAST_POLL, "--threads", 4)
        row = {"city": "Oslo", "size": 70, "rooms": 3}
        with clients(server, [("own:predict", {"instances": [row]}), ("graph:predict", {"instances": [1]})]) as answers:
            for turn, name in zip(range(40), itertools.cycle(contents), strict=False):
                five_changes(name, 2 * turn + 2)
                if turn == 1:
                    after_ten = server.resident_bytes()
        self.assertEqual([(status, text) for _, status, text in answers if status != 200], [])
        self.assertEqual(Counter(path for path, _, _ in answers), {"own:predict": 2, "graph:predict": 2})
        if not IS_SANITIZED:
            self.assertLess(server.resident_bytes(), after_ten + 2**20)
