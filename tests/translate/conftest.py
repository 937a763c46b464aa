import pytest

from hanying.pipeline.stages.export.stage import export_model
from support.models import make_bundle, taught


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """`models(name, engine)` is a taught model's folder, made on first use."""
    root = tmp_path_factory.mktemp("模型")
    # With fewer steps, how a CPU rounds decides whether some toy sentences come out right.
    recipes = {
        "subwords": {"prepare": taught(steps=600)},
        "words": {"prepare": taught(), "kind": "jieba", "norm": "post", "positions": "learned", "decoder_layers": 2},
        "en2zh": {"prepare": taught("en2zh", steps=600), "lang": "en2zh"},
    }

    def folder_of(name="subwords", engine="pytorch"):
        folder = root / name / engine
        if not folder.exists():
            if engine == "pytorch":
                make_bundle(folder, **recipes[name])
            else:
                export_model(folder_of(name), engine.removesuffix("-int8"), engine.endswith("-int8"), folder)
        return folder

    return folder_of
