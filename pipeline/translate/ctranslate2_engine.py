"""Translation with a CTranslate2 export, which brings its own search."""

from pathlib import Path
from typing import Any

import ctranslate2

from hanying.model.search import LENGTH_PENALTY, Hypothesis, Search, batches_by_length, length_limit
from hanying.pipeline.bundle import Bundle
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.engine import cpu_workers, read_pieces

BATCH_TOKENS = 1024


class CTranslate2Engine:
    name = "CTranslate2"

    def __init__(self, folder: Path, bundle: Bundle) -> None:
        self.max_length = bundle.shape.max_length
        self.source_pieces, self.target_pieces = read_pieces(folder, bundle)
        self.target_ids = {piece: index for index, piece in enumerate(self.target_pieces)}
        try:
            self.translator = ctranslate2.Translator(
                str(folder), inter_threads=cpu_workers(), intra_threads=1, max_queued_batches=-1
            )
        except (RuntimeError, ValueError, MemoryError) as error:
            raise HanyingError(f"The CTranslate2 model in {folder} is damaged: {error}") from error

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        pending: dict[int, Any] = {}
        for indices in batches_by_length(sources, search.beam, BATCH_TOKENS):
            pending.update(zip(indices, self._submit([sources[index] for index in indices], search), strict=True))
        return [self._collect(pending[index].result(), source, search) for index, source in enumerate(sources)]

    def _submit(self, batch: list[list[int]], search: Search) -> list[Any]:
        return self.translator.translate_batch(
            [[self.source_pieces[index] for index in ids] for ids in batch],
            asynchronous=True,
            beam_size=search.beam,
            num_hypotheses=search.n_best,
            return_scores=search.scored,
            length_penalty=LENGTH_PENALTY,
            max_input_length=0,
            min_decoding_length=1,
            max_decoding_length=length_limit(len(batch[0]), self.max_length),
            suppress_sequences=[[self.target_pieces[index]] for index in search.banned],
        )

    def _collect(self, result: Any, source: list[int], search: Search) -> list[Hypothesis]:
        # A batch has one length limit, its longest source's. A sentence that passed its own is searched again alone.
        if max(map(len, result.hypotheses), default=0) > length_limit(len(source), self.max_length):
            result = self._submit([source], search)[0].result()
        scores = result.scores or [float("nan")] * len(result.hypotheses)
        return [
            Hypothesis([self.target_ids[piece] for piece in pieces], score)
            for pieces, score in zip(result.hypotheses, scores, strict=True)
        ]
