"""Running Hanying inside the test's process, and making further models without training."""

import shutil
import sys
from dataclasses import replace

import pytest
import torch

from hanying import cli
from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.launching.rank import run_rank
from hanying.pipeline.graph.run import run_here, run_pipeline
from hanying.pipeline.translate.bundle import load_transformer, save_weights, write_checksums
from support.toy import TINY


def run_with_copied_model(store, corpus, original, *settings, noise=0.0, parent=None, **options):
    """A real run, but that a new model is a copy of `original` with noise added to its weights."""

    def run_job(job, force):
        if job.stage.name == "train" and not job.current():
            out = shutil.copytree(original.path, store.partial("train", job.key))
            model, random = load_transformer(out / "model"), torch.Generator().manual_seed(job.config.seed)
            for parameter in model.parameters():
                parameter += noise * torch.randn(parameter.shape, generator=random)
            save_weights(model, out / "model")
            write_checksums(out / "model")
            replace(job, inputs=job.inputs | ({"parent": parent} if parent else {})).publish(
                original.manifest.figures, 0
            )
        return run_here(job, force)

    config = load_config(corpus=[str(corpus)], overrides=[*TINY, "name=toy", *settings])
    return run_pipeline(config, store, run_job=run_job, **options)


def run_in_process(store, corpus, *settings, **options):
    """A real run that spares itself the start of a training process."""

    def run_job(job, force):
        if job.stage.name == "train":
            run_rank(job, job.current().id if force else None, None)
            force = False
        return run_here(job, force)

    config = load_config(corpus=[str(corpus)], overrides=[*TINY, "name=toy", *settings])
    return run_pipeline(config, store, run_job=run_job, **options)


@pytest.fixture
def command(toy_store, monkeypatch, capsys):
    """A `hanying` command on the toy store. It returns what was printed, and raises a HanyingError as it is."""
    monkeypatch.setenv("HANYING_ARTIFACTS", str(toy_store.root))
    monkeypatch.setattr(cli, "run_command", lambda run: run())

    def command(*args):
        monkeypatch.setattr(sys, "argv", ["hanying", *map(str, args)])
        capsys.readouterr()
        cli.main()
        return capsys.readouterr().out

    return command
