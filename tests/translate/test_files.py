"""`hanying translate FILE`, and the direction that follows the text."""

import json
import logging
import shutil
import subprocess
import sys

import pytest

from hanying import Translator
from hanying.commands import translate as translate_command
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.names import Reign, set_default_name, set_promoted
from hanying.pipeline.system.files import files_under
from hanying.pipeline.translate import files
from support.commands import hanying
from support.documents import FILES, passages_of
from support.models import call
from support.toy import toy_pairs, write_corpus

ZH, EN = map(list, zip(*toy_pairs(3), strict=True))


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def contents_of(folder):
    return {name: path.read_bytes() for name, path in files_under(folder).items()}


@pytest.fixture
def translate(models, capsys):
    def translate(*arguments):
        call(translate_command, *arguments, "--model", models("subwords", "ctranslate2"))
        return capsys.readouterr().out

    return translate


def test_a_folder_of_every_format_goes_to_a_folder(models, tmp_path):
    others = {"sub/logo.png": b"\x89PNG", "code.ts": "let 书 = 1;".encode()}
    contents = {f"sub/{name}": make(ZH) for name, make in FILES.items()} | others | {".git/a.txt": ZH[0]}
    folder, model = write(tmp_path / "文档", contents), models("subwords", "ctranslate2")
    for _ in range(2):  # its own output is not taken for input
        done = hanying("translate", folder, "--out", folder / "en", "--model", model, "--json")
    written = contents_of(folder / "en")
    assert written.keys() == contents.keys() - {".git/a.txt"} and others.items() <= written.items()
    for name in FILES:
        content = written[f"sub/{name}"]
        assert passages_of(name, content) == EN or all(text.encode() in content for text in ZH + EN), name
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["source"], row["text"]) for row in rows] == toy_pairs(3) * len(FILES)
    assert {"file": str(folder / "sub/a.xlsx"), "place": "Sheet!A2", "origin": "model", "flags": []}.items() <= next(
        row for row in rows if row["file"].endswith("xlsx") and row["source"] == ZH[1]
    ).items()


def test_a_run_ends_with_the_lines_to_check_first(translate, tmp_path, caplog):
    write(tmp_path, {"a.txt": f"{ZH[0]}\n{ZH[1]}\n我喜欢1987红色的书。\x1b[2J\n"})
    memory = write_corpus(tmp_path / "memory.tsv", [(ZH[1], "As it was.")])
    with caplog.at_level(logging.INFO, "hanying"):
        assert translate(tmp_path / "a.txt", "--memory", memory).splitlines()[:2] == [EN[0], "As it was."]
    summary, _, first, *_ = caplog.messages[-1].splitlines()
    assert summary == "Passages: 2 by the model, 1 from the memory, 0 copied. Flagged: 1."
    assert "a.txt, line 3" in first and "a number was placed by rule" in first
    assert "\x1b" not in caplog.messages[-1]


def test_the_input_is_overwritten_only_when_asked(translate, tmp_path):
    path = write(tmp_path, {"a.md": f"# {ZH[0]}\n"}) / "a.md"
    (tmp_path / "link.md").symlink_to(path)
    for source, out in [(path, path), (path, tmp_path / "link.md"), (path, tmp_path), (tmp_path, tmp_path)]:
        with pytest.raises(HanyingError, match="is an input"):
            translate(source, "--out", out)
    path.chmod(0o600)
    translate(path, "--out", f"{tmp_path}/new/")
    assert (tmp_path / "new/a.md").read_text() == f"# {EN[0]}\n"
    translate(tmp_path / "link.md", "--in-place")
    assert (path.read_text(), path.stat().st_mode & 0o777) == (f"# {EN[0]}\n", 0o600)


def test_the_output_appears_whole_or_not_at_all(translate, tmp_path, monkeypatch):
    folder = write(tmp_path / "in", {"a.txt": ZH[0], "b/b.txt": ZH[1], "c.json": "{"})
    write(tmp_path / "out", {"a.txt": "old"})
    with pytest.raises(HanyingError, match=r"c\.json, line 1"):
        translate(folder, "--out", tmp_path / "out")
    (folder / "c.json").rename(folder / "c.bin")

    def disk_is_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(files.shutil, "copy", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        translate(folder, "--out", tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == [tmp_path / "out/a.txt"]
    assert contents_of(tmp_path / "out") == {"a.txt": b"old"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("你好", "give it after --src"),
        ("a.md --out a.docx", "keeps its format"),
        ("a.md b/a.md --out out", "which is taken"),
        ("a.md b/a.md", "Give --out"),
        ("b --out a.md", "has to be a folder"),
        ("--src 你好 --out b.md", "need a FILE"),
        ("en.md --out zh.md", "The text is English.*--lang en2zh"),
        ("--src Hello", "The text is English"),
    ],
)
def test_mistakes_are_named(translate, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(write(tmp_path, {"a.md": ZH[0], "b/a.md": ZH[1], "en.md": EN[0]}))
    with pytest.raises(HanyingError, match=message):
        translate(*arguments.split())


def test_lines_as_json_and_a_stream_in_the_wrong_language(models):
    command = ["translate", "--model", models("subwords", "ctranslate2")]
    done = hanying(*command, "--json", stdin=f"{EN[0]}\n{EN[1]}\n{ZH[0]}\n")
    copied, _, modelled = map(json.loads, done.stdout.splitlines())
    assert copied == {"text": EN[0], "origin": "copied", "confidence": 1, "flags": []}
    assert (modelled["text"], modelled["origin"]) == (EN[0], "model") and 0.5 < modelled["confidence"] < 1
    wrong = hanying(*command, stdin=f"{EN[0]}\n", check=False)
    assert wrong.returncode == 1 and "The text is English" in wrong.stderr
    assert hanying(*command, "--lang", "zh2en", stdin=f"{EN[0]}\n").stdout == f"{EN[0]}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_closed_and_piped_standard_input(tmp_path):
    closed = subprocess.run(f"{sys.executable} -m hanying translate <&-", shell=True, capture_output=True, text=True)
    assert closed.returncode == 1 and closed.stderr.startswith("error: Standard input is closed")
    write(tmp_path, {"ref.en": "\n".join(EN)})
    done = hanying("score", "--hyp", "/dev/stdin", "--ref", tmp_path / "ref.en", "--lang", "zh2en", stdin="\n".join(EN))
    assert done.stdout.startswith("BLEU 100.00")


def test_the_direction_follows_the_text(models, tmp_path, monkeypatch, caplog):
    store = Store(tmp_path / "store")
    monkeypatch.setenv("HANYING_ARTIFACTS", str(store.root))
    for lang, name in {"zh2en": "subwords", "en2zh": "en2zh"}.items():
        folder = shutil.copytree(models(name), store.root / "train" / lang / "model")
        set_promoted(store, "toy", lang, Reign(Artifact(folder.parent), "by hand"))
        set_default_name(store, "toy", lang)
    translator = Translator()
    assert [translator.translate(text) for text in (ZH[0], EN[1])] == [EN[0], ZH[1]]
    assert list(translator.stream([*ZH, EN[0]])) == [*EN, EN[0]]
    assert Translator(lang="en2zh").translate(ZH[0]) == ZH[0] and not caplog.messages
    assert Translator(models("en2zh")).translate(ZH[0]) == ZH[0] and "The text is Chinese" in caplog.text
    passages = translator.translate_file(write(tmp_path, {"a.txt": ZH[0]}) / "a.txt", tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_text() == passages[0].text == EN[0]
    assert hanying("translate", "--src", ZH[0]).stdout == f"{EN[0]}\n"
    assert "zh2en" in hanying("inspect", "--src", ZH[0], "--out", tmp_path / "a.html").stderr
