"""Runs the model's own code with less overhead. On one sentence, calling a module costs as much as its arithmetic."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from hanying.model.dropout import Dropout

FEW_ROWS = 8


def streamlined(module: nn.Module) -> Any:
    """A stand-in for a module in eval mode, with the same methods and results, that has no hooks and cannot train."""
    match module:
        case nn.Linear(bias=None) if module.weight.is_cpu:
            return partial(_linear, module.weight.data, module.weight.T.contiguous())
        case nn.LayerNorm():
            shape, weight, bias = module.normalized_shape, module.weight, module.bias
            return partial(torch.layer_norm, normalized_shape=shape, weight=weight, bias=bias, eps=module.eps)
        case Dropout():
            return _unchanged
        case nn.ModuleList():
            return [streamlined(child) for child in module]
    kind: Any = type(module)
    stand_in: Any = object.__new__(_called_directly(kind))
    vars(stand_in).update(vars(module))
    # As plain attributes, these are found without nn.Module's search for them.
    vars(stand_in).update(module.named_parameters(recurse=False))
    vars(stand_in).update(module.named_buffers(recurse=False))
    vars(stand_in).update((name, streamlined(child)) for name, child in module.named_children())
    return stand_in


def _linear(weight: Tensor, transposed: Tensor, x: Tensor) -> Tensor:
    """x Wᵀ, in whichever order the BLAS computes it fastest: one sentence's beam is a case of its own."""
    return weight.mm(x.t()).t().contiguous() if 1 < x.shape[0] <= FEW_ROWS else x.mm(transposed)


@cache
def _called_directly(kind: Any) -> type:
    return type(kind.__name__, (kind,), {"__call__": kind.forward})


def _unchanged(x: Tensor) -> Tensor:
    return x
