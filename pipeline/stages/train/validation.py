"""Validation: the loss, and the BLEU of free greedy decoding. Each rank takes its own sentences."""

from pathlib import Path

import numpy as np
import torch

from hanying.model.decoding import translate_ids
from hanying.model.transformer import Transformer
from hanying.pipeline.stages.encode.corpus import VALID_TEXT
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.objective import Objective
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import Direction, source_and_target
from hanying.pipeline.text.scoring import bleu
from hanying.pipeline.text.stand_ins import put_back
from hanying.pipeline.text.tokenizers import Tokenizer
from hanying.pipeline.translate.shortlist import TargetSpelling, narrowed


class Validation:
    def __init__(self, encoded: Path, tokenizer: Tokenizer, lang: Direction, ranks: Ranks) -> None:
        self.ranks = ranks
        self.pairs = Pairs.open(encoded, "valid", lang)
        _, self.target = source_and_target(lang)
        texts = read_json(encoded / VALID_TEXT)
        self.references = texts[self.target]
        self.replaced = texts["replaced"][self.target] if "replaced" in texts else [[]] * len(self.pairs)
        self.tokenizer = tokenizer

    @torch.no_grad()
    def measure(self, model: Transformer, shortlist: list[int] | None) -> tuple[float, float]:
        """The unsmoothed loss per token, and BLEU; the same on every rank."""
        ranks = self.ranks
        mine = self.pairs.share(ranks.index, ranks.count).tolist()
        objective = Objective(model, smoothing=0, shortlist=shortlist)
        parts = self.pairs.take(np.array(mine, int)).parts(ranks.micro_batch_tokens)
        with ranks.accelerator.autocast():
            loss = sum(float(objective(part.batch(ranks.device))) for part in parts)
        written = translate_ids(narrowed(model, shortlist), [self.pairs.source[index] for index in mine])
        outputs = TargetSpelling(self.tokenizer, shortlist).decode(written)
        shares = ranks.gather((loss, dict(zip(mine, outputs, strict=True))))
        translations = {index: text for _, share in shares for index, text in share.items()}
        whole = [put_back(translations[index], replaced) for index, replaced in enumerate(self.replaced)]
        score = bleu(whole, self.references, self.target)
        return sum(loss for loss, _ in shares) / self.pairs.target.tokens, score
