"""Sentence vectors from a multilingual encoder, whose closeness is one more piece of evidence."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hanying.pipeline.errors import HanyingError


def sentence_vectors(model: str | Path, texts: pl.Series) -> np.ndarray:
    return _encoder(str(model)).encode(
        texts.to_list(), batch_size=64, normalize_embeddings=True, show_progress_bar=False
    )


@cache
def _encoder(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise HanyingError("clean.semantic needs the `semantic` extra: pip install sentence-transformers") from error
    try:
        return SentenceTransformer(model, trust_remote_code=False)  # it takes a GPU if there is one
    except Exception as error:  # those of the Hub's client and of every kind of weights file come through
        raise HanyingError(
            f"Cannot load the sentence encoder {model}: {str(error).partition(chr(10))[0]} "
            "Set clean.semantic.model to a model on the Hugging Face Hub or a folder. HF_ENDPOINT can name a mirror."
        ) from error
