"""Translating a file with a function in place of a model, and small files of each format."""

import html
import io
import json
import subprocess
import zipfile

import openpyxl
import polib

from hanying.pipeline.text.spans import rewrite_prose
from hanying.pipeline.translate.documents.formats import rewrite
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.prose.texts import Translation

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def passages_of(name, content):
    rewrite(content if isinstance(content, bytes) else content.encode(), translate := Translate(name))
    return [passage.text for passage in translate.passages]


def shout(text):
    return rewrite_prose(text, str.upper)


def translated(name, content, change=shout, target="zh", origin="model"):
    """Text for text, and bytes for bytes. `change` is a function or a table."""
    change = change if callable(change) else change.__getitem__
    known = {text: Translation(change(text), origin, 1, []) for text in passages_of(name, content)}
    written = rewrite(content if isinstance(content, bytes) else content.encode(), Translate(name, target, known))
    return written if isinstance(content, bytes) else written.decode()


def docx(body):
    package = "http://schemas.openxmlformats.org/package/2006"
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{package}/content-types"><Default Extension="rels" ContentType='
        f'"application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" '
        f'ContentType="{main}"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{package}/relationships"><Relationship Id="r1" '
        f'Type="{RELATIONS}/officeDocument" Target="word/document.xml"/></Relationships>',
        "word/document.xml": f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>',
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>\n{content}')
    return buffer.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{html.escape(text)}</w:t></w:r>'


def saved(workbook):
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def converted_by_libreoffice(path, kind):
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", path.parent, path]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return path.with_suffix(f".{kind.partition(':')[0]}").read_text(encoding="utf-8-sig")


def _po(texts):
    catalogue = polib.POFile()
    catalogue.extend(polib.POEntry(msgid=text) for text in texts)
    return str(catalogue)


def _xlsx(texts):
    workbook = openpyxl.Workbook()
    for text in texts:
        workbook.active.append([text, 1.5])
    return saved(workbook)


def _each(template, texts, escape=lambda text: html.escape(text, quote=False)):
    return "".join(template.format(number, escape(text)) for number, text in enumerate(texts, 1))


def _in_android(text):
    return html.escape(text, quote=False).replace("'", "\\'").replace('"', '\\"')


ASS = "[Script Info]\n\n[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
# For each format, a file with these texts in it.
FILES = {
    "a.txt": lambda texts: _each("  {1}\r\n\r\n", texts, str),
    "a.md": lambda texts: _each("{0}. {1}\n\n   ```\n   code\n   ```\n", texts, str),
    "a.html": lambda texts: _each("<P class=a{0}>{1}<hr>\n", texts),
    "a.po": _po,
    "a.xlf": lambda texts: '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>'.format(
        _each('<trans-unit id="{0}"><source>{1}</source></trans-unit>', texts)
    ),
    "b.xlf": lambda texts: '<xliff version="2.0" srcLang="en"><file id="f">{}</file></xliff>'.format(
        _each('<unit id="{0}"><segment><source>{1}</source></segment></unit>', texts)
    ),
    "a.ts": lambda texts: "<TS><context>{}</context></TS>".format(
        _each('<message><source>{1}</source><translation type="unfinished"/></message>', texts)
    ),
    "a.json": lambda texts: json.dumps({"menu": dict(enumerate(texts)), "size": 1.50}, indent=3, ensure_ascii=False),
    "a.xml": lambda texts: "<resources>{}</resources>".format(
        _each('<string name="s{0}">{1}</string>', texts, _in_android)
    ),
    "a.srt": lambda texts: _each("{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n", texts, str),
    "a.vtt": lambda texts: (
        "WEBVTT\n\nNOTE kept\n\n" + _each("c{0}\n00:0{0}.000 --> 00:0{0}.900 line:0\n{1}\n\n", texts)
    ),
    "a.ass": lambda texts: ASS + _each("Dialogue: 0,0:00:0{0}.00,0:00:0{0}.90,Default,Tom,0,0,0,,{1}\n", texts, str),
    "a.csv": lambda texts: _each('"{0}";"{1}"\r\n', texts, lambda text: text.replace('"', '""')),
    "a.tsv": lambda texts: _each("{0}\t{1}\n", texts, str),
    "a.xlsx": _xlsx,
    "a.docx": lambda texts: docx("".join(f"<w:p>{run(text)}</w:p>" for text in texts)),
}
