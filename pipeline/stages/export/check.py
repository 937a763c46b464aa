"""The check that every export must pass: PyTorch follows its greedy search, and judges each token that it chose."""

import numpy as np
import torch

from hanying.model.search import Search, length_limit
from hanying.model.shape import EOS, SOS, UNK, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Figures
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.tokenizers import Tokenizer
from hanying.pipeline.translate.engines.engine import Engine

# A token's shortfall is how far its log-probability lies below that of PyTorch's own choice.
LARGEST_FLOAT32_SHORTFALL = 1e-3  # so only a tie may go the other way
MEAN_INT8_SHORTFALL = 0.05

PROBES = [
    ("你好。", "Hello."),
    ("你今天想吃什么？", "What do you want to eat today?"),
    ("我哥哥在一家医院工作。", "My brother works in a hospital."),
    ("请把窗户关上，外面很冷。", "Please close the window, it is cold outside."),
    ("火车早上7点半出发。", "The train leaves at 7:30 in the morning."),
    ("这些书不是我们买的。", "We did not buy these books."),
    ("无法保存文件，因为磁盘已满。", "The file could not be saved because the disk is full."),
    ("两国政府表示，明年将继续就贸易问题进行谈判。", "Both governments said that talks on trade will go on next year."),
]
RANDOM_PROBES = 40


def probe_sources(tokenizer: Tokenizer, language: Language, shape: Shape) -> list[list[int]]:
    """Real sentences, and random tokens of many lengths, from one to all that the model has room for."""
    random = np.random.default_rng(0)
    lengths = [1, *random.integers(2, 24, RANDOM_PROBES), shape.max_length]
    sources = tokenizer.encode([pair[LANGUAGES.index(language)] for pair in PROBES])
    sources += [random.integers(UNK, shape.source_vocab, length).tolist() for length in lengths]
    return [ids[: shape.max_length - 1] for ids in sources]


def check_export(engine: Engine, model: Transformer, sources: list[list[int]], int8: bool) -> Figures:
    sources = [sources[0], *sources]
    found = engine.search(sources[:1], Search()) + engine.search(sources[1:], Search())  # alone, and with padding
    by_sentence = [_shortfalls(model, source, best[0].ids) for source, best in zip(sources, found, strict=True)]
    shortfalls = torch.cat(by_sentence)
    identical = sum(not sentence.any() for sentence in by_sentence)
    if not (shortfalls.mean() <= MEAN_INT8_SHORTFALL if int8 else shortfalls.max() <= LARGEST_FLOAT32_SHORTFALL):
        cure = (
            "Export it in float32." if int8 else f"Translate with the bundle, or try another release of {engine.name}."
        )
        raise HanyingError(
            f"The export is refused: {engine.name} disagrees with PyTorch on {len(sources) - identical} of "
            f"{len(sources)} test sentences. {cure}"
        )
    return {
        "sentences": len(sources),
        "identical": identical,
        "mean_shortfall": round(float(shortfalls.mean()), 5),
        "largest_shortfall": round(float(shortfalls.max()), 5),
    }


@torch.inference_mode()
def _shortfalls(model: Transformer, source: list[int], output: list[int]) -> torch.Tensor:
    chosen = torch.tensor([*output, EOS][: length_limit(len(source), model.shape.max_length)])
    grids = (torch.tensor([[*source, EOS]]), torch.tensor([[SOS, *output][: len(chosen)]]))
    log_probabilities = model(*map(Tokens.padded, grids))
    log_probabilities[:, Search().banned] = log_probabilities[0, EOS] = -torch.inf
    return log_probabilities.amax(dim=1) - log_probabilities.gather(1, chosen[:, None])[:, 0]
