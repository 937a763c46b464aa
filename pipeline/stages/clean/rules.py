"""The rules that judge a pair on its own. Each marks the rows to reject; the first that does gives the reason.

A rule sees `zh` and `en` normalised, `zh_read` and `en_read` as read, and the reader's `problem`, of the pairs
that every rule before it passed. Where a measure is costly, a cheap test first picks the rows that could fail.
"""

import re
from collections.abc import Callable
from functools import partial

import polars as pl

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.stages.clean.language import could_be_foreign, is_foreign, is_not_mandarin
from hanying.pipeline.stages.clean.numbers import MAGNITUDE, numbers_conflict
from hanying.pipeline.stages.clean.text import letter_keys
from hanying.pipeline.stages.clean.utf8 import beyond_ascii, count_letters, count_words
from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.spans import CODE, MARKUP

Verdict = pl.Expr | pl.Series
ZH, EN = pl.col("zh"), pl.col("en")

# Every byte that follows the first of a UTF-8 character, as Windows-1252 or Latin-1 shows it.
TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# How UTF-8 for the commonest Chinese characters and marks begins when it is read as GBK.
GBK_LEAD = "[锛銆鐨鏄鍦鎴涓浜浠浣杩鍜鍙鍚鍒鍏鏃鏂犲]"
GARBLED = "|".join(
    (
        "\ufffd|锟斤拷|烫烫烫烫|屯屯屯屯|鈥[檚檛檙檓檝淭淚滻漖]|ï¿½",
        f"[ÂÃ]{TRAIL}|â[€\x80]|[ã-éï]{TRAIL}{{2}}[ã-éï]",
        "[°-×][¡-þ][°-×][¡-þ][°-×][¡-þ]",  # GBK read as Latin-1
        f"{GBK_LEAD}.{{1,10}}{GBK_LEAD}",
    )
)
FILLER = r"(?i)^[\[<({#]*(?:placeholder|ph|todo|tbd|fixme|x{3,5}|n/a|nan|null|undefined|lorem ipsum.*)[\]>)}.!]*$"
MEANS_FILLER = "占位|佔位|待[办辦定]|空|未定义|未定義|不适用|不適用|酸碱|非数|[A-Za-z]"
ONLY_AN_ASIDE = r"^(?:[(（\[【][^()（）\[\]【】]{1,40}[)）\]】] ?)+$"  # (Applause)
OTHER_LETTER = r"[\p{L}--[A-Za-z\p{Han}]]"
NOT_LATIN = r"[\p{L}--\p{Latin}]"
JAPANESE_OR_KOREAN = r"[\p{Hiragana}\p{Katakana}\p{Hangul}]"
MOST_FOREIGN_SHARE = 0.25
RATIO_SLACK = 8  # letters added to both sides, since short sentences vary most
ENDLESS_REPEATS = 10  # too many even when both sides repeat


def malformed(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return pl.col("problem").is_not_null()


def empty(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return (ZH == "") | (EN == "")


def untranslated(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def same_letters(own: pl.Series) -> pl.Series:
        return letter_keys(own.struct["zh"]) == letter_keys(own.struct["en"])

    suspect = beyond_ascii(pairs["en"]) | ~pairs["zh"].str.contains(f"[{HAN}]")
    sentence = (EN.str.len_bytes() < ZH.str.len_bytes()) & EN.str.contains("[.?!]$") & EN.str.contains(" [^ ]+ ")
    repeated = pairs.select(sentence & ZH.str.contains(pl.when(sentence).then(EN), literal=True)).to_series()
    filler = pairs.select(EN.str.contains(FILLER) & ~ZH.str.contains(MEANS_FILLER)).to_series()
    return _among(pairs.select(ZH, EN).to_struct(), suspect, same_letters) | repeated | filler


def too_long(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    en, most_words, longest_word = pairs["en"], config.max_en_words, config.max_word_characters
    size = en.str.len_bytes()
    return (
        (pairs["zh"].str.len_chars() > config.max_zh_characters)
        | _among(en, size > 2 * most_words, lambda own: count_words(own) > most_words)
        | _among(en, size > longest_word, lambda own: own.str.contains(f"[!-~]{{{longest_word + 1}}}"))
    )


def mojibake(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return pl.col("zh_read").str.contains(GARBLED) | pl.col("en_read").str.contains(GARBLED)


def markup(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def unmatched(own: pl.Series) -> pl.Series:
        zh, en = (own.struct[side].str.replace_all(CODE, "").str.extract_all(MARKUP) for side in ("zh", "en"))
        names = pl.element().str.extract("^<(/?[^ />]+)").str.to_lowercase()  # attributes may be translated
        return zh.list.eval(names).list.sort() != en.list.eval(names).list.sort()

    tagged = pairs["zh"].str.contains("<", literal=True) | pairs["en"].str.contains("<", literal=True)
    lone_aside = (ZH.str.contains(ONLY_AN_ASIDE) & EN.str.contains(r"^[^(\[]*[.?!]$")) | (
        EN.str.contains(ONLY_AN_ASIDE) & ZH.str.contains("^[^(（\\[【]*[。？！]$")
    )
    return _among(pairs.select(ZH, EN).to_struct(), tagged, unmatched) | pairs.select(lone_aside).to_series()


def wrong_script(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def little_han(texts: pl.Series) -> pl.Series:
        han, latin, _ = count_letters(texts)
        return han < config.min_han_share * (han + latin + texts.str.count_matches(OTHER_LETTER))

    def little_han_outside_code(texts: pl.Series) -> pl.Series:
        return _among(texts, little_han(texts.str.replace_all(CODE, "")), little_han)

    def exceeds(letter: str, share: float, texts: pl.Series) -> pl.Series:
        def measure(own: pl.Series) -> pl.Series:
            return own.str.count_matches(letter) > share * own.str.count_matches(r"\p{L}")

        return _among(texts, texts.str.contains(letter), measure)

    zh, en = pairs["zh"], pairs["en"]
    han, latin, unknown = count_letters(zh)
    letters_at_most = han + latin + unknown
    return (
        _among(zh, han == 0, lambda own: ~own.str.contains(r"\p{Han}"))
        | ~en.str.contains("[A-Za-z0-9]")
        | _among(zh, han < config.min_han_share * letters_at_most, little_han_outside_code)
        | _among(
            zh, unknown > MOST_FOREIGN_SHARE * letters_at_most, partial(exceeds, JAPANESE_OR_KOREAN, MOST_FOREIGN_SHARE)
        )
        | _among(en, beyond_ascii(en), partial(exceeds, NOT_LATIN, 1 - config.min_latin_share))
    )


def wrong_language(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return is_not_mandarin(pairs["zh"]) | _judge(pairs, could_be_foreign(pairs["en"]), is_foreign)


def length_ratio(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    # UTF-8 is the fit measure: a Chinese character takes three bytes and says about as much as three letters.
    zh, en = ZH.str.len_bytes() + RATIO_SLACK, EN.str.len_bytes() + RATIO_SLACK
    return (zh > config.max_length_ratio * en) | (en > config.max_length_ratio * zh)


def repetition(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def recurs(texts: pl.Series, probe_length: int) -> pl.Series:
        """A loop that fills much of a text covers the point three fifths in. Cut at what is there, pieces repeat."""
        pieces = texts.str.split(texts.str.slice(texts.str.len_chars() * 3 // 5, probe_length))
        equal = max(1, config.max_repeats // 2)
        return _among(pieces, pieces.list.len() > equal + 1, lambda own: own.list.len() - own.list.n_unique() >= equal)

    def loops(suspect: str, other: str) -> bool:
        repeats = _most_repeats(suspect) if _loops_at(suspect.lower(), len(suspect) * 3 // 5) else 1
        return repeats > config.max_repeats and (repeats > ENDLESS_REPEATS or _most_repeats(other) < 3)

    in_chinese = _judge(pairs, recurs(pairs["zh"], 2), lambda zh, en: loops(zh, en + " "))
    return in_chinese | _judge(pairs, recurs(pairs["en"], 4), lambda zh, en: loops(en + " ", zh))


def numbers(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    both = ZH.str.contains("[0-9]") & EN.str.contains("[0-9]")
    zh, en = (pl.when(both).then(side).str.extract_all("[0-9]+").list.sort() for side in (ZH, EN))
    return _judge(
        pairs, (zh != en).fill_null(False) | (ZH.str.contains(MAGNITUDE) & EN.str.contains("[0-9]")), numbers_conflict
    )


RULES = (
    malformed,
    empty,
    untranslated,
    too_long,
    mojibake,
    markup,
    wrong_script,
    length_ratio,
    repetition,
    numbers,
    wrong_language,
)
REASONS = pl.Enum([*(rule.__name__ for rule in RULES), "duplicate", "misaligned", "leak"])


def first_reason(pairs: pl.DataFrame, config: CleanConfig) -> pl.Series:
    """For each pair, the first rule that rejects it, or null."""
    reasons = pl.Series("reason", dtype=REASONS).extend_constant(None, len(pairs))
    pairs = pairs.with_row_index()
    for rule in RULES:
        if rule.__name__ not in config.skip and (fails := pairs.select(rule(pairs, config)).to_series()).any():
            reasons = reasons.scatter(pairs["index"].filter(fails), rule.__name__)
            pairs = pairs.filter(~fails)
    return reasons


def _among(values: pl.Series, suspect: pl.Series, fails: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """True for the suspects that fail."""
    rows = suspect.arg_true()
    return suspect.clone().scatter(rows, fails(values.gather(rows))) if len(rows) else suspect


def _judge(pairs: pl.DataFrame, suspect: Verdict, fails: Callable[[str, str], bool]) -> pl.Series:
    """Put the suspects to a test written in Python."""

    def test(own: pl.Series) -> pl.Series:
        return pl.Series([fails(*pair) for pair in own.struct.unnest().iter_rows()], dtype=pl.Boolean)

    return _among(pairs.select(ZH, EN).to_struct(), pairs.select(suspect).to_series().fill_null(False), test)


LONGEST_LOOP = 40
LOOP = re.compile(rf"(.{{1,{LONGEST_LOOP}}}?)\1{{2,}}")
LETTER = re.compile(r"[^\W\d_]")


def _loops_at(text: str, point: int) -> bool:
    """Whether what starts or ends at `point` comes three times in a row: far cheaper to ask than LOOP."""
    units = (unit for size in range(1, LONGEST_LOOP + 1) for unit in (text[point:][:size], text[:point][-size:]))
    return any(unit * 3 in text for unit in units)


def _most_repeats(text: str) -> int:
    """How often in a row a word or phrase comes. Digits, rules of dashes and "sooooo" do not count."""
    loops = (found for found in LOOP.finditer(text.lower()) if LETTER.search(found[1]))
    return max((len(found[0]) // len(found[1]) for found in loops if len(found[1].encode()) > 1), default=1)
