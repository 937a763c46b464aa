"""Adding to a vocabulary what a new corpus needs. Every id that it had keeps its meaning."""

import math
import re
from collections import Counter
from itertools import chain, pairwise
from pathlib import Path

import polars as pl
from sentencepiece import SentencePieceProcessor

from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import HAN, LANGUAGES, Language
from hanying.pipeline.text.tokenizers import DESCRIPTION, load_tokenizer
from hanying.pipeline.text.tokenizers.listed import ListedSubwordTokenizer
from hanying.pipeline.text.tokenizers.words import count_words, most_frequent

SAMPLE_PAIRS = 30_000
ROUNDS = 5  # each can double a piece's length
FEWEST_USES, LEAST_SHARE = 10, 1e-4  # of the tokens; a rarer piece would hardly be learned
FEWEST_USES_OF_A_WORD = 2  # it would be UNK or bytes otherwise
MOST_WORDS = 10_000
ONE_SCRIPT = re.compile(f"▁?(?:[A-Za-z]+|[{HAN}]+)")


def extend_vocabulary(folder: Path, pairs: pl.DataFrame) -> None:
    description, pairs = read_json(folder / DESCRIPTION), pairs.gather_every(-(-len(pairs) // SAMPLE_PAIRS))
    for language in LANGUAGES:
        table, texts = "joint" if description["joint"] else language, pairs[language].to_list()
        if description["kind"] == "sentencepiece":
            file = folder / f"{table}.model"
            file.write_bytes(_with_more_pieces(file.read_bytes(), texts))
        else:
            words = description["words"][table]
            known, counts = set(words), _entries_in(texts, folder, language, description.get("terms", ()))
            unknown = Counter({word: count for word, count in counts.items() if word not in known})
            words += most_frequent(unknown, MOST_WORDS, FEWEST_USES_OF_A_WORD)
    write_json(folder / DESCRIPTION, description)


def _entries_in(texts: list[str], folder: Path, language: Language, terms: list[str]) -> Counter[str]:
    if isinstance(tokenizer := load_tokenizer(folder, language), ListedSubwordTokenizer):
        return Counter(chain.from_iterable(map(tokenizer.split, texts)))
    return count_words(texts, language, terms)


def _with_more_pieces(model: bytes, texts: list[str]) -> bytes:
    """Characters that were spelled in bytes come first. Then byte-pair encoding goes on from where it stopped."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

    proto = ModelProto.FromString(model)
    known = {piece.piece for piece in proto.pieces}

    def add(counts: Counter[str], fewest: float) -> None:
        lowest = min(piece.score for piece in proto.pieces)
        for rank, piece in enumerate(one for one in most_frequent(counts, MOST_WORDS, int(fewest)) if one not in known):
            is_bpe = proto.trainer_spec.model_type == TrainerSpec.BPE  # its scores are the order of merging
            proto.pieces.add(piece=piece, score=lowest - 1 - rank if is_bpe else math.log(counts[piece] / tokens))
            known.add(piece)

    characters = Counter("".join(texts).replace(" ", ""))
    tokens = characters.total()
    add(characters, FEWEST_USES_OF_A_WORD)
    for _ in range(ROUNDS):
        sentences = SentencePieceProcessor(model_proto=proto.SerializeToString()).encode(texts, out_type=str)
        tokens = sum(map(len, sentences))
        neighbours = Counter(map("".join, chain.from_iterable(map(pairwise, sentences))))
        add(
            Counter({one: n for one, n in neighbours.items() if ONE_SCRIPT.fullmatch(one)}),
            max(FEWEST_USES, LEAST_SHARE * tokens),
        )
    return proto.SerializeToString()
