"""The Translator: all handling of text, whichever engine does the arithmetic."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import batched, islice
from pathlib import Path
from typing import NamedTuple

from hanying.model.search import Hypothesis, Search
from hanying.model.shape import EOS
from hanying.pipeline.errors import HanyingError, needs_libraries, suggest
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import locate_model
from hanying.pipeline.text.languages import DIRECTIONS, Direction, source_and_target
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.text.sentences import halve, has_words, join_sentences, split_sentences
from hanying.pipeline.translate.bundle import check_model, read_bundle
from hanying.pipeline.translate.engines.engine import load_engine

MAX_BEAM = 64
MAX_LINE = 1_000_000  # characters
TEXTS_AT_ONCE = 2000


class Candidate(NamedTuple):
    text: str
    score: float  # the log-probability per token; for several sentences, the mean of theirs


def find_model(model: str | os.PathLike[str] | None, lang: Direction | None) -> Path:
    """The folder that MODEL stands for in the default store, which must translate in the direction asked for."""
    if lang is not None and lang not in DIRECTIONS:
        raise HanyingError(f"{lang} is not a direction. {suggest(lang, DIRECTIONS)}")
    folder = locate_model(Store.default(), None if model is None else os.fspath(model), lang)
    if lang not in (None, actual := read_bundle(folder).lang):
        raise HanyingError(f"{folder} translates {actual}, not {lang}. Train one with `hanying run --lang {lang}`.")
    return folder


class Translator:
    """Translates with one model: a name, an id, a bundle folder or an export folder. Threads may share it."""

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        lang: Direction | None = None,
        beam: int = 5,
        *,
        bf16: bool = False,
        device: str | None = None,
    ) -> None:
        self.beam = _within_limit(beam, "The beam size")
        self.folder = find_model(model, lang)
        self.bundle = read_bundle(self.folder)
        check_model(self.folder)
        self.source, self.target = source_and_target(self.bundle.lang)
        self.engine = load_engine(self.folder, bf16, device)
        with needs_libraries(f"Translating with {self.folder}"):
            self.source_tokenizer, self.target_tokenizer = self.bundle.tokenizers(self.folder)

    def translate(self, text: str) -> str:
        """The translation has as many lines as the text."""
        return self.translate_batch([text])[0]

    def translate_batch(self, texts: Iterable[str]) -> list[str]:
        return [candidates[0].text for candidates in self._translate_texts(texts, Search(self.beam))]

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Translations in order, of any number of texts, such as an open file's lines; they have no final line end."""
        for chunk in batched(_not_one_text(texts), self.engine.bulk * TEXTS_AT_ONCE):
            yield from self.translate_batch(text.removesuffix("\n") for text in chunk)

    def n_best(self, text: str, n: int = 5) -> list[Candidate]:
        """Up to `n` different translations, best first."""
        return self.n_best_batch([text], n)[0]

    def n_best_batch(self, texts: Iterable[str], n: int = 5) -> list[list[Candidate]]:
        beam = max(self.beam, _within_limit(n, "The number of translations"))
        return [candidates[:n] for candidates in self._translate_texts(texts, Search(beam, n_best=beam, scored=True))]

    def _translate_texts(self, texts: Iterable[str], search: Search) -> list[list[Candidate]]:
        grouped = [text.split("\n") for text in _not_one_text(texts)]
        lines = [line for group in grouped for line in group]
        if any(len(line) > MAX_LINE for line in lines):
            raise HanyingError(
                f"A line has more than {MAX_LINE:,} characters. Put each paragraph on a line of its own."
            )
        with needs_libraries(f"Translating with {self.folder}"):
            lines = normalise(lines, self.source, self.bundle.normalisation)
            found = iter(self._translate_in_parts([split_sentences(line, self.source) for line in lines], search))
        return [_combine(list(islice(found, len(group))), "\n".join) for group in grouped]

    def _translate_in_parts(self, wholes: list[list[str]], search: Search) -> list[list[Candidate]]:
        parts = list(dict.fromkeys(part for whole in wholes for part in whole))
        found = dict(zip(parts, self._translate_sentences(parts, search), strict=True))
        join = partial(join_sentences, language=self.target)
        return [_combine([found[part] for part in whole], join) for whole in wholes]

    def _translate_sentences(self, sentences: list[str], search: Search) -> list[list[Candidate]]:
        if not sentences:
            return []
        room = self.bundle.shape.max_length - 1
        worded = list(filter(has_words, sentences))  # given "---" or "42", a model would invent a sentence
        sources = dict(zip(worded, self.source_tokenizer.encode(worded), strict=True))
        fitting = {text: ids[:room] for text, ids in sources.items() if len(ids) <= room or len(text) == 1}
        found = {
            text: self._as_text(hypotheses) or self._insist_on_text(ids, search)
            for (text, ids), hypotheses in zip(fitting.items(), self._search([*fitting.values()], search), strict=True)
            # A long source whose translation ran out of positions is too long as well.
            if len(hypotheses[0].ids) < room or len(ids) <= room // 3 or len(text) == 1
        }
        too_long = [text for text in worded if text not in found]
        found.update(zip(too_long, self._translate_in_parts([halve(text) for text in too_long], search), strict=True))
        return [found.get(text, [Candidate(text, 0.0)]) for text in sentences]

    def _search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        found = self.engine.search(sources, search) if sources else []
        if not all(found):
            raise HanyingError(f"The model in {self.folder} gives no probabilities: its weights are damaged.")
        return found

    def _as_text(self, hypotheses: list[Hypothesis]) -> list[Candidate]:
        texts = self.target_tokenizer.decode([hypothesis.ids for hypothesis in hypotheses])
        return _distinct(Candidate(text, found.score) for text, found in zip(texts, hypotheses, strict=True) if text)

    def _insist_on_text(self, source: list[int], search: Search) -> list[Candidate]:
        """The model wrote only spaces or broken characters, so search again without them."""
        (hypotheses,) = self._search([source], replace(search, banned=(*search.banned, *self._blank_ids)))
        return self._as_text(hypotheses) or [Candidate("", hypotheses[0].score)]

    @cached_property
    def _blank_ids(self) -> list[int]:
        texts = self.target_tokenizer.decode([[index] for index in range(self.target_tokenizer.size)])
        return [index for index, text in enumerate(texts) if not text and index != EOS]


def _combine(parts: list[list[Candidate]], join: Callable[[list[str]], str]) -> list[Candidate]:
    """The best ways to take one candidate for each part, with their mean scores; as many as any part has."""
    if len(parts) < 2:
        return parts[0] if parts else [Candidate("", 0.0)]
    middle = len(parts) // 2
    left, right, share = _combine(parts[:middle], join), _combine(parts[middle:], join), middle / len(parts)
    pairs = (Candidate(join([a.text, b.text]), share * a.score + (1 - share) * b.score) for a in left for b in right)
    return _distinct(sorted(pairs, key=lambda pair: -pair.score))[: max(len(left), len(right))]


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Different tokens can spell the same text."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(candidate.text, candidate)
    return list(first.values())


def _within_limit(count: int, what: str) -> int:
    if not 1 <= count <= MAX_BEAM:
        raise HanyingError(f"{what} must be from 1 to {MAX_BEAM}, not {count}.")
    return count


def _not_one_text(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, or call translate() for one.")
    return texts
