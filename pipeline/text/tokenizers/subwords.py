"""Subword vocabularies, with sentencepiece."""

import io
import re
from functools import cached_property
from itertools import chain, groupby

import sentencepiece

from hanying.model.shape import EOS, PAD, SOS, UNK
from hanying.pipeline.errors import HanyingError

RESERVED = 4 + 256  # the special ids, and a piece for each byte so that any character can be spelled
CHARACTER_COVERAGE = 0.9995
TRAINING_THREADS = 8  # fixed, because unigram pieces depend on it
TEXTS_WORTH_THREADS = 256


class SubwordTokenizer:
    def __init__(self, model: bytes) -> None:
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.size: int = self.processor.vocab_size()
        self.encodes_words_apart: bool = self.processor.normalize("a") == "▁a"  # a first word is spelled like any other

    def encode(self, texts: list[str]) -> list[list[int]]:
        if len(texts) > TEXTS_WORTH_THREADS:
            return self.processor.encode(texts, num_threads=-1)
        return list(map(self.processor.encode, texts))  # given a list, it always starts a thread

    def decode(self, sentences: list[list[int]]) -> list[str]:
        # Byte pieces can spell a line break, or half a character.
        texts = (self.processor.decode(ids) if ids else "" for ids in sentences)
        return [" ".join(text.replace("\ufffd", "").splitlines()).strip() for text in texts]

    def pieces(self) -> list[str]:
        return self.processor.id_to_piece(list(range(self.size)))

    def spelling(self, piece: str) -> list[int]:
        return self._without_start.encode(piece.replace("▁", " ")) or [UNK]

    @cached_property
    def _without_start(self) -> sentencepiece.SentencePieceProcessor:
        from sentencepiece.sentencepiece_model_pb2 import ModelProto

        proto = ModelProto.FromString(self.processor.serialized_model_proto())
        proto.normalizer_spec.add_dummy_prefix = False
        return sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())

    def halves(self) -> list[tuple[int, int]]:
        pieces = self.pieces()
        ids = {piece: index for index, piece in enumerate(pieces) if index >= RESERVED}

        def commonest_halves(piece: str) -> tuple[int, int]:
            cuts = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
            known = [(ids[left], ids[right]) for left, right in cuts if left in ids and right in ids]
            # Pieces are numbered by frequency, but single characters come last.
            return min(known, key=lambda pair: max(i * (len(pieces[i]) > 1) for i in pair), default=(PAD, PAD))

        return [commonest_halves(piece) if piece in ids else (PAD, PAD) for piece in pieces]

    def labels(self, ids: list[int]) -> list[str]:
        labels: list[str] = []
        for are_bytes, run in groupby(ids, self.processor.is_byte):
            pieces = self.processor.id_to_piece(list(run))
            if are_bytes:  # each byte is shown as the character that it helps to spell
                text = bytes(int(piece[3:5], 16) for piece in pieces).decode(errors="surrogateescape")
                spelled = (c for c in text for _ in c.encode(errors="surrogateescape"))
                pieces = [c if c.isprintable() else piece for c, piece in zip(spelled, pieces, strict=True)]
            labels += pieces
        return labels


def learn_subwords(texts: list[str], size: int, algorithm: str, mark_start: bool) -> bytes:
    """A model of at most `size` pieces. `mark_start` spells a first word like any other; Chinese needs none."""
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=chain(texts, ["a b"]),  # a required character has to occur
            model_writer=model,
            model_type=algorithm,
            vocab_size=max(size, RESERVED),
            hard_vocab_limit=False,
            character_coverage=CHARACTER_COVERAGE,
            byte_fallback=True,
            required_chars="▁",  # spelled in bytes, a space would come back as this mark
            add_dummy_prefix=mark_start,
            normalization_rule_name="identity",  # the default would make Chinese punctuation ASCII
            remove_extra_whitespaces=False,
            pad_id=PAD,
            bos_id=SOS,
            eos_id=EOS,
            unk_id=UNK,
            num_threads=TRAINING_THREADS,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise VocabularyTooSmallError(size, int(needed[1])) from error
        raise
    return model.getvalue()


class VocabularyTooSmallError(HanyingError):
    def __init__(self, size: int, minimum: int) -> None:
        super().__init__(
            f"vocab.size = {size} is too small: this corpus needs at least {minimum}, one piece for each common "
            f"character and {RESERVED} reserved ones."
        )
        self.minimum = minimum
