"""One of two ranks that take one update and save its gradient. The second runs out of memory on the way."""

import os
import sys
from pathlib import Path

import torch

from hanying.pipeline.stages.train import gradient_sum
from support.training import random_pairs, run_out_of_memory, tiny_learner, whole_update

if __name__ == "__main__":
    folder = Path(sys.argv[1], os.environ["RANK"])
    folder.mkdir()
    gradient_sum.BUCKET_BYTES = 1000
    learner, pairs = tiny_learner(), random_pairs(folder, 60)
    if learner.ranks.index:
        run_out_of_memory(learner.model, above_tokens=100)
    learner.learn(whole_update(pairs)._replace(pairs=pairs.take(pairs.share(learner.ranks.index, 2))), 1, 0)
    torch.save([weight.grad for weight in learner.weights], folder / "gradient")
    learner.ranks.accelerator.end_training()
