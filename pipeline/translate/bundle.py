"""The bundle: a folder with all that translation needs. Reading its description loads no torch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hanying.model.shape import Shape
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import readable
from hanying.pipeline.system.files import changed_files, digest_file, digest_files, files_under, read_json, write_json
from hanying.pipeline.text.languages import Direction, source_and_target
from hanying.pipeline.text.tokenizers import Tokenizer, load_tokenizer
from hanying.pipeline.translate.shortlist import TargetSpelling, narrowed

if TYPE_CHECKING:
    from hanying.model.transformer import Transformer

FORMAT_VERSION = 1
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
VOCAB = "vocab"
EXPORT = "export.json"
CHECKSUMS = "checksums.json"
CARD, PROVENANCE = "README.md", "provenance.json"
ONNX_ENCODER, ONNX_DECODER = "encoder.onnx", "decoder.onnx"
CTRANSLATE2_WEIGHTS = "model.bin"


@dataclass(frozen=True)
class Bundle:
    """The content of config.json."""

    lang: Direction
    shape: Shape
    normalisation: dict[str, Any]
    shortlist: list[int] | None = None  # the target ids that the model may write, if not all
    stand_ins: bool = False  # whether it was taught to carry them
    usual_length: int | None = None  # in tokens; hardly any source that it trained on was longer

    def tokenizers(self, folder: Path) -> tuple[Tokenizer, TargetSpelling]:
        source, target = (load_tokenizer(folder / VOCAB, language) for language in source_and_target(self.lang))
        return source, TargetSpelling(target, self.shortlist)

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG, {"format_version": FORMAT_VERSION, **asdict(self)})


def export_format(folder: Path) -> str | None:
    """Which kind of export the folder is, or None for a bundle."""
    if (folder / ONNX_ENCODER).exists():
        return "onnx"
    return "ctranslate2" if (folder / CTRANSLATE2_WEIGHTS).exists() else None


def read_pieces(folder: Path, bundle: Bundle) -> list[list[str]]:
    """The names of the source's ids and of the target's, which CTranslate2 takes in place of ids."""
    source, target = bundle.tokenizers(folder)
    return [source.pieces(), target.pieces()]


def read_bundle(folder: Path) -> Bundle:
    try:
        fields = read_json(folder / CONFIG)
        if fields["format_version"] > FORMAT_VERSION:
            raise HanyingError(f"{folder} was written by a newer Hanying. Upgrade to open it.")
        optional = {name: fields[name] for name in ("shortlist", "stand_ins", "usual_length") if name in fields}
        return Bundle(fields["lang"], Shape(**fields["shape"]), fields["normalisation"], **optional)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HanyingError(f"{folder} is not a Hanying model: its {CONFIG} is missing or damaged.") from error


def write_checksums(folder: Path) -> None:
    """For a copy outside the store, which has no manifest."""
    files = {
        name: path for name, path in files_under(folder).items() if name not in (CONFIG, CHECKSUMS, CARD, PROVENANCE)
    }
    write_json(folder / CHECKSUMS, dict(zip(files, digest_files(files.values()), strict=True)))


def check_model(folder: Path) -> None:
    """Zeros in the middle of the weights would load, and translate into nonsense."""
    if version := Artifact.around(folder):
        version.check(folder.name)
    elif (folder / CHECKSUMS).is_file():
        try:
            damaged = changed_files(folder, dict(read_json(folder / CHECKSUMS)))
        except ValueError, TypeError:
            damaged = [CHECKSUMS]
        if damaged:
            raise HanyingError(
                f"{folder / damaged[0]} is missing or damaged. Copy the model again. "
                f"If you changed it on purpose, delete {CHECKSUMS}."
            )


def trained_version(folder: Path, store: Store) -> Artifact | None:
    """The train artifact behind a model's folder. A copy or an export is traced by the digest of its weights."""
    if (version := Artifact.around(folder)) and version.path.parent == store.root / "train":
        return version
    if export_format(folder):
        digest = read_json(folder / EXPORT)["weights_sha256"] if (folder / EXPORT).is_file() else None
    else:
        digest = digest_file(folder / WEIGHTS)
    trained = readable(store, "train")
    return next((one for one in trained if one.manifest.files[f"model/{WEIGHTS}"]["sha256"] == digest), None)


def save_weights(model: Transformer, folder: Path) -> None:
    from safetensors.torch import save

    # named_parameters lists a tied table once.
    weights = {name: parameter.detach().cpu().contiguous() for name, parameter in model.named_parameters()}
    (folder / WEIGHTS).write_bytes(save(weights))


def load_weights(model: Transformer, folder: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import load

    try:
        weights = load((folder / WEIGHTS).read_bytes())  # given a path, it would insist on UTF-8
        first_names = {parameter: name for name, parameter in model.named_parameters()}
        tied = {name: weights[first_names[one]] for name, one in model.named_parameters(remove_duplicate=False)}
        model.load_state_dict(weights | tied)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise HanyingError(f"{folder / WEIGHTS} is missing, damaged or of another shape: {error}") from error


def load_transformer(folder: Path) -> Transformer:
    """The bundle's model, on the CPU, in float32 and ready to translate."""
    from hanying.model.transformer import Transformer

    bundle = read_bundle(folder)
    model = Transformer(bundle.shape)
    load_weights(model, folder)
    return narrowed(model, bundle.shortlist).eval().requires_grad_(False)
