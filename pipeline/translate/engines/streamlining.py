"""Runs the model's own code with less overhead. On one sentence, calling a module costs as much as its arithmetic."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from hanying.model.dropout import Dropout
from hanying.model.layers import FeedForward
from hanying.pipeline.translate.engines.products import Product, SparseProduct


def streamlined(module: nn.Module, products: torch.dtype = torch.float32, follows_relu: bool = False) -> Any:
    """A stand-in for a module in eval mode, with the same methods and results, that has no hooks and cannot train.

    On a CPU, its large products are made in the type `products`.
    """
    match module:
        case nn.Linear(bias=None) if module.weight.is_cpu and torch.backends.mkldnn.is_available():
            return (SparseProduct if follows_relu else Product)(module.weight.data, products)
        case nn.LayerNorm():
            shape, weight, bias = module.normalized_shape, module.weight, module.bias
            return partial(torch.layer_norm, normalized_shape=shape, weight=weight, bias=bias, eps=module.eps)
        case Dropout():
            return _unchanged
        case nn.ModuleList():
            return [streamlined(child, products) for child in module]
    kind: Any = type(module)
    stand_in: Any = object.__new__(_called_directly(kind))
    vars(stand_in).update(vars(module))
    # As plain attributes, these are found without nn.Module's search for them.
    vars(stand_in).update(module.named_parameters(recurse=False))
    vars(stand_in).update(module.named_buffers(recurse=False))
    for name, child in module.named_children():
        vars(stand_in)[name] = streamlined(child, products, follows_relu=kind is FeedForward and name == "output")
    return stand_in


@cache
def _called_directly(kind: Any) -> type:
    return type(kind.__name__, (kind,), {"__call__": kind.forward})


def _unchanged(x: Tensor) -> Tensor:
    return x
