"""Seeded tables that have what an export is likely to get wrong. The first column is the label."""

import datetime
import json
import math
import random
from dataclasses import dataclass

from program import libsvm

WORDS = {
    "latin": "the box was Très GOOD naïve İstanbul STRAßE ΟΔΟΣ οδός Привет МИР "
    "don't x2 3.14 😀 ☀ ½ 北京 すし a_b cafe\u0301 は\u309a",
    "asian": "ＵＳＢ usb ｶﾞｽ ガス カ\u3099 ｶ ﾊﾟﾝ パン สวัสดี ครับ ខ្មែរ ລາວ ４２ 42 東京 Good x",
}
TAGS = ["red", "Dark blue", "it's", 'the "best"', "Köln", "a\\b", "😀", "x (y)", "7", "wool", "silk", "cotton"]
TAG_SPELLINGS = [
    "|".join,
    " | ".join,
    json.dumps,
    lambda tags: json.dumps(tags, ensure_ascii=False),
    str,
    lambda tags: str(tuple(tags)),
    lambda tags: "{" + ",".join(tags) + "}",
    lambda tags: "[" + ", ".join(tags) + "]",
    lambda tags: "[" + " ".join(map(repr, tags)) + "]",
]


@dataclass
class Case:
    name: str
    training: list | str  # rows with a header, or LIBSVM
    new: list | str
    options: str = ""
    trainers: tuple = ("linear", "trees")


def table(draw_row, count, seed):
    draw = random.Random(seed)
    rows = [draw_row(draw, is_new=seed > 0) for _ in range(count)]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def case(name, draw_row, options="", rows=600, **more):
    return Case(name, table(draw_row, rows, 0), table(draw_row, 300, 1), options, **more)


def text_row(script):
    words = WORDS[script].split()

    def draw_row(draw, is_new):
        chosen = draw.choices(words, k=draw.randrange(14))
        score = sum(math.sin(7 * words.index(word)) for word in chosen) + draw.gauss(0, 0.3)
        if is_new:
            chosen.insert(draw.randrange(14), draw.choice(["unheard", "The" * 400, "BOXES", "\x1f", "?!"]))
        text = "".join(word + draw.choice([" ", " ", ", ", "\n", "—", ""]) for word in chosen).strip()
        return {"y": score, "text": text, "title": " ".join(draw.choices(["Big", "small", "RED"], k=3))}

    return draw_row


def tags_row(draw, is_new):
    tags = draw.sample(TAGS + ["unheard"] * is_new, draw.randrange(5))
    score = sum(math.sin(3 * len(tag)) for tag in tags)
    spell = draw.choice(TAG_SPELLINGS) if is_new else "|".join
    return {"y": "high" if score + draw.gauss(0, 0.3) > 0 else "low", "tags": spell(tags + tags[:is_new])}


def dates_row(draw, is_new):
    """Around 1970, with a zone. Each day has an effect of its own."""
    day, hour = draw.randrange(-60, 60), draw.randrange(24)
    if is_new and draw.random() < 0.5:
        day = draw.randrange(-200_000, 200_000)
    zone = datetime.timezone(datetime.timedelta(hours=-5))
    time = datetime.datetime(1970, 1, 1, hour, tzinfo=zone) + datetime.timedelta(day, draw.choice([0, 3599]))
    born = datetime.date(1900, 1, 1) + datetime.timedelta(draw.randrange(40_000))
    shop = draw.choice("abc")
    score = 3 * random.Random(day).random() + (hour < 8) * (1 + (shop == "a")) + born.month % 3 + born.weekday() % 2
    return {"y": score, "time": time.isoformat(), "born": born if draw.random() < 0.9 else "", "shop": shop}


def terms_row(draw, is_new):
    """With a curve, numbered shops, a pair, a fill value, identifiers, and numbers that float32 merges."""
    size, shop, city, age = draw.random(), draw.randrange(60 + 9 * is_new), draw.randrange(2), draw.random()
    street, second = draw.randrange(120 + 9 * is_new), draw.randrange(100)
    score = 2 * math.sin(7 * size) + shop % 3 + 2 * ((age < 0.5) == city) + street % 2 + (second > 40) + draw.random()
    return {
        "y": score,
        "size": round(size, 3) if draw.random() < 0.9 else draw.choice(["", -9999]),
        "shop": 50_000_000 + 7 * shop,
        "age": round(age, 2),
        "city": draw.choice(["Köln {}", " Köln {}  ", "Ko\u0308ln {}"]).format(city),
        "street": f"street {street}",
        "second": 1_700_000_000 + second,
    }


def named_row(label):
    """With names that an export could clash with."""

    def draw_row(draw, is_new):
        first, second, kind = draw.randrange(100) / 100, draw.randrange(9), draw.randrange(40 + 3 * is_new)
        score = 1 + 2 * first + second / 4 + kind % 4 + draw.random()
        return {
            "y": label(score),
            "prediction": first,
            "probabilities": second,
            'a b/"c":0': f"kind {kind}",
            "Größe": draw.random(),
            "Shape_7": draw.randrange(5),
            "base": draw.randrange(4) / 4,
        }

    return draw_row


def constant_row(draw, is_new):
    return {"y": 2.5, "size": draw.random()}


def search_row(draw, is_new):
    row = named_row(lambda score: int(score) // 2)(draw, is_new)
    return {**row, "search": draw.randrange(40), "title": " ".join(draw.choices(["Big", "small", "RED"], k=3))}


def searches(seed):
    lines = libsvm([0, 1, 2], seed=seed).splitlines()
    return "".join(f"{line[0]} qid:{number // 10}{line[1:]}\n" for number, line in enumerate(lines))


def own_cases():
    yield case("words", text_row("latin"), "--text text,title --ngrams 3")
    yield case("asian words", text_row("asian"), "--text text")
    yield case("tags", tags_row)
    yield case("dates", dates_row, rows=1500)
    yield case("crossed dates", dates_row, "--cross all --l2 1", trainers=("linear",))
    yield case("terms", terms_row, rows=2000)
    yield case("no splits", constant_row, "--loss squared")
    yield case("huge labels", named_row(lambda score: 1e30 * score))
    for classes in (2, 3, 30):
        draw_row = named_row(lambda score, classes=classes: f"clâss {int(score * 4) % classes}")
        yield case(f"{classes} classes", draw_row, "--l2 1", trainers=("linear",))
        yield case(f"{classes} classes", draw_row, "--trees 20", trainers=("trees",))
        yield case(f"{classes} classes, hinge", draw_row, "--loss hinge --l2 1", trainers=("linear",))
    for loss in ("squared", "huber", "absolute", "quantile", "poisson", "tweedie", "gamma"):
        yield case(loss, named_row(float), f"--loss {loss} --offset base", rows=300)
    yield case("ranker", search_row, "--loss ranking --query search")
    yield Case("sparse ranker", searches(0), searches(1), "--loss ranking")
    yield Case("sparse rows", libsvm([1, 2, 3]), libsvm([1], seed=1) + "1\n1 4000000000:1\n")
