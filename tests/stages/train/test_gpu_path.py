"""What can be checked of the GPU path without a GPU."""

import subprocess
import sys

import numpy as np
import torch

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.updates import Update
from support.commands import ROOT
from support.training import random_pairs, tiny_model


def test_the_check_script_passes_in_bf16():
    arguments = ["--tiny", "--tokens", "300", "--updates", "9", "--precision", "bf16"]
    done = subprocess.run([sys.executable, ROOT / "benchmarks/gpu.py", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "in bf16" in done.stdout
    assert "decoding:" in done.stdout


def test_new_batch_shapes_compile_no_new_graphs(tmp_path, monkeypatch):
    graphs = []

    def compile_with_a_counter(layer, **options):
        compile_layer(layer, backend=lambda graph, _: graphs.append(graph) or graph, **options)

    compile_layer = torch.nn.Module.compile
    monkeypatch.setattr(torch.nn.Module, "compile", compile_with_a_counter)
    config, pairs = TrainConfig(device="cpu", precision="float32", compile=True), random_pairs(tmp_path, 200)
    learner = Learner(tiny_model(), config, 0, 0, Ranks(config))
    for count in range(40, 200, 13):
        learner.learn(Update([pairs.batch(np.arange(count))], count, count, seed=0), step=1, rate=1e-3)
    assert 2 <= len(graphs) <= 6
