"""The rules that judge a pair on its own. Each marks the rows to reject; the first that does gives the reason.

A rule sees `zh` and `en` normalised, `zh_read` and `en_read` as read, their match keys `zh_key` and `en_key`, and the
reader's `problem`. Where a measure is costly, a cheap test first picks the rows that could fail.
"""

import re
from collections.abc import Callable

import polars as pl

from hanying.pipeline.clean.numbers import numbers_conflict
from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.normalise.step import CODE_SPAN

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
HTML_TAG = (
    "(?i)</[a-z][a-z0-9:]*>|<[a-z][a-z0-9:]* [^<>]*=[\"'][^<>]*>|<!--|<!doctype"
    "|<(?:a|b|i|u|p|br|hr|em|strong|div|span|img|h[1-6]|li|ul|ol|table|tr|td|html|body)(?: [^<>]*=[^<>]*| ?/)?>"
)
JAPANESE_OR_KOREAN = r"[\p{Hiragana}\p{Katakana}\p{Hangul}]"
MOST_FOREIGN_SHARE = 0.25
RATIO_SLACK = 8  # letters added to both sides, since short sentences vary most
ENDLESS_REPEATS = 10  # too many even when both sides repeat


def malformed(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return pl.col("problem").is_not_null()


def empty(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return (ZH == "") | (EN == "")


def too_long(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    spaces = _where(EN.str.len_bytes() > 2 * config.max_en_words, EN).str.count_matches(" ", literal=True)
    long_word = _where(EN.str.len_bytes() > config.max_word_characters, EN).str.contains(
        f"[!-~]{{{config.max_word_characters + 1}}}"
    )
    return (ZH.str.len_chars() > config.max_zh_characters) | (spaces >= config.max_en_words) | long_word


def mojibake(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return pl.col("zh_read").str.contains(GARBLED) | pl.col("en_read").str.contains(GARBLED)


def markup(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def has_tag(side: pl.Expr) -> pl.Expr:
        return _where(side.str.contains("<", literal=True), side).str.replace_all(CODE_SPAN, "").str.contains(HTML_TAG)

    return has_tag(ZH) | has_tag(EN)


def untranslated(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    return pl.col("zh_key") == pl.col("en_key")


def wrong_script(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def foreign_letters(side: pl.Expr, script: str) -> pl.Expr:
        return _where(side.str.contains(rf"[\p{{L}}--{script}]"), side)

    def share(side: pl.Expr, script: str) -> pl.Expr:
        letters = side.str.replace_all(CODE_SPAN, "").str.replace_all(r"\P{L}+", "")
        return letters.str.replace_all(f"[^{script}]+", "").str.len_chars() / letters.str.len_chars()

    han, latin = r"\p{Han}", r"\p{Latin}"
    return (
        ~ZH.str.contains(han)
        | ~EN.str.contains("[A-Za-z0-9]")
        | (share(foreign_letters(ZH, han), han) < config.min_han_share)
        | (share(foreign_letters(EN, latin), latin) < config.min_latin_share)
        | (share(_where(ZH.str.contains(JAPANESE_OR_KOREAN), ZH), JAPANESE_OR_KOREAN) > MOST_FOREIGN_SHARE)
    )


def length_ratio(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    # UTF-8 is the fit measure: a Chinese character takes three bytes and says about as much as three letters.
    zh, en = ZH.str.len_bytes() + RATIO_SLACK, EN.str.len_bytes() + RATIO_SLACK
    return (zh > config.max_length_ratio * en) | (en > config.max_length_ratio * zh)


def repetition(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    def recurs(side: pl.Expr, probe_length: int) -> pl.Expr:
        """A loop that makes up much of a text covers the point three fifths in, and what is there comes often."""
        probe = side.str.slice(side.str.len_chars() * 3 // 5, probe_length)
        return side.str.split(probe).list.len() > (config.max_repeats + 1) // 2

    def loops(zh: str, en: str) -> bool:
        fewer, more = sorted((_most_repeats(zh), _most_repeats(en + " ")))
        return more > config.max_repeats and (fewer < 3 or more > max(ENDLESS_REPEATS, config.max_repeats))

    return _judge(pairs, recurs(ZH, 2) | recurs(EN, 6), loops)


def numbers(pairs: pl.DataFrame, config: CleanConfig) -> Verdict:
    both = ZH.str.contains("[0-9]") & EN.str.contains("[0-9]")
    zh, en = (_where(both, side).str.extract_all("[0-9]+").list.sort() for side in (ZH, EN))
    return _judge(pairs, zh != en, numbers_conflict)


RULES = (malformed, empty, untranslated, too_long, mojibake, markup, wrong_script, length_ratio, repetition, numbers)
REASONS = pl.Enum([*(rule.__name__ for rule in RULES), "duplicate", "leak"])


def first_reason(pairs: pl.DataFrame, config: CleanConfig) -> pl.Series:
    """For each pair, the first rule that rejects it, or null."""
    reasons = pl.Series("reason", dtype=REASONS).extend_constant(None, len(pairs))
    pairs = pairs.with_columns(rejected=False)
    for rule in RULES:
        if rule.__name__ not in config.skip:
            fails = pairs.select(rule(pairs, config)).to_series() & ~pairs["rejected"]
            reasons = reasons.scatter(fails.arg_true(), rule.__name__)
            pairs = pairs.with_columns(rejected=reasons.is_not_null())
    return reasons


def _where(condition: pl.Expr, side: pl.Expr) -> pl.Expr:
    """Null elsewhere, which string operations skip."""
    return pl.when(condition).then(side)


def _judge(pairs: pl.DataFrame, suspect: pl.Expr, fails: Callable[[str, str], bool]) -> pl.Series:
    """Put the suspects that no earlier rule rejected to a test written in Python."""
    rows = pairs.select(suspect & ~pl.col("rejected")).to_series().arg_true()
    verdicts = pl.Series([fails(*pair) for pair in pairs.select(ZH, EN)[rows].iter_rows()], dtype=pl.Boolean)
    return pl.repeat(False, len(pairs), eager=True).scatter(rows, verdicts)


LOOP = re.compile(r"(.{1,40}?)\1{2,}")
LETTER = re.compile(r"[^\W\d_]")


def _most_repeats(text: str) -> int:
    """How often in a row a word or phrase comes. Digits, rules of dashes and "sooooo" do not count."""
    loops = (found for found in LOOP.finditer(text.lower()) if LETTER.search(found[1]))
    return max((len(found[0]) // len(found[1]) for found in loops if len(found[1].encode()) > 1), default=1)
