import re
from collections import Counter

import numpy as np
import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.drills import MARKED_SHARE, Drills
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.text.stand_ins import CLOSINGS, OPENINGS, STAND_IN, WORDS
from hanying.pipeline.text.tokenizers import load_tokenizer
from support.toy import COLOURS, SUBJECTS, THINGS, TIMES, VERBS, toy_pairs, write_corpus

ENGLISH = {zh: en.strip() for zh, en in (SUBJECTS | VERBS | COLOURS | THINGS | TIMES).items()}
TAGGED = re.compile(f"([{OPENINGS}]) ?(.*?) ?([{CLOSINGS}])")


@pytest.mark.parametrize(("lang", "kind"), [("zh2en", "sentencepiece"), ("en2zh", "jieba")])
def test_a_word_and_its_translation_get_the_same_stand_in_or_tags(store, tmp_path, lang, kind):
    real = [(f"{zh[:-1]}{{a}}和{{b}}。", f"{en[:-1]} {{b}} {{a}}.") for zh, en in toy_pairs(100, seed=1)]
    corpus = write_corpus(tmp_path / "toy.tsv", toy_pairs() + real)
    stages = run_pipeline(load_config(corpus=[str(corpus)], overrides=[f"vocab.kind={kind}"]), store, "encode").stages
    languages = source_and_target(lang)
    tokenizers = [load_tokenizer(stages["vocab"].artifact.path, language) for language in languages]
    pairs = Pairs.open(stages["encode"].artifact.path, "train", lang)
    drilled = Drills(pairs, *tokenizers, lang, 64)(pairs, np.random.default_rng(0))

    def texts(pairs):
        sides = zip(languages, tokenizers, (pairs.source, pairs.target), strict=True)
        found = {name: tokenizer.decode([side[i] for i in range(len(side))]) for name, tokenizer, side in sides}
        return zip(found["zh"], found["en"], strict=True)

    kinds, firsts = Counter(), set()
    for (_, before), (zh, en) in zip(texts(pairs), texts(drilled), strict=True):
        assert sorted(STAND_IN.findall(zh)) == sorted(STAND_IN.findall(en))
        words = {opening: word for opening, word, _ in TAGGED.findall(en)}
        for opening, word, closing in TAGGED.findall(zh):
            assert OPENINGS.index(opening) == CLOSINGS.index(closing)
            assert any(word in own and english == words[opening] for own, english in ENGLISH.items()), (zh, en)
        if STAND_IN.search(before):
            assert STAND_IN.findall(zh) == STAND_IN.findall(en)[::-1]
            firsts.add(STAND_IN.findall(zh)[0])
        else:
            kinds["tagged" if words else "replaced" if STAND_IN.search(en) else "plain"] += 1
    assert firsts == set(WORDS)
    assert min(kinds.values()) > 10 and len(kinds) == 3 and kinds["plain"] > (0.95 - MARKED_SHARE) * kinds.total()
