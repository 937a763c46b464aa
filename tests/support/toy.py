"""A toy language pair with a small grammar, which a tiny model learns in seconds."""

import itertools
import random

SUBJECTS = {"我": "I", "你": "You", "我们": "We", "他们": "They", "老师们": "Teachers", "孩子们": "Children"}
VERBS = {"喜欢": "like", "需要": "need", "想要": "want", "卖": "sell", "买": "buy", "找": "seek"}
COLOURS = {"红色的": "red", "绿色的": "green", "白色的": "white", "黑色的": "black", "新": "new", "旧": "old"}
THINGS = {"书": "books", "汽车": "cars", "杯子": "cups", "椅子": "chairs", "帽子": "hats", "鞋": "shoes"}
TIMES = {"": "", "今天": " today", "现在": " now"}


def toy_pairs(count=1500, seed=0):
    """Up to 3,888 distinct (Chinese, English) pairs; a smaller count gives the start of a larger one."""
    tables = (SUBJECTS, TIMES, VERBS, COLOURS, THINGS)
    pairs = [
        (
            f"{who}{when}{verb}{colour}{thing}。",
            f"{SUBJECTS[who]} {VERBS[verb]} {COLOURS[colour]} {THINGS[thing]}{TIMES[when]}.",
        )
        for who, when, verb, colour, thing in itertools.product(*tables)
    ]
    random.Random(seed).shuffle(pairs)
    return pairs[:count]


def write_corpus(path, pairs):
    path.write_text("".join(f"{zh}\t{en}\n" for zh, en in pairs), encoding="utf-8")
    return path


# Settings under which the toy pair is learned almost perfectly.
TINY = [
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "model.width=48",
    "model.heads=2",
    "model.feed_forward=96",
    "model.dropout=0",
    "train.batch_tokens=250",
    "train.learning_rate=0.008",
    "train.max_steps=200",
    "train.validate_every=100",
    "train.precision=float32",
]
