"""The Transformer, its loss and its search: tensors in, tensors out. examples/student.ipynb shows these in use."""

from importlib import import_module
from typing import TYPE_CHECKING

from hanying.model.shape import EOS, PAD, SOS, UNK, Shape

if TYPE_CHECKING:
    from hanying.model.decoding import translate_ids
    from hanying.model.initialisation import initialise
    from hanying.model.tokens import Tokens
    from hanying.model.tracing import trace
    from hanying.model.transformer import Transformer

__all__ = ["EOS", "PAD", "SOS", "UNK", "Shape", "Tokens", "Transformer", "initialise", "trace", "translate_ids"]

# These load torch, which an export translates without, and so are imported only when they are asked for.
_MODULES = {
    "Tokens": "tokens",
    "Transformer": "transformer",
    "initialise": "initialisation",
    "trace": "tracing",
    "translate_ids": "decoding",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'hanying.model' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
