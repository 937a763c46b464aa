"""What a model does with one sentence, as the inspect page and as attention maps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from torch import Tensor

from hanying.model.search import Search
from hanying.model.shape import EOS, SOS, UNK
from hanying.model.tracing import Step, Trace, trace
from hanying.pipeline.pages.render import ATTENTION, render_page
from hanying.pipeline.text.stand_ins import STAND_IN
from hanying.pipeline.text.tokenizers import Tokenizer
from hanying.pipeline.translate.engines.torch_engine import TorchEngine
from hanying.pipeline.translate.prose.layout import Piece, cut
from hanying.pipeline.translate.prose.notation import SPARE
from hanying.pipeline.translate.prose.recognising import has_prose
from hanying.pipeline.translate.prose.revealing import revealed
from hanying.pipeline.translate.shortlist import TargetSpelling
from hanying.pipeline.translate.translator import Translator

FIRST_VALUES = 5
LIKELIEST = 5
ONE_WORD = re.compile("[A-Za-z0-9]+")


class Token(NamedTuple):
    id: int
    label: str
    continues: bool  # the word before it

    @property
    def special(self) -> bool:
        return self.id <= UNK


@dataclass(frozen=True)
class Inspection:
    text: str
    translation: str
    read: list[Token]  # by the encoder: the source, then EOS
    fed: list[Token]  # to the decoder: SOS, then the translation
    written: list[Token]  # by the decoder: the translation, then EOS
    trace: Trace
    parameters: int

    def attention_map(self, kind: str) -> dict[str, Any]:
        """What attention.js draws. A row of cross-attention is named for the token that it helps to write."""
        sides = {"cross": (self.written, self.read), "encoder": (self.read, self.read), "decoder": (self.fed, self.fed)}
        queries, keys = ([token.label.lstrip("▁") or token.label for token in side] for side in sides[kind])
        weights = self.trace.attention[kind].double().round(decimals=3).tolist()
        continuing = {
            name: [place for place, token in enumerate(side) if token.continues]
            for name, side in zip(("queries", "keys"), sides[kind], strict=True)
        }
        return {"queries": queries, "keys": keys, "continuing": continuing, "weights": weights}


def sentences_of(translator: Translator, text: str) -> list[Piece]:
    """The parts of `text` that go through the model, each short enough for it."""
    pieces = translator.texts.pieces

    def fitting(piece: Piece) -> list[Piece]:
        (ids,) = translator.model.encode([pieces.notation(piece).text])
        place = pieces.cut_for(piece, len(ids))
        return [part for half in cut(piece, place, translator.source) for part in fitting(half)] if place else [piece]

    parts = (
        part for line in translator.texts.plan(text.split("\n")) for piece in line.pieces for part in fitting(piece)
    )
    return [part for part in parts if has_prose(part.body, translator.source)]


def inspect_sentence(translator: Translator, sentence: Piece) -> Inspection:
    """Translate one of `sentences_of`, then watch the model read that translation. A stand-in shows as its item."""
    engine = translator.engine
    assert isinstance(engine, TorchEngine), "an export has no layers to watch"
    model, notation = translator.model, translator.texts.pieces.notation(sentence)
    source = model.encode([notation.text])[0][: model.room]
    output = model.write([source], Search(translator.beam))[0][0]
    target, hidden = output.ids, sentence.hidden
    items = {spelling: item.text for item, (spelling, _) in notation.spellings.items()}
    return Inspection(
        text=hidden.as_written(sentence.body),
        translation=revealed(notation.read(output.text).replace(SPARE, ""), hidden, translator.target),
        read=_tokens(model.source_tokenizer, [*source, EOS], items),
        fed=_tokens(model.target_tokenizer, [SOS, *target], items),
        written=_tokens(model.target_tokenizer, [*target, EOS], items),
        trace=trace(engine.model, source, target),
        parameters=sum(parameter.numel() for parameter in engine.model.parameters()),
    )


def inspect_page(translator: Translator, inspection: Inspection, sentences: int = 1) -> str:
    """`sentences` is how many the user's text had, of which this is the first."""
    probabilities = inspection.trace.decoder[-1].values.exp()
    return render_page(
        "inspect.html",
        [*ATTENTION, "inspect.css", "inspect.js"],
        **vars(inspection),
        data={kind: inspection.attention_map(kind) for kind in inspection.trace.attention},
        encoder=_first_values(inspection.trace.encoder),
        decoder=_first_values(inspection.trace.decoder),
        choices=[
            _choice(translator.model.target_tokenizer, token, row)
            for token, row in zip(inspection.written, probabilities, strict=True)
        ],
        source=translator.source,
        target=translator.target,
        shape=replace(translator.bundle.shape, target_vocab=translator.model.target_tokenizer.size),
        beam=translator.beam,
        sentences=sentences,
    )


def _tokens(tokenizer: Tokenizer | TargetSpelling, ids: list[int], items: Mapping[str, str] = {}) -> list[Token]:
    labels = tokenizer.labels(ids)
    for place, text in enumerate(tokenizer.decode([[index] for index in ids])):
        if STAND_IN.fullmatch(text):
            labels[place] = f"⟨{items.get(text, '')}⟩"
    joined = tokenizer.decode([list(two) for two in pairwise(ids)])
    continues = [
        False,
        *(
            bool(ONE_WORD.fullmatch(text)) and min(two) > UNK and labels[n] != "▁"
            for n, (two, text) in enumerate(zip(pairwise(ids), joined, strict=True))
        ),
    ]
    return list(map(Token, ids, labels, continues))


def _first_values(steps: list[Step]) -> list[dict[str, Any]]:
    return [{"name": name, "shape": values.shape, "first": values[:, :FIRST_VALUES].tolist()} for name, values in steps]


def _choice(tokenizer: TargetSpelling, written: Token, probabilities: Tensor) -> dict[str, Any]:
    top = probabilities.topk(min(LIKELIEST, len(probabilities)))
    # Labelled one by one, or neighbouring byte tokens would be read as one character.
    tokens = [_tokens(tokenizer, [index])[0] for index in top.indices.tolist()]
    return {
        "token": written,
        "probability": probabilities[written.id].item(),
        "likeliest": list(zip(tokens, top.values.tolist(), strict=True)),
    }
