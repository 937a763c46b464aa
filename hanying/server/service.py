"""What the endpoints do: choose the model, and pass the work through the batcher."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from fastapi import HTTPException

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.text.languages import Language, direction_into
from hanying.pipeline.translate.bundle import export_format
from hanying.pipeline.translate.documents.formats import rewrite
from hanying.pipeline.translate.documents.html import rewrite_html
from hanying.pipeline.translate.documents.passages import Passage, Translate, in_traditional
from hanying.pipeline.translate.documents.plain import rewrite_plain
from hanying.pipeline.translate.files import trust
from hanying.pipeline.translate.prose.recognising import language_of_most
from hanying.pipeline.translate.prose.texts import Translation
from hanying.pipeline.translate.translator import Translator
from hanying.server.batching import Batcher, OverloadedError
from hanying.server.downloads import Downloads
from hanying.server.languages import detect, is_traditional, language_of
from hanying.server.models import ServedModels
from hanying.server.schema import MAX_CHARACTERS, AttentionRequest, FileRequest, TranslateRequest
from hanying.server.sentences import by_sentence
from hanying.server.workers import Workers

MAX_FILE_CHARACTERS, MAX_FILES_AT_ONCE = 2_000_000, 4
MOST_TO_REVIEW = 50


@dataclass(frozen=True)
class Translating:
    """A task for the model's process. Requests with equal ones share a batch."""

    count: int = 1
    scored: bool = False
    terms: tuple[tuple[str, str], ...] = ()

    def __call__(self, translator: Translator, texts: list[str]) -> list[list[Translation]]:
        results = translator.results(texts, self.count if self.count > 1 else None, self.scored, dict(self.terms))
        return [list(map(result.assessed, range(min(self.count, len(result.attempts))))) for result in results]


class Service:
    def __init__(self, models: ServedModels) -> None:
        self.models, self.batcher, self.downloads = models, Batcher(), Downloads()
        self.has_attention = not any(export_format(model.folder) for model in models.by_direction.values())
        self.files = asyncio.Semaphore(MAX_FILES_AT_ONCE)

    async def translate(self, request: TranslateRequest) -> dict[str, Any]:
        texts = [request.q] if isinstance(request.q, str) else request.q
        rewriter: Callable[[str, Translate], str] = rewrite_html if request.format == "html" else rewrite_plain
        passages = [_passages(partial(rewriter, text), "q") for text in texts]
        target, traditional, fields = language_of(request.target), is_traditional(request.target), dict[str, Any]()
        if request.source.lower() == "auto":
            fields["detectedLanguage"] = [detect(" ".join(one.text for one in each), target) for each in passages]
            foreign = [detection.language != target for detection in fields["detectedLanguage"]]
        else:
            foreign = [language_of(request.source) != target] * len(texts)

        passages = [each * is_foreign for each, is_foreign in zip(passages, foreign, strict=True)]
        wanted = list(dict.fromkeys(one.text for each in passages for one in each))
        task = Translating(request.alternatives + 1, request.details, tuple(request.glossary.items()))
        found = dict(
            zip(wanted, await self.batcher.submit(self._model(target), task, wanted) if wanted else (), strict=True)
        )

        def versions(text: str, own: list[Passage]) -> list[str]:
            ranked = zip(*(found[one.text] for one in own), strict=False)
            known = (dict(zip((one.text for one in own), each, strict=True)) for each in ranked)
            written = [rewriter(text, Translate("q", target, each, traditional)) for each in known]
            return written or [in_traditional(text) if traditional else text]

        written = list(map(versions, texts, passages))
        fields["translatedText"] = [best for best, *_ in written]
        if request.alternatives:
            fields["alternatives"] = [others for _, *others in written]
        if request.details:
            fields["details"] = [[_described(one, found[one.text][0]) for one in each] for each in passages]
        is_list = isinstance(request.q, list)
        return {name: each if is_list else each[0] for name, each in fields.items()}

    async def translate_file(
        self, request: FileRequest, either_way: bool = False
    ) -> tuple[str, Language, list[dict[str, Any]]]:
        """The key of the download, its language, and the passages to check first."""
        if self.files.locked():
            raise OverloadedError
        async with self.files:
            name, data = PureWindowsPath(request.file.filename or "").name or "file", await request.file.read()
            await request.file.close()
            passages = await asyncio.to_thread(_file_passages, name, data)
            texts, target = list(dict.fromkeys(one.text for one in passages)), language_of(request.target)
            is_open = either_way or request.source.lower() == "auto"
            source, terms = language_of_most(texts) if is_open else language_of(request.source), request.glossary
            if source == target and either_way:
                target, terms = language_of(request.source), {text: term for term, text in terms.items()}
            if source == target:
                raise HTTPException(400, "Invalid request: the file is in the target language already")
            model, task = self._model(target), Translating(1, True, tuple(terms.items()))
            known: dict[str, Translation] = {}
            for share in _shares(texts):
                known.update(
                    zip(share, (best for best, *_ in await self._when_there_is_room(model, task, share)), strict=True)
                )
            content = await asyncio.to_thread(
                rewrite, data, Translate(name, target, known, is_traditional(request.target))
            )
        modelled = (one for one in passages if known[one.text].origin == "model")
        doubtful = sorted(modelled, key=lambda one: trust(known[one.text]))[:MOST_TO_REVIEW]
        return self.downloads.add(name, content), target, [_described(one, known[one.text]) for one in doubtful]

    async def _when_there_is_room(self, model: Workers, task: Translating, texts: list[str]) -> list[list[Translation]]:
        """A file that was accepted is not given up halfway."""
        while True:
            try:
                return await self.batcher.submit(model, task, texts)
            except OverloadedError:
                await asyncio.sleep(1)

    async def sentences(self, request: AttentionRequest) -> list[dict[str, Any]]:
        task = partial(by_sentence, terms=tuple(request.glossary.items()))
        return (await self.batcher.submit(self._model(language_of(request.target)), task, [request.q]))[0]

    async def attention(self, request: AttentionRequest) -> dict[str, Any]:
        if not self.has_attention:
            raise HTTPException(404, "An export does not expose its attention. Serve the model that it came from.")
        target = language_of(request.target)
        if language_of(request.source) == target:
            raise HTTPException(400, "Invalid request: source and target are the same language")
        task = partial(_attention_maps, index=request.sentence)
        return (await self.batcher.submit(self._model(target), task, [request.q]))[0]

    def _model(self, target: Language) -> Workers:
        served, direction = self.models.by_direction, direction_into(target)
        if direction not in served:
            raise HTTPException(400, f"This server has no {direction} model. It translates {', '.join(served)}.")
        return served[direction]


def _passages(rewriter: Callable[[Translate], object], name: str) -> list[Passage]:
    rewriter(translate := Translate(name))
    return translate.passages


def _file_passages(name: str, data: bytes) -> list[Passage]:
    try:
        passages = _passages(partial(rewrite, data), name)
    except HanyingError as error:
        raise HTTPException(400, f"Invalid request: {error}") from error
    lengths = [len(passage.text) for passage in passages]
    if sum(lengths) > MAX_FILE_CHARACTERS or max(lengths, default=0) > MAX_CHARACTERS:
        limits = f"{MAX_FILE_CHARACTERS:,} characters, and {MAX_CHARACTERS:,} in a paragraph"
        raise HTTPException(413, f"Invalid request: a file may have {limits}")
    return passages


def _shares(texts: list[str]) -> Iterator[list[str]]:
    share, room = list[str](), MAX_CHARACTERS
    for text in texts:
        if share and len(text) > room:
            yield share
            share, room = [], MAX_CHARACTERS
        share.append(text)
        room -= len(text) + 1
    yield share


def _described(passage: Passage, translation: Translation) -> dict[str, Any]:
    return {"place": passage.place, "source": passage.text, **translation._asdict()}


def _attention_maps(translator: Translator, texts: list[str], index: int) -> list[dict[str, Any]]:
    from hanying.pipeline.pages.inspection import inspect_sentence, sentences_of  # needs torch

    def attention(text: str) -> dict[str, Any]:
        sentences = sentences_of(translator, text)
        inspection = inspect_sentence(translator, sentences[index]) if index < len(sentences) else None
        written = [sentence.hidden.as_written(sentence.body) for sentence in sentences]
        return {"sentences": written, "cross": inspection and inspection.attention_map("cross")}

    return list(map(attention, texts))
