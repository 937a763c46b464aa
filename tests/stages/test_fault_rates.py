import polars as pl

from hanying import Translator
from hanying.pipeline.stages.evaluate.sets import translate_set
from support.models import always_preferring, make_bundle


def test_loops_and_lost_spans_are_counted_though_they_are_repaired(tmp_path):
    stuck = Translator(make_bundle(tmp_path, always_preferring("▁books"), tie_output=False)).fixed
    pairs = pl.DataFrame({"zh": ["我喜欢书。", "我喜欢{name}。", "{a}", "{b}"], "en": ["I like books."] * 4})
    translated = translate_set(stuck, pairs, "test")
    assert translated.fault_rates() == {"loop_rate": 0.5, "lost_span_rate": 0.25}
    assert "{name}" in translated.translations[1]
