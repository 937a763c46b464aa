"""What the endpoints do: choose the model, and pass the work through the batcher."""

from functools import partial
from itertools import islice
from typing import Any

from fastapi import HTTPException

from hanying.pipeline.text.languages import Language
from hanying.pipeline.translate.bundle import export_format
from hanying.pipeline.translate.translator import Translator
from hanying.server.batching import Batcher
from hanying.server.documents import Document
from hanying.server.languages import detect, direction_into, language_of
from hanying.server.models import ServedModels
from hanying.server.schema import AttentionRequest, TranslateRequest
from hanying.server.workers import Workers


class Service:
    def __init__(self, models: ServedModels) -> None:
        self.models, self.batcher = models, Batcher()
        self.has_attention = not any(export_format(model.folder) for model in models.by_direction.values())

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
        task = partial(_attention_maps, index=request.sentence)
        return (await self.batcher.submit(self._model(target), task, [request.q]))[0]

    async def _versions(self, documents: list[Document], target: Language, count: int) -> list[list[str]]:
        """Up to `count` translations of each document, best first."""
        model = self._model(target)
        passages = [passage for document in documents for passage in document.passages]
        if count == 1:
            found = [[text] for text in await self.batcher.submit(model, Translator.translate_batch, passages)]
        else:
            ranked = await self.batcher.submit(model, partial(Translator.n_best_batch, n=count), passages)
            found = [[candidate.text for candidate in candidates] for candidates in ranked]
        remaining = iter(found)
        return [
            [*map(document.filled_with, zip(*islice(remaining, len(document.passages)), strict=False))]
            or [document.text]
            for document in documents
        ]

    def _model(self, target: Language) -> Workers:
        served, direction = self.models.by_direction, direction_into(target)
        if direction not in served:
            raise HTTPException(400, f"This server has no {direction} model. It translates {', '.join(served)}.")
        return served[direction]


def _attention_maps(translator: Translator, texts: list[str], index: int) -> list[dict[str, Any]]:
    from hanying.pipeline.pages.inspection import inspect_sentence, sentences_of  # needs torch

    def attention(text: str) -> dict[str, Any]:
        sentences = sentences_of(translator, text)
        inspection = inspect_sentence(translator, sentences[index]) if index < len(sentences) else None
        return {"sentences": sentences, "cross": inspection and inspection.attention_map("cross")}

    return list(map(attention, texts))
