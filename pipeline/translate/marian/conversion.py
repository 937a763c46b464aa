"""Converting a Marian model's description and vocabulary, and keeping the result."""

import logging
import re
import shutil
from pathlib import Path
from typing import Any, Literal

import sentencepiece

from hanying.model.shape import Shape
from hanying.pipeline.errors import HanyingError, needs_libraries, writing_to
from hanying.pipeline.store import Store
from hanying.pipeline.system.files import digest_files, digest_value, read_json, rename_durably, write_json
from hanying.pipeline.text.languages import HAN, Direction, source_and_target
from hanying.pipeline.text.tokenizers import DESCRIPTION
from hanying.pipeline.text.tokenizers.words import SPECIALS
from hanying.pipeline.translate.bundle import VOCAB, Bundle, save_weights, write_checksums
from hanying.pipeline.translate.card import write_card
from hanying.pipeline.translate.marian.files import (
    CONFIG,
    DESCRIPTIONS,
    README,
    SPLITTERS,
    TOKENIZER,
    VOCABULARY,
    WEIGHT_FILES,
    weights_file,
)

log = logging.getLogger(__name__)

REVISION = 1  # raise it when the same files come to give another bundle
USUAL_LENGTH = 128  # tokens; a longer sentence is cut at its clauses
ACTIVATIONS: dict[str, Literal["relu", "swish"]] = {"swish": "swish", "silu": "swish", "relu": "relu"}
# What Transformers assumes where a config is silent, and what every OPUS-MT model has.
DEFAULTS = {"scale_embedding": False, "share_encoder_decoder_embeddings": True, "tie_word_embeddings": True}
CHINESE_TAGS = (">>cmn_Hans<<", ">>cmn<<", ">>zho<<", ">>zh<<")
# Its sentencepiece models normalise text themselves.
AS_IT_IS = dict.fromkeys(("entities", "residue", "widths", "join_segmented", "punctuation", "apostrophes"), False)


def imported(folder: Path, name: str, store: Store) -> Path:
    weights = weights_file(folder)
    if missing := [one for one in (VOCABULARY, *SPLITTERS) if not (folder / one).is_file()] + [WEIGHT_FILES[0]] * (
        not weights
    ):
        raise HanyingError(f"{name} is a Marian model, but it has no {missing[0]}.")
    files = [folder / one for one in DESCRIPTIONS if (folder / one).is_file()]
    key = digest_value([REVISION, name, digest_files([*files, *filter(None, [weights])])])
    final = store.root / "cache" / "imported" / key[:16] / re.sub(r"[^\w.-]", "-", name.rstrip("/").rpartition("/")[2])
    if not final.is_dir():
        with writing_to(final), store.building("import", key):
            if not final.is_dir():
                log.info("Converting %s", name)
                shutil.rmtree(draft := final.with_name(".draft"), ignore_errors=True)
                try:
                    with needs_libraries(f"Converting {name}"):
                        _convert(folder, name, draft)
                except (KeyError, ValueError, TypeError, RuntimeError, AttributeError, IndexError) as error:
                    raise HanyingError(f"{name} is damaged, or no usual Marian model: {error!r:.300}") from error
                rename_durably(draft, final)
    return final


def _convert(folder: Path, name: str, out: Path) -> None:
    from hanying.pipeline.translate.marian.weights import as_transformer

    config, ids = DEFAULTS | read_json(folder / CONFIG), read_json(folder / VOCABULARY)
    lang = _direction(folder, name)
    source, target = source_and_target(lang)
    # Its PAD also starts the decoder, so that row serves twice.
    specials = [ids["<pad>"], config["decoder_start_token_id"], ids["</s>"], ids["<unk>"]]
    pieces = sorted((piece for piece in ids if ids[piece] not in specials and piece not in SPECIALS), key=ids.get)
    start = [tag for tag in CHINESE_TAGS if tag in ids and target == "zh"][:1]
    words = {"joint": [*SPECIALS, *pieces]}
    write_json(out / VOCAB / DESCRIPTION, {"kind": "marian", "joint": True, "start": {source: start}, "words": words})
    for language, splitter in zip((source, target), SPLITTERS, strict=True):
        shutil.copyfile(folder / splitter, out / VOCAB / f"{language}.model")
    shape = _shape(config, len(words["joint"]), name)
    save_weights(as_transformer(folder, shape, specials + [ids[piece] for piece in pieces]), out)
    Bundle(lang, shape, {"script": "keep", **AS_IT_IS}, usual_length=min(USUAL_LENGTH, shape.max_length - 1)).write(out)
    write_checksums(out)
    write_card(out, {"name": name, "lang": lang, "licence": _licence(folder), "sources": [], "models": {}})


def _shape(config: dict[str, Any], pieces: int, name: str) -> Shape:
    unsupported = [f"{key} = false" for key in DEFAULTS if not config[key]]
    if config["activation_function"] not in ACTIVATIONS:
        unsupported.append(f"the activation {config['activation_function']}")
    for size in ("attention_heads", "ffn_dim"):
        unsupported += [f"another {size} in the decoder"] * (config[f"encoder_{size}"] != config[f"decoder_{size}"])
    if unsupported:
        raise HanyingError(f"{name} has {unsupported[0]}, which OPUS-MT's models do not, and Hanying cannot load.")
    return Shape(
        source_vocab=pieces,
        target_vocab=pieces,
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        width=config["d_model"],
        heads=config["encoder_attention_heads"],
        feed_forward=config["encoder_ffn_dim"],
        norm="post",
        positions="learned",  # a table can hold its sinusoids, which come in another order than ours
        max_length=config["max_position_embeddings"],
        share_embeddings=True,
        activation=ACTIVATIONS[config["activation_function"]],
        biases=True,
    )


def _direction(folder: Path, name: str) -> Direction:
    """By which side's pieces are Chinese, since the names of languages differ from model to model."""
    shares = []
    for splitter in SPLITTERS:
        model = sentencepiece.SentencePieceProcessor(model_proto=(folder / splitter).read_bytes())
        pieces = model.id_to_piece(list(range(model.vocab_size())))
        shares.append(sum(bool(re.search(f"[{HAN}]", piece)) for piece in pieces) / len(pieces))
    stated = read_json(folder / TOKENIZER) if (folder / TOKENIZER).is_file() else {}
    chinese, english = ("source_lang", "target_lang")[:: 1 if shares[0] > shares[1] else -1]
    is_chinese = re.match("zh|cmn|yue|mul", stated.get(chinese) or "zh") and max(shares) > 2 * min(shares)
    if not is_chinese or (stated.get(english) or "en") not in ("en", "eng"):
        raise HanyingError(f"{name} does not translate between Chinese and English.")
    return "zh2en" if shares[0] > shares[1] else "en2zh"


def _licence(folder: Path) -> str | None:
    card = (folder / README).read_bytes().decode(errors="replace") if (folder / README).is_file() else ""
    found = re.search(r"^license: *(\S.*)", card, re.MULTILINE)
    return found[1].strip() if found else None
