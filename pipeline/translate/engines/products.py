"""x Wᵀ on a CPU, by whichever kernel is the quickest for x. N rows, I inputs, O outputs."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

PANEL = 32  # outputs; numpy's BLAS multiplies by so narrow a matrix without first copying it
SMALL_INPUT = 2**19 // PANEL  # from this many values in x, the BLAS would start threads of its own
USUAL_ROWS = 128
DENSE_SHARE = 0.2  # with more of x than this in use, skipping the rest saves nothing


class Product:
    """Stands in for a linear layer without a bias. Large products are made in the type `precision`."""

    def __init__(self, weight: Tensor, precision: torch.dtype) -> None:
        self.weight, self.outputs, self.precision = weight, len(weight), precision

    # Each kernel's copy of W is made when it is first needed, which keeps a cold start short.
    @cached_property
    def panels(self) -> np.ndarray:
        """[O / PANEL, I, PANEL]"""
        return F.pad(self.weight, (0, 0, 0, -self.outputs % PANEL)).unflatten(0, (-1, PANEL)).mT.contiguous().numpy()

    @cached_property
    def laid_out(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.to(self.precision), USUAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        """[N, I] -> [N, O]"""
        values = x.numpy()
        if values.size < SMALL_INPUT and torch.get_num_threads() == 1:
            result = np.empty((len(values), len(self.panels), PANEL), np.float32)
            np.matmul(values, self.panels, out=result.swapaxes(0, 1))
            return torch.from_numpy(result.reshape(len(values), -1)[:, : self.outputs])
        # oneDNN keeps W laid out for its kernels, and can use several threads, but is slow to call.
        linear = torch.ops.mkldnn._linear_pointwise.default
        return linear(x.to(self.precision), self.laid_out, None, "none", [], "").float()


class SparseProduct(Product):
    """For what a ReLU has left, which in a trained model is often mostly zeros."""

    @cached_property
    def transposed(self) -> Tensor:
        return self.weight.T.contiguous()

    def __call__(self, x: Tensor) -> Tensor:
        values, inputs = x.numpy(), x.shape[1]
        sample = values[:: 1 + len(values) // 8]
        if np.count_nonzero(sample != 0) > DENSE_SHARE * sample.size:
            return super().__call__(x)
        cells = np.flatnonzero(values != 0)
        edges = cells.searchsorted(np.arange(0, values.size + 1, inputs))
        columns = cells - cells // inputs * inputs  # numpy's % is several times slower
        return add_up_rows(self.transposed, *map(torch.from_numpy, (columns, edges, values.take(cells))))


def add_up_rows(table: Tensor, rows: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Row i of the result sums weights[j] * table[rows[j]], for j from edges[i] up to edges[i + 1]."""
    return torch.embedding_bag(table, rows, edges, per_sample_weights=weights, include_last_offset=True)[0]


def rounded_up(rows: np.ndarray) -> np.ndarray:
    """The rows, and a few of them again. oneDNN compiles a kernel for each count, so it gets five significant bits."""
    spare = -len(rows) % (1 << max(0, len(rows).bit_length() - 5))
    return np.concatenate([rows, rows[:spare]])
