"""A Marian model's files, in a folder or on the Hugging Face Hub."""

import re
from contextlib import suppress
from pathlib import Path

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import read_json

HUB = "hf://"
ADDRESS = re.compile(rf"{HUB}(?P<repo>[\w.-]+/[\w.-]+)/?(?:@(?P<revision>.+))?")
CONFIG, VOCABULARY, TOKENIZER, README = "config.json", "vocab.json", "tokenizer_config.json", "README.md"
SPLITTERS = ("source.spm", "target.spm")
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # the better one first
TIMEOUT_SECONDS = 10
DESCRIPTIONS = (CONFIG, VOCABULARY, TOKENIZER, README, *SPLITTERS)


def is_marian(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return read_json(folder / CONFIG).get("model_type") == "marian"
    return False


def weights_file(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHT_FILES if (folder / name).is_file()), None)


def fetch_model(address: str) -> Path:
    """Into the Hub client's own cache, from which it is served when the Hub is out of reach."""
    from huggingface_hub import HfApi, snapshot_download

    if not (found := ADDRESS.fullmatch(address)):
        raise HanyingError(f"{address} needs the form hf://OWNER/NAME, as in hf://Helsinki-NLP/opus-mt-zh-en.")
    repo, revision = found["repo"], found["revision"] or "main"
    try:  # the download's own first request would wait for ever
        offered = {
            file.rfilename
            for file in HfApi().model_info(repo, revision=revision, timeout=TIMEOUT_SECONDS).siblings or ()
        }
    except Exception:  # the Hub's client passes on those of its HTTP library, which differs by version
        offered = set()

    def fetch(*names: str) -> Path:
        try:
            return Path(
                snapshot_download(repo, revision=revision, allow_patterns=list(names), local_files_only=not offered)
            )
        except Exception as error:
            raise HanyingError(
                f"Cannot fetch {address} ({type(error).__name__}). Check its name and the network. If it is private, "
                "set HF_TOKEN; HF_ENDPOINT can name a mirror."
            ) from None

    if not is_marian(folder := fetch(*DESCRIPTIONS)):
        raise HanyingError(f"{address} is not a Marian (OPUS-MT) model, the only kind that Hanying loads from the Hub.")
    for name in filter(offered.__contains__, WEIGHT_FILES):
        folder = folder if weights_file(folder) else fetch(name)
    return folder
