"""The Translator, which is the Python interface."""

import copy
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from hanying.model.search import Search
from hanying.pipeline.errors import HanyingError, needs_libraries, suggest
from hanying.pipeline.store import Store
from hanying.pipeline.text.languages import DIRECTIONS, LANGUAGE_NAMES, Direction, direction_from
from hanying.pipeline.translate.bundle import read_bundle
from hanying.pipeline.translate.files import FileJob, TranslatedPassage, trust
from hanying.pipeline.translate.locating import model_folder
from hanying.pipeline.translate.model import Model
from hanying.pipeline.translate.prose.recognising import language_of_most
from hanying.pipeline.translate.prose.texts import Result, TextTranslator, Translation
from hanying.pipeline.translate.references import File, Pairs, Reference, glossary_of, memory_of, read_pairs

log = logging.getLogger(__name__)

MAX_BEAM = 64
TEXTS_AT_ONCE = 2000


class Candidate(NamedTuple):
    text: str
    score: float  # the log-probability per token; for several sentences, the mean of theirs


def find_model(model: File | None, lang: Direction | None) -> Path:
    """The folder that MODEL stands for in the default store, which must translate in the direction asked for."""
    if lang is not None and lang not in DIRECTIONS:
        raise HanyingError(f"{lang} is not a direction. {suggest(lang, DIRECTIONS)}")
    folder = model_folder(Store.default(), None if model is None else os.fspath(model), lang)
    if lang not in (None, actual := read_bundle(folder).lang):
        raise HanyingError(f"{folder} translates {actual}, not {lang}. Train one with `hanying run --lang {lang}`.")
    return folder


class Translator:
    """Translates with a name, an id, a bundle folder or an export folder. Threads may share it.

    Without `lang`, a name that has both directions takes for each call the one that its texts are in.
    """

    def __init__(
        self,
        model: File | None = None,
        lang: Direction | None = None,
        beam: int = 5,
        *,
        bf16: bool = False,
        device: str | None = None,
        glossary: Reference | None = None,
        memory: Reference | None = None,
    ) -> None:
        self.beam = _within_limit(beam, "The beam size")
        folder, self.follows_text, self._reverse_folder = find_model(model, lang), lang is None, None
        self._options = bf16, device, read_pairs(glossary), read_pairs(memory)
        self._load(folder, *self._options)
        with suppress(HanyingError):
            self._reverse_folder = None if lang else find_model(model, direction_from(self.target))
        self._has_warned = False

    def _load(self, folder: Path, bf16: bool, device: str | None, glossary: Pairs, memory: Pairs) -> None:
        self.model = model = Model(folder, bf16, device)
        self.folder, self.bundle, self.engine = folder, model.bundle, model.engine
        self.source, self.target = languages = model.source, model.target
        with needs_libraries(f"Translating with {folder}"):
            terms = glossary_of(glossary, *languages, self.bundle.normalisation)
            self.texts = TextTranslator(model, terms, memory_of(memory, *languages))

    def translate(self, text: str) -> str:
        """The translation has as many lines as the text."""
        return self.translate_batch([text])[0]

    def translate_batch(self, texts: Iterable[str]) -> list[str]:
        return [result.attempts[0].text for result in self.results(texts, scored=False)]

    def assess(self, texts: Iterable[str]) -> list[Translation]:
        """Each translation with its origin, its confidence and its flags."""
        return [result.assessed() for result in self.results(texts)]

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Translations in order, of any number of texts, such as an open file's lines; they have no final line end."""
        translator = None if self._reverse_folder else self
        for chunk in batched(_not_one_text(texts), self.engine.bulk * TEXTS_AT_ONCE):
            translator = translator or self.directed_at(chunk)
            yield from (translator or self).translate_batch(text.removesuffix("\n") for text in chunk)

    def n_best(self, text: str, n: int = 5) -> list[Candidate]:
        """Up to `n` different translations, best first."""
        return self.n_best_batch([text], n)[0]

    def n_best_batch(self, texts: Iterable[str], n: int = 5) -> list[list[Candidate]]:
        results = self.results(texts, _within_limit(n, "The number of translations"))
        return [[Candidate(text, score) for text, score, _ in result.attempts[:n]] for result in results]

    def translate_file(self, path: File, out: File) -> list[TranslatedPassage]:
        """Writes a file, or a folder of them, in the same format. Returns its passages, the least trusted first."""
        job = FileJob([Path(path).expanduser()], Path(out).expanduser())
        translator = self.suited_to(job.texts)
        passages = job.translate(translator.assess, translator.engine.bulk)
        job.write(translator.target)
        return sorted(passages, key=trust)

    def results(
        self, texts: Iterable[str], n_best: int | None = None, scored: bool = True, terms: Mapping[str, str] = {}
    ) -> list[Result]:
        texts = list(_not_one_text(texts))
        chosen = (self._reverse_folder and self.directed_at(texts)) or self
        beam = max(self.beam, n_best or 1)
        search = Search(beam, n_best=beam, scored=True) if n_best else Search(beam, scored=scored)
        with needs_libraries(f"Translating with {chosen.folder}"):
            glossary = glossary_of(read_pairs(terms), chosen.source, chosen.target, chosen.bundle.normalisation)
            results = chosen.texts.translate(texts, search, glossary)
        is_copied = all(result.origin == "copied" for result in results)
        if is_copied and self.follows_text and not self._has_warned and (problem := chosen.wrong_direction(texts)):
            self._has_warned = True
            log.warning("%s The text is copied.", problem)
        return results

    def directed_at(self, texts: Sequence[str]) -> Translator | None:
        """One that keeps to the direction that suits these texts best. None if they are in no language."""
        if not self.follows_text:
            return self
        language = language_of_most(texts)
        return language and (self._reverse if language == self.target and self._reverse_folder else self.fixed)

    def suited_to(self, texts: Sequence[str]) -> Translator:
        """The same for a whole job, which is refused if none of it is for this model."""
        translator = self.directed_at(texts) or self.fixed
        problem = self.follows_text and translator.wrong_direction(texts)
        if problem and translator.copies(texts):
            raise HanyingError(problem)
        return translator

    def copies(self, texts: Sequence[str]) -> bool:
        return all(line.origin == "copied" for text in texts for line in self.texts.plan(text.split("\n")))

    def wrong_direction(self, texts: Sequence[str]) -> str | None:
        """What to tell someone whose texts are in the language that this model writes."""
        if language_of_most(texts) != self.target:
            return None
        return (
            f"The text is {LANGUAGE_NAMES[self.target]}, and {self.folder} translates {self.bundle.lang}. "
            f"Train the other direction with `hanying run --lang {direction_from(self.target)}`."
        )

    @cached_property
    def fixed(self) -> Translator:
        """One that keeps to this direction, whatever the text."""
        fixed = copy.copy(self)
        fixed.follows_text, fixed._reverse_folder = False, None
        return fixed

    @cached_property
    def _reverse(self) -> Translator:
        assert self._reverse_folder
        reverse = copy.copy(self.fixed)
        reverse._load(self._reverse_folder, *self._options)
        return reverse


def _within_limit(count: int, what: str) -> int:
    if not 1 <= count <= MAX_BEAM:
        raise HanyingError(f"{what} must be from 1 to {MAX_BEAM}, not {count}.")
    return count


def _not_one_text(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, or call translate() for one.")
    return texts
