"""A Marian model's vocabulary: sentencepiece cuts the text, and a list gives each piece its id."""

import sentencepiece

from hanying.model.shape import PAD, UNK
from hanying.pipeline.text.normalise import normalise


class ListedSubwordTokenizer:
    encodes_words_apart = False

    def __init__(self, model: bytes, pieces: list[str], start: list[str], widens: bool) -> None:
        """`start` goes before every text. It tells a model of several target languages which to write.

        Its sentencepiece model reads `，` as `,`. If it `widens`, what it writes gets Chinese punctuation back.
        """
        self.widens = widens
        self.processor, self.start = sentencepiece.SentencePieceProcessor(model_proto=model), start
        self.listed, self.size = pieces, len(pieces)
        self.ids = {piece: index for index, piece in enumerate(pieces) if index > UNK}

    def split(self, text: str) -> list[str]:
        pieces = self.processor.encode(text, out_type=str)
        return pieces and self.start + pieces

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [[self.ids.get(piece, UNK) for piece in self.split(text)] for text in texts]

    def decode(self, sentences: list[list[int]]) -> list[str]:
        texts = ("".join(self.listed[index] for index in ids if index > UNK) for ids in sentences)
        lines = [" ".join(text.replace("▁", " ").split()) for text in texts]
        return normalise(lines, "zh", {"punctuation": True}) if self.widens else lines

    def pieces(self) -> list[str]:
        return list(self.listed)

    def spelling(self, piece: str) -> list[int]:
        return [UNK]

    def halves(self) -> list[tuple[int, int]]:
        return [(PAD, PAD)] * self.size

    def labels(self, ids: list[int]) -> list[str]:
        return [self.listed[index] for index in ids]
