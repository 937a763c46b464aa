"""The train stage, as each rank runs it: settle the recipe, train, and write the bundle."""

import logging
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from hanying.model.shape import UNK
from hanying.model.transformer import Transformer
from hanying.pipeline.config.clean import NORMALISATION
from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.encode.corpus import LIMITS, RUNS, Sentences
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.costs import Machine
from hanying.pipeline.stages.train.drills import Drills
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.mixture import weighted_sampler
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.respelling import Respelling
from hanying.pipeline.stages.train.sampler import Sampler
from hanying.pipeline.stages.train.schedule import budget_used, shares_used
from hanying.pipeline.stages.train.sizing import Recipe, Situation, choose_recipe
from hanying.pipeline.stages.train.starting import starting_model
from hanying.pipeline.stages.train.stopping import saving_on_stop
from hanying.pipeline.stages.train.trainer import Trainer
from hanying.pipeline.stages.train.validation import Validation
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.artifact import MANIFEST, Figures
from hanying.pipeline.system.allocator import release_freed_memory
from hanying.pipeline.system.files import read_json, rename_durably, write_json
from hanying.pipeline.system.hardware import usable_cores
from hanying.pipeline.text.languages import Direction, source_and_target
from hanying.pipeline.text.tokenizers import Tokenizer, is_joint, load_tokenizer
from hanying.pipeline.translate.bundle import (
    VOCAB,
    Bundle,
    read_bundle,
    save_weights,
    write_checksums,
)

log = logging.getLogger(__name__)

RECIPE = "recipe.json"
USUAL_LENGTHS = 0.998  # the share of the sources that are no longer than the usual length
IDS_AT_ONCE = 2**20  # as indices, they take 8 bytes each


def train(
    lang: Direction,
    seed: int,
    model_config: ModelConfig,
    config: TrainConfig,
    weights: dict[str, float] | None,
    encode: Artifact,
    vocab: Artifact,
    out: Path,
    *,
    ranks: Ranks,
) -> Figures:
    source, target = (load_tokenizer(vocab.path, language) for language in source_and_target(lang))
    pairs, validation = Pairs.open(encode.path, "train", lang), Validation(encode.path, target, lang, ranks)
    runs = encode.json_if_any(RUNS) or []
    sampler = weighted_sampler(pairs, runs, weights, config.replay)
    machine = ranks.from_main(_machine(config, ranks))
    if ranks.is_main and not (out / RECIPE).exists():  # a resume keeps its choices, on whatever hardware
        situation = _situation(sampler, validation.pairs, source, target, encode, vocab, config, machine)
        write_json(out / RECIPE, asdict(choose_recipe(model_config, config, situation)))
    recipe = Recipe.from_json(ranks.from_main(read_json(out / RECIPE) if ranks.is_main else {}))
    choices = recipe.choices(model_config, config)
    parent = Path(config.init_from) if config.init_from else None
    has_stand_ins = read_json(encode.path / LIMITS).get("stand_ins", False)
    drills = Drills(pairs, source, target, lang, recipe.shape.max_length) if has_stand_ins else None
    drilled = drills.target_ids if drills else []
    shortlist = _shortlist(pairs.target, drilled, target, recipe, parent) if recipe.shape.share_embeddings else None

    torch.manual_seed(seed)
    model = starting_model(recipe.shape, lang, (source, target), config)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    machinery = f"{ranks.count} x {ranks.device_name} in {ranks.precision}"
    log.info("train: %s parameters, %s pairs, on %s", f"{parameters:,}", f"{len(pairs):,}", machinery)
    log.info("train: chose %s", " ".join(f"{name}={value}" for name, value in choices.items()) or "nothing itself")

    learner = Learner(model, config, recipe.weight_decay, recipe.consistency, ranks, shortlist)
    trainer = Trainer(learner, sampler, validation, config, recipe, out)
    rate, share_left = recipe.subword_dropout, 1 - budget_used(trainer.state, recipe, len(sampler))
    respell = Respelling(source, target, rate, recipe.shape.max_length) if rate else None
    compiled = config.compile is True or recipe.repays_compiling(machine, sampler.target_tokens, share_left)
    with saving_on_stop():
        trainer.run(seed, [change for change in (drills, respell) if change], compiled)
    if ranks.is_main:
        release_freed_memory()
        normalisation, usual_length = read_json(encode.path / NORMALISATION), _usual_length(pairs.source, parent)
        bundle = Bundle(lang, recipe.shape, normalisation, shortlist, has_stand_ins, usual_length)
        _write_bundle(bundle, trainer.learner.averaged, vocab, out)
    state, used = trainer.state, shares_used(trainer.state, recipe, len(sampler))
    return {
        "steps": state.step,
        "epochs": round(state.sentences / len(sampler), 2),
        "stopped_by": "patience" if trainer.stopped_early else max(used, key=used.__getitem__),
        "weights": [round(drawn / size, 3) for size, drawn in sampler.sources],
        "training_seconds": round(state.seconds, 2),
        "best_step": state.best_step,
        "valid_bleu": round(state.best_bleu, 2),
        "valid_loss": round(state.best_loss, 4),
        "parameters": parameters,
        "tokens_per_second": round(state.steady_tokens / state.steady_seconds, 1) if state.steady_seconds else 0,
        "resumed_from": trainer.resumed_from,
        "resolved": choices,
        "processes": ranks.count,
        "device": ranks.device_name,
        "precision": ranks.precision,
    }


def _machine(config: TrainConfig, ranks: Ranks) -> Machine:
    if ranks.peak_flops is None:
        return Machine.of_cores(usable_cores(), ranks.precision)
    return Machine.of_gpus(ranks.count, ranks.peak_flops, config.compile is not False and ranks.precision != "fp16")


def _situation(
    sampler: Sampler,
    valid: Pairs,
    source: Tokenizer,
    target: Tokenizer,
    encode: Artifact,
    vocab: Artifact,
    config: TrainConfig,
    machine: Machine,
) -> Situation:
    named = (config.init_from, config.teacher, config.back_translator)
    parent, teacher, reverse = (read_bundle(Path(model)).shape if model else None for model in named)
    return Situation(
        corpus_tokens=sampler.target_tokens,
        sentence_tokens=sampler.target_tokens / len(sampler),
        teacher=teacher,
        reverse=reverse,
        valid_tokens=valid.target.tokens,
        machine=machine,
        has_subwords=any(map(any, source.halves())),
        fixed={
            "source_vocab": source.size,
            "target_vocab": target.size,
            "share_embeddings": is_joint(vocab.path),
            "max_length": read_json(encode.path / LIMITS)["max_length"],
            **({"activation": parent.activation, "biases": parent.biases} if parent else {}),
        },
    )


def _shortlist(
    targets: Sentences, drilled: list[int], tokenizer: Tokenizer, recipe: Recipe, parent: Path | None
) -> list[int]:
    """The special ids, and every one that this model will be taught to write, or that its parent was."""
    taught = np.arange(tokenizer.size) <= UNK
    taught[drilled] = True
    for start in range(0, len(targets.ids), IDS_AT_ONCE):
        taught[targets.ids[start : start + IDS_AT_ONCE]] = True
    if recipe.subword_dropout:
        halves = np.array(tokenizer.halves())
        while not taught[halves[taught]].all():
            taught[halves[taught]] = True
    if parent:
        taught[read_bundle(parent).shortlist or slice(None)] = True
    return np.flatnonzero(taught).tolist()


def _usual_length(sources: Sentences, parent: Path | None) -> int:
    sample = np.arange(0, len(sources), -(-len(sources) // IDS_AT_ONCE))
    length = int(np.quantile(sources.lengths(sample), USUAL_LENGTHS))
    return max(length, (read_bundle(parent).usual_length or 0) if parent else 0)


def _write_bundle(bundle: Bundle, model: Transformer, vocab: Artifact, out: Path) -> None:
    draft, final = out / "model.draft", out / "model"
    for leftover in (draft, final):
        shutil.rmtree(leftover, ignore_errors=True)
    shutil.copytree(vocab.path, draft / VOCAB, ignore=shutil.ignore_patterns(MANIFEST), copy_function=shutil.copyfile)
    bundle.write(draft)
    save_weights(model, draft)
    write_checksums(draft)
    rename_durably(draft, final)
