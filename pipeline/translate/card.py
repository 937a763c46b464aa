"""The model card: README.md for people, made from provenance.json, which descendants and exports carry on."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import LANGUAGE_NAMES, source_and_target
from hanying.pipeline.translate.bundle import CARD, PROVENANCE, read_bundle

type Provenance = dict[str, Any]

ROLES = {"parent": "Fine-tuned from", "teacher": "Distilled from", "reverse": "Text was back-translated by"}
MARKDOWN = re.compile(r"[\\`*_\[\]<>|#&~$]")
FRONT_MATTER = "---\nlanguage: [zh, en]\npipeline_tag: translation\n---\n"  # as the Hugging Face Hub reads it
LIMITS = (
    "It knows only the kinds of text that it was trained on, and can be fluent and wrong. "
    "`hanying translate --json` gives each translation's confidence. "
    "A licence is as the person who trained the model stated it."
)


def read_provenance(folder: Path) -> Provenance:
    with suppress(OSError, ValueError):
        if isinstance(record := read_json(folder / PROVENANCE), dict) and record.keys() >= {
            "name",
            "sources",
            "models",
        }:
            return record
    return {"name": "a model without a card", "lang": read_bundle(folder).lang, "sources": [], "models": {}}


def with_licences(model: Provenance, licences: Mapping[str, str]) -> Provenance:
    """`licences` are by fingerprint, and may have been stated since the model was trained."""
    sources = [one | {"licence": licences.get(one.get("fingerprint"), one.get("licence"))} for one in model["sources"]]
    return model | {
        "sources": sources,
        "models": {slot: with_licences(one, licences) for slot, one in model["models"].items()},
    }


def write_card(folder: Path, model: Provenance) -> None:
    write_json(folder / PROVENANCE, model)
    (folder / CARD).write_bytes(
        (FRONT_MATTER + "\n\n".join(_paragraphs(folder, model)) + "\n").encode(errors="replace")
    )


def _paragraphs(folder: Path, model: Provenance) -> Iterator[str]:
    bundle = read_bundle(folder)
    shape, (source, target) = bundle.shape, (LANGUAGE_NAMES[one] for one in source_and_target(bundle.lang))
    yield f"# {_plain(model['name'])}"
    yield (
        f"A Transformer that translates {source} into {target}, with {shape.encoder_layers} + {shape.decoder_layers} "
        f"layers of width {shape.width}. To use it, run `hanying translate --model THIS_FOLDER`."
    )
    if training := model.get("training"):
        yield (
            f"Its {training['parameters']:,} parameters were trained for {training['steps']:,} updates "
            f"({training['epochs']} epochs). Its greedy BLEU on the validation set is {training['valid_bleu']}."
        )
    if scores := model.get("scores"):
        yield "## Scores"
        yield _table(
            ["Set", "Sentences", "BLEU", "chrF", "BLEU of copying", "Trained on", "Loops", "Lost spans"],
            [_score_row(*one) for one in scores.items()],
        )
        yield f"These are the PyTorch model's, with the signature `{next(iter(scores.values()))['signature']}`."
    yield "## Sources"
    yield _sources(model)
    if model["models"]:
        yield "## Lineage"
        yield from _lineage(model)
    yield "## Limits"
    yield LIMITS


def _score_row(name: str, score: dict[str, Any]) -> list[object]:
    shares = (score.get(key) for key in ("overlap", "loop_rate", "lost_span_rate"))
    points = (score.get(key) for key in ("bleu", "chrf", "copy_bleu"))
    figures = [
        *(one if one is None else f"{one:.1f}" for one in points),
        *(one if one is None else f"{one:.1%}" for one in shares),
    ]
    return [name, f"{score['sentences']:,}", *(figure or "unknown" for figure in figures)]


def _sources(model: Provenance) -> str:
    if not model["sources"]:
        return "What it was trained on is not recorded." + (
            f" Its licence: {_plain(model['licence'])}." if model.get("licence") else ""
        )
    rows = [
        [
            one.get("address") or one["name"],
            one["kind"],
            f"{one['pairs']:,}",
            f"{one['weight']:g}",
            one.get("licence") or "not stated",
        ]
        for one in model["sources"]
    ]
    return _table(["Source", "Kind", "Pairs", "Weight", "Licence"], rows)


def _lineage(model: Provenance, whose: str = "") -> Iterator[str]:
    for slot, other in model["models"].items():
        name = _plain(other["name"]) + (f" ({_plain(other['id'])})" if "id" in other else "")
        yield f"### {whose}{ROLES[slot]} {name}"
        yield _sources(other)
        yield from _lineage(other, f"{name}: ")


def _table(heads: list[str], rows: list[list[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(_plain, row))} |" for row in [heads, ["---"] * len(heads), *rows])


def _plain(text: object) -> str:
    return MARKDOWN.sub(r"\\\g<0>", " ".join(str(text).split()))
