"""Plain text is found in whatever holds it."""

import gzip
import io
import json
import textwrap

import openpyxl
import polars as pl
import pytest

from hanying.pipeline.config.data import Source
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.fetch import fetch_texts
from hanying.pipeline.stages.synthesise.monolingual import languages_in, sentences_in
from hanying.pipeline.stages.synthesise.variations import variations
from support.corpora import save, zipped

ENGLISH = [
    "The committee met on Monday to talk about the new harbour and its cost.",
    "Nobody had expected that the work would take so many years to finish.",
    "In the end they agreed to ask the town for its opinion before the winter.",
]
CHINESE = ["委员会星期一开会讨论新港口。", "谁也没想到这项工程要这么多年。", "最后他们同意先征求镇上的意见。"]
LINES = "".join(f"{text}\n" for text in ENGLISH)
PAIRS = list(zip(CHINESE, ENGLISH, strict=True))


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("id", "text"), *enumerate(ENGLISH)]:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def parquet():
    pl.DataFrame({"id": [1, 2, 3], "text": ENGLISH}).write_parquet(content := io.BytesIO())
    return content.getvalue()


def word_document():
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in ENGLISH)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": document})


FILES = {
    "a.txt": LINES,
    "windows.txt": LINES.replace("\n", "\r\n").encode("utf-16"),
    "paragraph.txt": " ".join(ENGLISH),
    "wrapped.txt": textwrap.fill(" ".join(ENGLISH[:2]), 64) + "\n\n" + textwrap.fill(ENGLISH[2], 64) + "\n",
    "a.txt.gz": gzip.compress(LINES.encode()),
    "a.zip": zipped({"docs/one.md": ENGLISH[0], "two.txt": "\n".join(ENGLISH[1:]), "logo.png": b"\0" * 99}),
    "a.md": f"# {ENGLISH[0]}\n\n```\nsome code here\n```\n\n- {ENGLISH[1]}\n- {ENGLISH[2]}\n",
    "a.html": "<script>var some = code</script>" + "".join(f"<p>{text}</p>" for text in ENGLISH),
    "a.docx": word_document(),
    "a.csv": "id,text\n" + "".join(f'{number},"{text}"\n' for number, text in enumerate(ENGLISH)),
    "semicolons.csv": "id;text\n" + "".join(f"{number};{text}\n" for number, text in enumerate(ENGLISH)),
    "pairs.tsv": "".join(f"{zh}\t{en}\n" for zh, en in PAIRS),
    "a.jsonl": "".join(json.dumps({"id": "a-1", "text": text}) + "\n" for text in ENGLISH),
    "a.json": json.dumps(ENGLISH),
    "a.xlsx": workbook(),
    "a.parquet": parquet(),
    "a.srt": "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(ENGLISH, 1)),
    "a.po": "".join(f'msgid "{en}"\nmsgstr "{zh}"\n\n' for zh, en in PAIRS),
}


@pytest.fixture
def source(store, tmp_path):
    def source(files, path=None, **options):
        first, *_ = save(tmp_path / "in", files)
        return fetch_texts((Source(path=str(path or first), **options),), store)[0]

    return source


def read(source, language):
    return [text.strip() for batch in sentences_in(source, language) for text in batch["text"]]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_sentences(source, name):
    assert read(source({name: FILES[name]}), "en") == ENGLISH


def test_a_folder_gives_its_documents_in_either_language_up_to_a_limit(source, tmp_path):
    files = {"a.md": FILES["a.md"], "b.txt": "\n".join(CHINESE).encode("gb18030"), "c.xml": "<a>Not prose</a>"}
    folder = source(files, tmp_path / "in")
    assert (read(folder, "zh"), read(folder, "en"), languages_in([folder])) == (CHINESE, ENGLISH, ["zh", "en"])
    assert read(source(files, tmp_path / "in", limit=2), "en") == ENGLISH[:2]


def test_commas_and_no_break_spaces_in_one_column_are_text(source):
    lines = ["Yes, I think so.", "It\u00a0is\u00a0late.", "We left early."]
    assert read(source({"a.csv": "\n".join(["text", *lines])}), "en") == lines


def test_a_file_takes_no_partner_from_beside_it(source):
    assert languages_in([source({"news.en": LINES, "news.zh": "\n".join(CHINESE)})]) == ["en"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "12\n34\n", "no Chinese or English text"),
        ("a.pdf", "%PDF", "Save it as"),
        ("a.txt", b"\0\1" * 500, "binary"),
    ],
)
def test_a_file_without_text_is_refused_with_the_cause(source, name, content, cause):
    with pytest.raises(HanyingError, match=cause):
        read(source({name: content}), "en")


def test_variations_are_new_sentences_made_of_two_halves():
    made = variations(["我想去北京。", "他们不想去学校。"], "zh", 50)
    assert sorted(made) == ["他们不想去北京。", "我想去学校。"]
