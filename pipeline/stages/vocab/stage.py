"""The vocab stage."""

import logging
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import polars as pl

from hanying.pipeline.config.vocab import VocabConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.stages.vocab.extension import extend_vocabulary
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.artifact import Figures
from hanying.pipeline.store.pair_files import TRAINING_SOURCES, count_pairs, read_shard, source_files, split_files
from hanying.pipeline.system.executor import map_shards
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.stand_ins import STAND_INS
from hanying.pipeline.text.tokenizers import DESCRIPTION, load_tokenizer
from hanying.pipeline.text.tokenizers.subwords import RESERVED, VocabularyTooSmallError, learn_subwords
from hanying.pipeline.text.tokenizers.words import SPECIALS, count_words, most_frequent

log = logging.getLogger(__name__)

SAMPLE_PAIRS = 300_000  # word and piece frequencies have settled long before this
TEXTS_PER_TASK = 50_000
MOST_AUTO_PIECES = 32_000
AUTO_WORDS = 30_000


def vocab(
    config: VocabConfig, workers: WorkersConfig, clean: Artifact, synthetic: Artifact | None, out: Path
) -> Figures:
    shards = split_files(clean.path, "train")
    if config.reuse:
        shutil.copytree(config.reuse, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
        if (reused := read_json(out / DESCRIPTION))["kind"] == "marian":
            write_json(out / DESCRIPTION, reused | {"tuned": True})
        if config.extend:
            extend_vocabulary(out, _sample(shards + (split_files(synthetic.path, "train") if synthetic else []))[0])
    else:
        sample, pairs = _sample(shards + _new_text(synthetic))
        description: dict[str, object] = {"kind": config.kind, "joint": config.joint}
        if config.kind == "jieba":
            description |= _learn_word_lists(config, workers, sample)
        else:
            _write_subword_models(config, sample, pairs, out)
        write_json(out / DESCRIPTION, description)
    sizes = {language: load_tokenizer(out, language).size for language in LANGUAGES}
    log.info("vocab: %d Chinese and %d English entries%s", *sizes.values(), ", in one table" if config.joint else "")
    return {"sizes": sizes}


def _new_text(synthetic: Artifact | None) -> list[Path]:
    """A teacher's versions of the corpus bring no words, and would only make the vocabulary larger and slower."""
    if synthetic is None:
        return []
    sources = enumerate(read_json(synthetic.path / TRAINING_SOURCES))
    return [file for index, one in sources if one["given"] for file in source_files(synthetic.path, "train", index)]


def _sample(shards: list[Path]) -> tuple[pl.DataFrame, int]:
    """Evenly spaced pairs of the whole training split, and the split's size."""
    pairs = sum(map(count_pairs, shards))
    stride = -(-pairs // SAMPLE_PAIRS)
    return pl.concat(read_shard(shard).gather_every(stride).rechunk() for shard in shards), pairs


def _write_subword_models(config: VocabConfig, sample: pl.DataFrame, pairs: int, out: Path) -> None:
    tables: dict[str, tuple[Language, ...]] = {"joint": LANGUAGES} if config.joint else {"zh": ("zh",), "en": ("en",)}
    for table, languages in tables.items():
        texts = [text for language in languages for text in sample[language]]
        learn = partial(learn_subwords, texts, algorithm=config.algorithm, mark_start=table != "zh")
        size = _auto_size(learn, sample, pairs, languages) if config.size == "auto" else config.size
        (out / f"{table}.model").write_bytes(learn(size))


def _auto_size(learn: partial[bytes], sample: pl.DataFrame, pairs: int, languages: tuple[Language, ...]) -> int:
    """Every common character, and more pieces the more text there is to learn them from."""
    try:
        learn(RESERVED)
        characters = RESERVED
    except VocabularyTooSmallError as error:
        characters = error.minimum
    letters = int(sample["en"].str.len_chars().sum()) * pairs / len(sample)
    growth = min(letters**0.5, 10 * letters ** (1 / 3))  # slower from a million on: each piece costs every update time
    merges = sum({"zh": 1.0, "en": 2.2}[language] * growth for language in languages)
    return max(characters, min(characters + int(merges), MOST_AUTO_PIECES) // 8 * 8)


def _learn_word_lists(config: VocabConfig, workers: WorkersConfig, sample: pl.DataFrame) -> dict[str, object]:
    terms = _read_terms(config.user_dictionary) if config.user_dictionary else []
    size = AUTO_WORDS if config.size == "auto" else config.size
    lists = {}
    for language in LANGUAGES:
        tasks = [part[language].to_list() for part in sample.iter_slices(TEXTS_PER_TASK)]
        count = partial(count_words, language=language, terms=terms)
        counts: Counter[str] = sum(map_shards(count, tasks, workers, "counting words", processes=True), Counter())
        lists[str(language)] = most_frequent(counts, size, config.min_count)
    if config.joint:
        lists = {"joint": list(dict.fromkeys(lists["zh"] + lists["en"]))}
    return {"terms": terms, "words": {table: [*SPECIALS, *STAND_INS, *words] for table, words in lists.items()}}


def _read_terms(dictionary: Path) -> list[str]:
    """A line is a term, which jieba's own format may follow with a frequency and a tag."""
    entries = pl.Series(read_lines(dictionary), dtype=pl.String).str.strip_chars()
    return sorted(set(entries.str.replace(r"(\s+\d+(\s+[a-z]+)?|(\p{Han})\s+[a-z]{1,4})$", "${3}")) - {""})
