"""Training and scoring Eole, the fastest peer that runs on a CPU."""

import io
import json
import re
import shutil
from dataclasses import dataclass, fields, replace
from pathlib import Path

import sentencepiece
from built_corpus import WORK, Timing, timed
from peers import peer_environment

from hanying.model.shape import Shape
from hanying.pipeline.stages.train.sizing import Recipe
from hanying.pipeline.system.files import read_json
from hanying.pipeline.system.hardware import has_fast
from hanying.pipeline.text.languages import source_and_target

NATIVE_BF16 = has_fast("bf16")  # bf16 is Eole's best setting only there


@dataclass(frozen=True)
class EoleRecipe:
    """The defaults are the reference recipe, which takes 10 minutes on 2 cores with native bf16."""

    encoder_layers: int = 3
    decoder_layers: int = 3
    width: int = 256
    heads: int = 4
    feed_forward: int = 1024
    dropout: float = 0.1
    attention_dropout: float = 0.1
    padded_batch: int = 1180  # about 15% of it is padding
    learning_rate: float = 0.001
    warmup_steps: int = 200
    steps: int = 1740
    validations: int = 4
    report_every: int = 50

    @classmethod
    def like(cls, shape: Shape, **settings: float) -> EoleRecipe:
        """With the shape and dropout of a Hanying model, which has none inside attention."""
        shared = {field.name: getattr(shape, field.name) for field in fields(cls) if hasattr(shape, field.name)}
        return cls(**shared, attention_dropout=0, **settings)


def joint_pieces(data: Path, size: int) -> dict[str, bytes]:
    model = io.BytesIO()
    files = [str(data / "train.zh"), str(data / "train.en")]
    sentencepiece.SentencePieceTrainer.train(
        input=files, model_writer=model, model_type="bpe", vocab_size=size, character_coverage=1.0, minloglevel=2
    )
    return {"joint": model.getvalue()}


def subword_models(bundle: Path) -> dict[str, bytes]:
    """A Hanying model's own: one named `joint`, or one for each language."""
    return {file.stem: file.read_bytes() for file in (bundle / "vocab").glob("*.model")}


def train_eole(name: str, recipe: EoleRecipe, pieces: dict[str, bytes], data: Path, lang: str) -> tuple[Timing, Path]:
    """Returns the timing and the model's folder."""
    folder = WORK / f"eole-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for table, model in pieces.items():
        (folder / f"{table}.model").write_bytes(model)
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        ordinary = [i for i in range(len(processor)) if not (processor.is_control(i) or processor.is_unknown(i))]
        (folder / f"{table}.vocab").write_bytes("".join(f"{processor.id_to_piece(i)}\t1\n" for i in ordinary).encode())
    (folder / "config.yaml").write_text(json.dumps(_config(recipe, "joint" in pieces, data, lang)), encoding="utf-8")
    timing = timed([peer_environment("eole") / "eole", "train", "-config", "config.yaml"], cwd=folder)
    return timing, folder / "model"


def train_eole_like(
    name: str, trained: Path, data: Path, lang: str, seconds: float, rate: float | None = None
) -> tuple[Timing, Path]:
    """With the recipe of a Hanying model. Eole's budget is in updates, so a brief run finds how many fit the time."""
    ours, pieces = Recipe.from_json(read_json(trained / "recipe.json")), subword_models(trained / "model")
    settings = {"padded_batch": round(ours.batch_tokens / 0.85), "learning_rate": rate or ours.learning_rate}
    probe = EoleRecipe.like(ours.shape, **settings, steps=60, validations=0, report_every=10)
    speed, batch = steady_tokens_per_second(train_eole(name, probe, pieces, data, lang)[0])
    steps = round(seconds * speed / batch)
    recipe = replace(probe, steps=steps, warmup_steps=steps // 10, report_every=100)
    print(f"Eole takes {steps} updates of {batch:.0f} tokens, at a rate of {recipe.learning_rate}", flush=True)
    return train_eole(name, recipe, pieces, data, lang)


def steady_tokens_per_second(timing: Timing) -> tuple[float, float]:
    """Real target tokens a second and an update, by Eole's own reports after the first."""
    log = timing.log.decode(errors="replace")
    reports = [(float(size), float(speed)) for size, speed in re.findall(r"bsz: *\d+/ *(\d+)/.*?/ *(\d+) tok/s", log)][
        1:
    ]
    tokens = sum(size for size, _ in reports)
    return tokens / sum(size / speed for size, speed in reports), tokens / len(reports)


def translate_with_eole(model: Path, sources: Path) -> list[str]:
    output = model.parent / "translations"
    options = {"model_path": model, "src": sources, "output": output, "beam_size": 5, "batch_size": 64}
    options |= {"self_attn_backend": "pytorch", "compute_dtype": "bf16" if NATIVE_BF16 else "fp32"}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    timed([peer_environment("eole") / "eole", "predict", *flags], cwd=model.parent)
    return output.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def _config(recipe: EoleRecipe, joint: bool, data: Path, lang: str) -> dict:
    source, target = source_and_target(lang)
    tables = {"src": "joint" if joint else source, "tgt": "joint" if joint else target}
    validate_every = recipe.steps // recipe.validations if recipe.validations else 10**6
    files = {
        split: {"path_src": f"{data}/{split}.{source}", "path_tgt": f"{data}/{split}.{target}"}
        for split in ("train", "valid")
    }
    return {
        "seed": 1,
        "report_every": recipe.report_every,
        "data": files,
        "share_vocab": joint,
        **{f"{side}_vocab": f"{table}.vocab" for side, table in tables.items()},
        "vocab_size_multiple": 8,
        "transforms": ["sentencepiece"],
        "transforms_configs": {
            "sentencepiece": {f"{side}_subword_model": f"{table}.model" for side, table in tables.items()}
        },
        "model": {
            "architecture": "transformer",
            "encoder": {"layers": recipe.encoder_layers},
            "decoder": {"layers": recipe.decoder_layers},
            "hidden_size": recipe.width,
            "heads": recipe.heads,
            "transformer_ff": recipe.feed_forward,
            "share_embeddings": joint,
            "share_decoder_embeddings": True,
            "embeddings": {"word_vec_size": recipe.width, "position_encoding_type": "SinusoidalInterleaved"},
        },
        "training": {
            "model_path": "model",
            "compute_dtype": "bf16" if NATIVE_BF16 else "fp32",
            "use_amp": NATIVE_BF16 and recipe.width < 512,  # pure bf16 is quicker for the base shape
            "torch_compile": False,  # it makes Eole slower on a CPU
            "self_attn_backend": "pytorch",
            "log_attention_entropy": False,
            "num_workers": 0,
            "bucket_size": 32768,
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": recipe.padded_batch,
            "valid_batch_size": 2048,
            "optim": "adam",
            "adam_beta2": 0.98,
            "max_grad_norm": 1.0,
            "learning_rate": recipe.learning_rate,
            "decay_method": "cosine",
            "warmup_steps": recipe.warmup_steps,
            "train_steps": recipe.steps,
            "valid_steps": validate_every,
            "save_checkpoint_steps": validate_every,
            "param_init_method": "normal",
            "param_init": 0.03,
            "dropout": [recipe.dropout],
            "attention_dropout": [recipe.attention_dropout],
            "label_smoothing": 0.1,
        },
    }
