import os
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from packaging.requirements import Requirement

from hanying import Translator
from hanying.commands import export as export_command
from hanying.model.search import Search
from hanying.model.shape import EOS, PAD, SOS, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.config.export import ExportConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.export import to_ctranslate2
from hanying.pipeline.stages.export.stage import export, export_model
from hanying.pipeline.stages.export.to_ctranslate2 import _quantise
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.names import locate_model
from hanying.pipeline.system.files import digest_path, read_json, write_json
from hanying.pipeline.translate.bundle import load_transformer
from hanying.pipeline.translate.engines.onnx_engine import OnnxDecoder
from support.commands import ROOT
from support.models import call
from support.toy import toy_pairs

ZH, EN = map(list, zip(*toy_pairs(200), strict=True))
ODD = ["你好", "书书书我", "我用 Python 3.11 写程序", "他们今天" * 5]


@pytest.mark.parametrize("engine", ["onnx", "ctranslate2"])
@pytest.mark.parametrize("name", ["subwords", "words"])  # pre-norm; post-norm with jieba and learned positions
def test_float32_exports_give_pytorchs_greedy_output(models, name, engine):
    def written(folder):
        model = Translator(folder).model
        return [best.text for (best,) in model.write(model.encode(ZH + ODD), Search())]

    expected = written(models(name))
    assert len(set(expected)) > 100
    assert written(models(name, engine)) == expected


def test_int8_is_smaller_and_still_right(models):
    float32, int8 = models("subwords", "ctranslate2"), models("subwords", "ctranslate2-int8")
    assert (int8 / "model.bin").stat().st_size < (float32 / "model.bin").stat().st_size / 2
    assert Translator(int8).translate_batch(ZH[:40]) == EN[:40]


def test_int8_neighbours_cannot_overflow_sixteen_bits():
    spec, weight = SimpleNamespace(), np.array([[1, 1, -0.5, 0.2, 0.3], [0, 0, 0, 0, 0], [2, -2, 0, 0, 1]], np.float32)
    _quantise(spec, "decoder/projection/weight", weight)
    assert spec.weight.tolist() == [[64, 64, -32, 13, 19], [0, 0, 0, 0, 0], [127, -127, 0, 0, 64]]
    assert np.allclose(spec.weight / spec.weight_scale[:, None], weight, atol=0.01)


@pytest.mark.parametrize("lengths", [[1], [40, 17, 2]])
@pytest.mark.parametrize("name", ["subwords", "words"])
def test_onnx_gives_pytorchs_probabilities_at_other_sizes_than_its_example(models, name, lengths):
    random = np.random.default_rng(0)
    source = np.full((len(lengths), max(lengths)), PAD)
    for row, length in zip(source, lengths, strict=True):
        row[:length] = [*random.integers(4, 20, length - 1), EOS]
    target = np.column_stack([np.full(len(lengths), SOS), random.integers(4, 20, (len(lengths), 8))])
    expected = load_transformer(models(name))(*(Tokens.padded(torch.from_numpy(grid)) for grid in (source, target)))
    decoder = OnnxDecoder(Translator(models(name, "onnx")).engine, source)
    steps = np.stack([decoder.step(column.copy()) for column in target.T], axis=1)
    np.testing.assert_allclose(steps.reshape(expected.shape), expected, atol=1e-4)


def test_an_export_names_no_path_of_this_machine(models):
    for path in models("subwords", "onnx").glob("*.onnx"):
        assert b"transformer.py" not in path.read_bytes()


def test_ctranslate2_opens_the_folder_by_itself(models):
    import ctranslate2

    ours = Translator(models("subwords", "ctranslate2"))
    pieces = ours.model.source_tokenizer.processor.encode(ZH[0], out_type=str)
    (result,) = ctranslate2.Translator(str(ours.folder)).translate_batch([pieces])
    assert ours.model.target_tokenizer.tokenizer.processor.decode(result.hypotheses[0]) == EN[0]


@pytest.mark.parametrize("flags", [[], ["--int8"]])
def test_an_export_that_disagrees_is_refused_and_leaves_nothing(models, tmp_path, monkeypatch, flags):
    def forgetting_the_bias(spec, norm):
        spec.gamma, spec.beta = norm.weight.numpy().copy(), -3 * norm.bias.numpy()

    bundle = models()
    monkeypatch.setattr(to_ctranslate2, "_copy_norm", forgetting_the_bias)
    with pytest.raises(HanyingError, match="refused: CTranslate2 disagrees with PyTorch"):
        call(export_command, "--model", bundle, "--format", "ctranslate2", *flags, "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_command_exports_and_overwrites_nothing(models, tmp_path):
    arguments = ["--model", models(), "--format", "ctranslate2", "--out", tmp_path]
    call(export_command, *arguments)
    assert Translator(tmp_path).translate(ZH[0]) == EN[0]
    assert digest_path(tmp_path) == digest_path(models("subwords", "ctranslate2"))
    with pytest.raises(HanyingError, match="is in use"):
        call(export_command, *arguments)


def test_what_cannot_be_exported_is_a_message(models, tmp_path):
    with pytest.raises(HanyingError, match="ONNX exports are float32"):
        export_model(models(), "onnx", True, tmp_path)
    with pytest.raises(HanyingError, match="an export already"):
        export_model(models("subwords", "ctranslate2"), "onnx", False, tmp_path)
    with torch.device("meta"):
        huge = Transformer(Shape(200_000, 200_000, 1, 1, width=8192))
    with pytest.raises(HanyingError, match=r"cannot store .* 200000 x 8192"):
        to_ctranslate2.write_ctranslate2(huge, [], [], False, tmp_path)


def test_the_stage(toy_run, tmp_path):
    figures = export(ExportConfig(formats=["ctranslate2"], int8=True), None, Artifact(toy_run.path("train")), tmp_path)
    assert figures == {"ctranslate2": read_json(tmp_path / "ctranslate2" / "export.json")}
    assert figures["ctranslate2"]["precision"] == "int8"
    expected = Translator(toy_run.path("train")).translate(ZH[0])
    assert Translator(tmp_path / "ctranslate2").translate(ZH[0]) == expected


def test_an_export_artifacts_id_stands_for_its_one_format(store):
    version = store.root / "export" / "0123456789ab-1"
    write_json(version / "manifest.json", {})
    write_json(version / "onnx" / "config.json", {})
    assert locate_model(store, "01234") == version / "onnx"
    write_json(version / "ctranslate2" / "config.json", {})
    with pytest.raises(HanyingError, match="several exports"):
        locate_model(store, "01234")


def link_distribution(name, site):
    """What `pip install NAME` would put in `site`, taken from this environment."""
    distribution = metadata.distribution(name)
    for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
        if not (site / top).exists():
            (site / top).symlink_to(distribution.locate_file(top))
    for needed in map(Requirement, distribution.requires or []):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            link_distribution(needed.name, site)


@pytest.mark.parametrize(("engine", "runtime"), [("onnx", "onnxruntime"), ("ctranslate2", "ctranslate2")])
def test_an_export_translates_with_only_the_documented_libraries(models, tmp_path, engine, runtime):
    manual = (ROOT / "docs" / "export.md").read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in manual if line.startswith(f"pip install {runtime} "))
    venv.create(tmp_path, symlinks=os.name != "nt")
    site, scripts = (Path(sysconfig.get_path(kind, "venv", {"base": tmp_path})) for kind in ("purelib", "scripts"))
    for name in command.partition("#")[0].split()[2:]:
        link_distribution(name, site)
    (site / "hanying").symlink_to(ROOT / "hanying")

    def translate(folder):
        arguments = [scripts / Path(sys.executable).name, "-Im", "hanying", "translate", "--model", folder]
        return subprocess.run(arguments, input=ZH[0], capture_output=True, encoding="utf-8", check=False)

    assert translate(models("subwords", engine)).stdout == f"{EN[0]}\n"
    assert "needs torch, which is not installed" in translate(models()).stderr
    assert "needs jieba, which is not installed" in translate(models("words", engine)).stderr
