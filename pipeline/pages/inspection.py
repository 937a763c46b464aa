"""What a model does with one sentence, as the inspect page and as attention maps."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from torch import Tensor

from hanying.model.search import Search
from hanying.model.shape import EOS, SOS, UNK
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.pages.render import render_page
from hanying.pipeline.pages.trace import Step, Trace, trace
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.text.sentences import halve, has_words, split_sentences
from hanying.pipeline.text.tokenizers import Tokenizer
from hanying.pipeline.translate.engines.torch_engine import TorchEngine
from hanying.pipeline.translate.shortlist import TargetSpelling
from hanying.pipeline.translate.translator import Translator

FIRST_VALUES = 5
LIKELIEST = 5


class Token(NamedTuple):
    id: int
    label: str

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
        return {"queries": queries, "keys": keys, "weights": weights}


def sentences_of(translator: Translator, text: str) -> list[str]:
    """The parts of `text` that go through the model, each normalised and short enough for it."""

    def fitting(part: str) -> list[str]:
        (ids,) = translator.source_tokenizer.encode([part])
        if len(ids) < translator.bundle.shape.max_length or len(part) == 1:
            return [part]
        return [shorter for half in halve(part) for shorter in fitting(half)]

    lines = normalise(text.split("\n"), translator.source, translator.bundle.normalisation)
    sentences = (sentence for line in lines for sentence in split_sentences(line, translator.source))
    return [part for sentence in sentences for part in fitting(sentence) if has_words(part)]


def inspect_sentence(translator: Translator, sentence: str) -> Inspection:
    """Translate one of `sentences_of`, then watch the model read that translation."""
    engine = translator.engine
    assert isinstance(engine, TorchEngine), "an export has no layers to watch"
    source = translator.source_tokenizer.encode([sentence])[0][: translator.bundle.shape.max_length - 1]
    (hypotheses,) = engine.search([source], Search(translator.beam))
    if not hypotheses:
        raise HanyingError(f"The model in {translator.folder} gives no probabilities: its weights are damaged.")
    target = hypotheses[0].ids
    return Inspection(
        text=sentence,
        translation=translator.target_tokenizer.decode([target])[0],
        read=_tokens(translator.source_tokenizer, [*source, EOS]),
        fed=_tokens(translator.target_tokenizer, [SOS, *target]),
        written=_tokens(translator.target_tokenizer, [*target, EOS]),
        trace=trace(engine.model, source, target),
        parameters=sum(parameter.numel() for parameter in engine.model.parameters()),
    )


def inspect_page(translator: Translator, inspection: Inspection, sentences: int = 1) -> str:
    """`sentences` is how many the user's text had, of which this is the first."""
    probabilities = inspection.trace.decoder[-1].values.exp()
    return render_page(
        "inspect.html",
        ["attention.js", "inspect.js"],
        **vars(inspection),
        data={kind: inspection.attention_map(kind) for kind in inspection.trace.attention},
        encoder=_first_values(inspection.trace.encoder),
        decoder=_first_values(inspection.trace.decoder),
        choices=[
            _choice(translator.target_tokenizer, token, row)
            for token, row in zip(inspection.written, probabilities, strict=True)
        ],
        source=translator.source,
        target=translator.target,
        shape=replace(translator.bundle.shape, target_vocab=translator.target_tokenizer.size),
        beam=translator.beam,
        sentences=sentences,
    )


def _tokens(tokenizer: Tokenizer | TargetSpelling, ids: list[int]) -> list[Token]:
    return list(map(Token, ids, tokenizer.labels(ids)))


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
