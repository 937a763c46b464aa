"""Runs the model's own code with less overhead. On one sentence, calling a module costs as much as its arithmetic."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.dropout import Dropout

MIDDLING_ROWS = range(9, 128)


def streamlined(module: nn.Module, products: torch.dtype = torch.float32) -> Any:
    """A stand-in for a module in eval mode, with the same methods and results, that has no hooks and cannot train.

    On a CPU, its linear layers multiply in the type `products`.
    """
    match module:
        case nn.Linear(bias=None) if module.weight.is_cpu and torch.backends.mkldnn.is_available():
            laid_out = torch.ops.mkldnn._reorder_linear_weight(module.weight.data.to(products), MIDDLING_ROWS.stop)
            return partial(_linear, module.weight.data.T.contiguous(), laid_out)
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
    vars(stand_in).update((name, streamlined(child, products)) for name, child in module.named_children())
    return stand_in


def _linear(transposed: Tensor, laid_out: Tensor, x: Tensor) -> Tensor:
    """x Wᵀ. oneDNN multiplies faster than the BLAS, as it keeps W laid out for its kernels, but is slower to call."""
    rows = x.shape[0]
    if rows == 1 or (rows in MIDDLING_ROWS and laid_out.dtype == x.dtype):
        return x.mm(transposed)
    # oneDNN compiles a kernel for each number of rows, so that is rounded up to four significant bits.
    if spare := -rows % (1 << max(0, rows.bit_length() - 4)):
        return _linear(transposed, laid_out, F.pad(x, (0, 0, 0, spare)))[:rows]
    return torch.ops.mkldnn._linear_pointwise.default(x.to(laid_out.dtype), laid_out, None, "none", [], "").float()


@cache
def _called_directly(kind: Any) -> type:
    return type(kind.__name__, (kind,), {"__call__": kind.forward})


def _unchanged(x: Tensor) -> Tensor:
    return x
