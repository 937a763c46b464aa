"""A Marian model in our layers, against Transformers' own."""

import io
import json
import os
import pickle
import shutil
import socket

import pytest
import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

from hanying import Translator
from hanying.model.search import Search
from hanying.model.shape import EOS, SOS
from hanying.model.tokens import Tokens
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.pages.inspection import inspect_sentence, sentences_of
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.text.tokenizers import load_tokenizer
from hanying.pipeline.translate.bundle import load_transformer
from hanying.pipeline.translate.translator import find_model
from support.commands import hanying
from support.models import TEXTS
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process
from support.web import CorpusServer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

TAG = ">>cmn_Hans<<"
UNSEEN = dict(zip(TEXTS, map(list, zip(*toy_pairs(640)[600:], strict=True)), strict=True))


def make_marian(folder, source, target, steps):
    """Laid out as OPUS-MT's are: EOS first, PAD last, one table, and a tag before English."""
    folder.mkdir()
    pieces = ["</s>", "<unk>", *[TAG] * (source == "en")]
    for file, language in (("source.spm", source), ("target.spm", target)):
        options = {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS[language]), model_writer=(proto := io.BytesIO()), **options
        )
        (folder / file).write_bytes(proto.getvalue())
        splitter = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
        pieces += splitter.id_to_piece(list(range(3, splitter.vocab_size())))
    ids = {piece: index for index, piece in enumerate([*dict.fromkeys(pieces), "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(ids))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    tokenizer = MarianTokenizer(
        *files, source_lang={"zh": "zho", "en": "eng"}[source], target_lang={"zh": "zho", "en": "eng"}[target]
    )
    sizes = {
        f"{stack}_{name}": size
        for stack in ("encoder", "decoder")
        for name, size in (("layers", 2), ("attention_heads", 4), ("ffn_dim", 64))
    }
    config = MarianConfig(
        vocab_size=len(ids),
        d_model=32,
        max_position_embeddings=64,
        activation_function="swish",
        scale_embedding=True,
        pad_token_id=ids["<pad>"],
        decoder_start_token_id=ids["<pad>"],
        dropout=0,
        init_std=0.1,
        **sizes,
    )
    torch.manual_seed(0)
    model = MarianMTModel(config)
    model.final_logits_bias.normal_(std=0.3)
    batch = tokenizer(tagged(TEXTS[source], source), text_target=TEXTS[target], padding=True, return_tensors="pt")
    batch["labels"][batch["labels"] == ids["<pad>"]] = -100
    optimiser = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 0.004)
    for _ in range(steps):
        rows = torch.randint(len(TEXTS[source]), (32,))
        model(**{name: values[rows] for name, values in batch.items()}).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n")
    return folder


def tagged(texts, language):
    return [f"{TAG} {text}" if language == "en" else text for text in texts]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return make_marian(tmp_path_factory.mktemp("marian") / "opus-zh-en", "zh", "en", 300)


@pytest.fixture
def copy(marian, tmp_path):
    return shutil.copytree(marian, tmp_path / "copy")


@pytest.mark.parametrize(("source", "target"), [("zh", "en"), ("en", "zh")])
@torch.no_grad()
def test_logits_and_greedy_output_are_those_of_transformers(marian, tmp_path, source, target):
    with torch.enable_grad():
        folder = marian if source == "zh" else make_marian(tmp_path / "opus-en-zh", source, target, 150)
    theirs, tokenizer = MarianMTModel.from_pretrained(folder).eval(), MarianTokenizer.from_pretrained(folder)
    translator = Translator(folder, beam=1)
    ours, pieces = load_transformer(translator.folder), translator.model.target_tokenizer.pieces()
    rows = [tokenizer.pad_token_id, *tokenizer.convert_tokens_to_ids(pieces[EOS:])]
    odd = ["你买ＡＢ𠮷书！", "We  want ﬁve café hats"][source == "en"]
    texts = [*UNSEEN[source], odd]
    assert translator.bundle.lang == f"{source}2{target}"

    batch = tokenizer(tagged(texts, source), padding=True, return_tensors="pt")
    written = theirs.generate(**batch, num_beams=1, max_new_tokens=40, suppress_tokens=[tokenizer.pad_token_id])
    expected = tokenizer.batch_decode(written, skip_special_tokens=True)
    sources = translator.model.encode(texts)
    outputs = [found[0] for found in translator.model.write(sources, Search())]
    assert [output.text for output in outputs] == expected and len(set(expected)) > 10
    assert translator.translate_batch(UNSEEN[source]) == expected[:-1]

    for text, ids, output in zip(texts, sources, outputs, strict=True):
        read, fed = (Tokens.padded(torch.tensor([one])) for one in ([*ids, EOS], [SOS, *output.ids]))
        logits = ours.generator.linear(ours.decode(fed, ours.encode(read), read))
        their_input = tokenizer(tagged([text], source), return_tensors="pt")
        their_logits = theirs(**their_input, decoder_input_ids=torch.tensor([[rows[i - 1] for i in fed.ids]])).logits[0]
        torch.testing.assert_close(logits[:, SOS:], their_logits[:, rows], atol=1e-4, rtol=0)


def test_it_keeps_spans_is_inspected_and_is_exported_with_its_licence(marian, tmp_path):
    translator = Translator(marian, beam=1)
    assert "{name}" in translator.translate("{name}喜欢红色的书。")
    inspection = inspect_sentence(translator, *sentences_of(translator, UNSEEN["zh"][0]))
    assert inspection.translation == translator.translate(UNSEEN["zh"][0])
    for kind in ("ctranslate2", "onnx"):
        export_model(translator.folder, kind, False, tmp_path / kind)
        assert Translator(tmp_path / kind, beam=1).translate_batch(UNSEEN["zh"]) == translator.translate_batch(
            UNSEEN["zh"]
        )
        assert "cc-by-4.0" in (tmp_path / kind / "README.md").read_text("utf-8")


def test_it_is_fine_tuned_and_learns_a_character_that_it_lacked(marian, store, tmp_path):
    pairs = [(zh.replace("鞋", "靴"), en.replace("shoes", "boots")) for zh, en in toy_pairs(1500)]
    shape = [f"model.{name}=auto" for name in ("encoder_layers", "decoder_layers", "width", "heads", "feed_forward")]
    settings = [
        f"train.init_from={marian}",
        "train.replay=0",
        "train.learning_rate=0.004",
        "train.max_steps=250",
        *shape,
    ]
    result = run_in_process(store, write_corpus(tmp_path / "boots.tsv", pairs), *settings, until="train")
    boots = [zh for zh, en in pairs if "boots" in en][:30]
    written = Translator(result.stages["train"].artifact.path / "model").translate_batch(boots)
    assert sum("boots" in text for text in written) >= 25
    assert "Fine-tuned from opus-zh-en" in (result.stages["train"].artifact.path / "model/README.md").read_text("utf-8")


def test_a_vocabulary_that_is_trained_on_gives_back_the_punctuation_of_its_corpus(marian, store, tmp_path):
    corpus = write_corpus(tmp_path / "a.tsv", [(f"你，{zh}", f"You, {en}") for zh, en in toy_pairs(200)])
    shape = [f"model.{name}=auto" for name in ("encoder_layers", "decoder_layers", "width", "heads", "feed_forward")]
    stages = run_in_process(store, corpus, f"train.init_from={marian}", "train.replay=0", *shape, until="vocab").stages
    chinese = load_tokenizer(stages["vocab"].artifact.path, "zh")
    assert "," in chinese.split("你，我") and chinese.decode(chinese.encode(["你，我"])) == ["你，我"]


def test_a_pickle_is_read_as_weights_and_never_run(marian, copy, tmp_path):
    (copy / "model.safetensors").unlink()
    torch.save(MarianMTModel.from_pretrained(marian).state_dict(), copy / "pytorch_model.bin")
    assert Translator(copy).translate_batch(UNSEEN["zh"]) == Translator(marian).translate_batch(UNSEEN["zh"])

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (copy / "pytorch_model.bin").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(HanyingError, match="holds more than weights"):
        find_model(copy, None)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config.json", {"scale_embedding": False}, "scale_embedding = false"),
        ("config.json", {"activation_function": "gelu"}, "the activation gelu"),
        ("config.json", {"d_model": 64}, "no usual Marian model"),
        ("tokenizer_config.json", {"target_lang": "deu"}, "between Chinese and English"),
        ("source.spm", None, "has no source.spm"),
    ],
)
def test_what_cannot_be_loaded_faithfully_is_refused(copy, file, change, cause):
    if change:
        (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | change))
    else:
        (copy / file).unlink()
    with pytest.raises(HanyingError, match=cause):
        find_model(copy, None)


def test_it_comes_from_the_hub_and_then_works_without_it(marian, store, tmp_path):
    hub, commit, repo = CorpusServer(), "c" * 40, "Helsinki-NLP/opus-mt-zh-en"
    files = {file.name: file.read_bytes() for file in marian.iterdir()} | {"pytorch_model.bin": b"not needed"}
    about = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
    tree = [{"type": "file", "path": name, "size": len(data), "oid": "0" * 40} for name, data in files.items()]
    hub.files = {f"/api/models/{repo}/revision/main": about, f"/api/models/{repo}/tree/{commit}": tree}
    hub.files |= {f"/{repo}/resolve/{commit}/{name}": data for name, data in files.items()}
    options = {
        "store": store.root,
        "env": {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")},
    }
    command = "translate", "--src", UNSEEN["zh"][0], "--model"
    expected = Translator(marian).translate(UNSEEN["zh"][0]) + "\n"
    assert hanying(*command, f"hf://{repo}", **options).stdout == expected
    assert not any("pytorch_model" in target for target, _, _ in hub.requests)
    assert "Cannot fetch hf://no/such" in hanying(*command, "hf://no/such", check=False, **options).stderr
    hub.stop()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        options["env"]["HF_ENDPOINT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert hanying(*command, f"hf://{repo}", **options).stdout == expected
    assert hanying(*command, f"hf://{repo}", **options).stdout == expected
