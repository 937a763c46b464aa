"""The encode stage."""

import logging
import shutil
from collections import Counter
from functools import partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
import polars as pl

from hanying.model.shape import UNK
from hanying.pipeline.config.clean import NORMALISATION
from hanying.pipeline.config.vocab import EncodeConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.encode.corpus import LIMITS, RUNS, VALID_TEXT, array_file
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.artifact import Figures
from hanying.pipeline.store.pair_files import (
    TRAINING_SOURCES,
    read_shard,
    read_sources,
    read_validation,
    split_files,
)
from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.system.executor import map_shards
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.items import MAY_HAVE_ITEMS
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.text.stand_ins import with_stand_ins
from hanying.pipeline.text.tokenizers import Tokenizer, load_tokenizer, stand_in_ids

log = logging.getLogger(__name__)

TEXTS_AT_ONCE = 62_500  # ids are Python lists until they are copied out, so this bounds memory
LEFT_AS_IT_IS = 5  # one pair in this many, for software that uses an export and knows no stand-ins


def encode(
    config: EncodeConfig,
    workers: WorkersConfig,
    clean: Artifact,
    synthetic: Artifact | None,
    vocab: Artifact,
    out: Path,
) -> Figures:
    shutil.copyfile(clean.path / NORMALISATION, out / NORMALISATION)
    write_json(out / LIMITS, {"max_length": config.max_length, "stand_ins": _has_stand_ins(vocab.path)})
    corpora = [clean, synthetic] if synthetic else [clean]
    shards = [shard for corpus in corpora for shard in split_files(corpus.path, "train")]
    encode_shard = partial(_encode_shard, vocab=vocab.path, max_length=config.max_length, out=out)
    by_shard, by_source = zip(*map_shards(encode_shard, shards, workers, "encode", processes=True), strict=True)
    counts = pl.DataFrame(list(by_shard)).sum().row(0, named=True)
    if not counts["pairs"]:
        raise HanyingError(f"Every training pair is over {config.max_length} tokens long. Raise encode.max_length.")
    if counts["too_long"]:
        log.info("encode: left out %d pairs longer than encode.max_length = %d", counts["too_long"], config.max_length)
    for language in LANGUAGES:
        _join_parts([_part(out, shard, language) for shard in shards], out, language)
    described = {one["name"]: one for corpus in corpora for one in _sources_of(corpus)}
    sources = sum(by_source, Counter[str]())
    runs = [{"kind": "real", "given": None} | described.get(name, {}) | {"pairs": n} for name, n in sources.items()]
    # A source's name stays out of the files, so that renaming it trains nothing again.
    write_json(out / RUNS, [{key: run[key] for key in ("kind", "given", "pairs")} for run in runs])
    valid_pairs = _encode_validation(clean, vocab, config.max_length, out)
    return counts | {"sources": list(sources), "valid_pairs": valid_pairs}


def _sources_of(corpus: Artifact) -> list[Figures]:
    return read_json(corpus.path / TRAINING_SOURCES) if TRAINING_SOURCES in corpus.manifest.files else []


def _part(out: Path, shard: Path, language: Language) -> Path:
    return out / f"{shard.parents[2].name}-{shard.stem}.{language}.npz"


def _has_stand_ins(vocab: Path) -> bool:
    return bool(stand_in_ids(load_tokenizer(vocab, "en")))


def _with_stand_ins(pairs: pl.DataFrame) -> pl.DataFrame:
    """Items are looked for only in the pairs that may have one on both sides."""
    likely = pairs.select(pl.all_horizontal(pl.col(LANGUAGES).str.contains(MAY_HAVE_ITEMS.pattern))).to_series()
    places = likely.arg_true()
    places = places.filter(places % LEFT_AS_IT_IS != 0)
    replaced = [with_stand_ins(*pair) for pair in pairs.select(LANGUAGES)[places].iter_rows()]
    return pl.DataFrame(
        pairs[language].scatter(places, pl.Series([pair[side][0] for pair in replaced], dtype=pl.String))
        for side, language in enumerate(LANGUAGES)
    )


def _encode_texts(tokenizer: Tokenizer, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """All ids end to end, and each text's length. The texts are normalised, so words have one space between them."""
    by_word = tokenizer.encodes_words_apart and texts.name == "en"
    parts = [
        (_encode_by_word if by_word else _encode_whole)(tokenizer, texts.slice(start, TEXTS_AT_ONCE))
        for start in range(0, len(texts), TEXTS_AT_ONCE)
    ]
    ids, lengths = map(np.concatenate, zip(*parts, strict=True))
    return ids, lengths


def _encode_whole(tokenizer: Tokenizer, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    sentences = tokenizer.encode(texts.to_list())
    ids = np.fromiter(chain.from_iterable(sentences), np.uint16 if tokenizer.size <= 2**16 else np.uint32)
    return ids, np.fromiter(map(len, sentences), np.int64)


def _encode_by_word(tokenizer: Tokenizer, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The same ids several times sooner: English repeats its words, and each is encoded once."""
    sentences = texts.str.split(" ")
    words = sentences.explode().to_arrow().dictionary_encode()
    ids, lengths = _encode_whole(tokenizer, pl.Series(words.dictionary))
    which = words.indices.to_numpy()
    starts, lengths = _offsets(lengths)[which], lengths[which]
    ends = _offsets(lengths)[_offsets(sentences.list.len().to_numpy())]
    return ids[np.repeat(starts, lengths) + counting_up(lengths)], np.diff(ends)


def _encode_shard(shard: Path, vocab: Path, max_length: int, out: Path) -> tuple[Figures, Counter[str]]:
    pairs = _with_stand_ins(read_shard(shard)) if _has_stand_ins(vocab) else read_shard(shard)
    sides = {language: _encode_texts(load_tokenizer(vocab, language), pairs[language]) for language in LANGUAGES}
    fits = np.logical_and.reduce([lengths < max_length for _, lengths in sides.values()])
    counts = {"pairs": int(fits.sum()), "too_long": int((~fits).sum())}
    for language, (ids, lengths) in sides.items():
        kept = ids[np.repeat(fits, lengths)]
        np.savez(_part(out, shard, language), ids=kept, lengths=lengths[fits])
        counts |= {f"{language}_tokens": len(kept), f"{language}_unknown": int((kept == UNK).sum())}
    return counts, Counter(read_sources(shard).filter(fits).fill_null("corpus").to_list())


def _join_parts(parts: list[Path], out: Path, language: Language) -> None:
    """Append the shards' ids to one file, one shard in memory at a time."""
    offsets = _offsets(np.concatenate([_read(part, "lengths") for part in parts]))
    np.save(array_file(out, "train", language, "offsets"), offsets)
    header = {"descr": _read(parts[0], "ids").dtype.str, "fortran_order": False, "shape": (int(offsets[-1]),)}
    with array_file(out, "train", language, "ids").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            file.write(_read(part, "ids").data)
            part.unlink()


def _read(part: Path, name: str) -> np.ndarray:
    with np.load(part) as arrays:
        return arrays[name]


def _offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _encode_validation(clean: Artifact, vocab: Artifact, max_length: int, out: Path) -> int:
    """The model reads validation text normalised, as translation would give it; BLEU sees it as it was supplied."""
    pairs = read_validation(clean.path)
    settings = read_json(clean.path / NORMALISATION)
    texts = zip(*(normalise(pairs[language].to_list(), language, settings) for language in LANGUAGES), strict=True)
    has_stand_ins = _has_stand_ins(vocab.path)
    rows = [with_stand_ins(zh, en) if has_stand_ins else ((zh, []), (en, [])) for zh, en in texts]
    sides = {
        language: _encode_texts(
            load_tokenizer(vocab.path, language), pl.Series(language, [row[side][0] for row in rows])
        )
        for side, language in enumerate(LANGUAGES)
    }
    fits = np.logical_and.reduce([(lengths > 0) & (lengths < max_length) for _, lengths in sides.values()])
    if not fits.any():
        raise HanyingError(f"No validation pair has text of under {max_length} tokens on both sides.")
    for language, (ids, lengths) in sides.items():
        np.save(array_file(out, "valid", language, "ids"), ids[np.repeat(fits, lengths)])
        np.save(array_file(out, "valid", language, "offsets"), _offsets(lengths[fits]))
    kept = pairs.filter(fits)
    references = {
        language: [kept[c].to_list() for c in kept.columns if c.startswith(language)] for language in LANGUAGES
    }
    replaced = {language: [row[side][1] for row in compress(rows, fits)] for side, language in enumerate(LANGUAGES)}
    write_json(out / VALID_TEXT, {**references, "replaced": replaced})
    return len(kept)
