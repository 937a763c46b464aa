"""What the endpoints do: choose the model, and pass the work through the batcher."""

from functools import partial
from itertools import islice
from typing import Any

from fastapi import HTTPException

from hanying.pipeline.languages import Language
from hanying.pipeline.translate.engine import export_format
from hanying.pipeline.translate.translator import Translator
from hanying.server.batching import Batcher
from hanying.server.documents import Document
from hanying.server.languages import detect, direction_into, language_of
from hanying.server.models import ServedModels
from hanying.server.schema import AttentionRequest, TranslateRequest


class Service:
    def __init__(self, models: ServedModels) -> None:
        self.models, self.batcher = models, Batcher()
        self.has_attention = not any(export_format(translator.folder) for translator in models.translators.values())

    async def translate(self, request: TranslateRequest) -> dict[str, Any]:
        texts = [request.q] if isinstance(request.q, str) else request.q
        documents = [Document(text, request.format == "html") for text in texts]
        target, detections = language_of(request.target), []
        if request.source.lower() == "auto":
            detections = [detect(" ".join(document.passages), target) for document in documents]
            foreign = [detection.language != target for detection in detections]
        else:
            foreign = [language_of(request.source) != target] * len(documents)

        wanted = [document for document, is_foreign in zip(documents, foreign, strict=True) if is_foreign]
        translated = iter(await self._versions(wanted, target, request.alternatives + 1) if wanted else [])
        versions = [next(translated) if is_foreign else [text] for text, is_foreign in zip(texts, foreign, strict=True)]

        fields: dict[str, list[Any]] = {"translatedText": [best for best, *_ in versions]}
        if request.source.lower() == "auto":
            fields["detectedLanguage"] = detections
        if request.alternatives:
            fields["alternatives"] = [others for _, *others in versions]
        is_list = isinstance(request.q, list)
        return {name: each if is_list else each[0] for name, each in fields.items()}

    async def attention(self, request: AttentionRequest) -> dict[str, Any]:
        if not self.has_attention:
            raise HTTPException(404, "An export does not expose its attention. Serve the model that it came from.")
        target = language_of(request.target)
        if language_of(request.source) == target:
            raise HTTPException(400, "Invalid request: source and target are the same language")
        # The batcher's thread is the only one that runs the model, so the hooks see this sentence alone.
        work = partial(_attention_maps, self._translator(target), request.sentence)
        return (await self.batcher.submit(work, [request.q]))[0]

    async def _versions(self, documents: list[Document], target: Language, count: int) -> list[list[str]]:
        """Up to `count` translations of each document, best first."""
        translator = self._translator(target)
        passages = [passage for document in documents for passage in document.passages]
        if count == 1:
            found = [[text] for text in await self.batcher.submit(translator.translate_batch, passages)]
        else:
            ranked = await self.batcher.submit(partial(translator.n_best_batch, n=count), passages)
            found = [[candidate.text for candidate in candidates] for candidates in ranked]
        remaining = iter(found)
        return [
            [*map(document.filled_with, zip(*islice(remaining, len(document.passages)), strict=False))]
            or [document.text]
            for document in documents
        ]

    def _translator(self, target: Language) -> Translator:
        translators, direction = self.models.translators, direction_into(target)
        if direction not in translators:
            raise HTTPException(400, f"This server has no {direction} model. It translates {', '.join(translators)}.")
        return translators[direction]


def _attention_maps(translator: Translator, index: int, texts: list[str]) -> list[dict[str, Any]]:
    from hanying.pipeline.pages.inspection import inspect_sentence, sentences_of  # needs torch

    def attention(text: str) -> dict[str, Any]:
        sentences = sentences_of(translator, text)
        inspection = inspect_sentence(translator, sentences[index]) if index < len(sentences) else None
        return {"sentences": sentences, "cross": inspection and inspection.attention_map("cross")}

    return list(map(attention, texts))
