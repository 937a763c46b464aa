"""Word documents: the body, tables, text boxes, headers, footers, notes and comments."""

import re
from collections.abc import Iterator
from copy import deepcopy

from hanying.pipeline.sources.readers.markup import Element, attribute, local_name
from hanying.pipeline.translate.documents.inline import Role
from hanying.pipeline.translate.documents.office import Package, Run, rewrite_runs
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.trees import descendants

PARTS = re.compile(r"word/(document|header|footer|footnotes|endnotes|comments)(\d*)\.xml")
HOLDERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "fldSimple")
# They take no room, so they go to the paragraph's ends rather than cut a sentence up.
FIRST = ("pPr", "bookmarkStart", "commentRangeStart", "permStart")
LAST = ("bookmarkEnd", "commentRangeEnd", "permEnd", "del", "moveFrom")
LEFT_OUT = ("proofErr", "lastRenderedPageBreak", "softHyphen", "rPr")  # Word works these out again
ROLES: dict[str, Role] = {"tab": "break", "br": "break", "cr": "break", "ptab": "break", "sym": "word", "oMath": "word"}


def rewrite_docx(data: bytes, translate: Translate) -> bytes:
    package = Package(data, translate.name, "word/document")
    for part in filter(None, map(PARTS.fullmatch, package.parts)):
        where = "" if part[1] == "document" else f"{part[1]}{part[2]}, "
        paragraphs = list(enumerate(descendants(package.tree(part[0]), "p"), 1))
        # A text box is inside a paragraph, and has to be done before that is copied.
        for number, paragraph in sorted(paragraphs, key=lambda one: -len(list(one[1].iterancestors("{*}p")))):
            controls = (one for one in paragraph.iter("{*}sdtContent") if next(one.iterancestors("{*}p")) is paragraph)
            for holder in (*reversed(list(controls)), paragraph):
                _rewrite(holder, translate, f"{where}paragraph {number}")
    return package.packed()


def _rewrite(paragraph: Element, translate: Translate, place: str) -> None:
    first, last = list[Element](), list[Element]()
    if content := rewrite_runs(paragraph, _with_fields_whole(_runs(paragraph, first, last)), translate, place):
        paragraph[:] = [*first, *content, *last]


def _runs(holder: Element, first: list[Element], last: list[Element]) -> Iterator[Run]:
    for child in holder:
        name = local_name(child)
        if name in ("smartTagPr", "customXmlPr"):
            continue  # they are copied with their holder
        if name in FIRST + LAST:
            (first if name in FIRST else last).append(child)
        elif name in HOLDERS:
            yield Run(None, child, "opening", holds_runs=True)
            yield from _runs(child, first, last)
            yield Run(None, child, "closing", holds_runs=True)
        elif name == "r":
            yield from _parts_of(child)
        elif name not in LEFT_OUT:
            yield Run(None, [deepcopy(child)], ROLES.get(name, "word" if name == "sdt" else "ornament"))


def _parts_of(run: Element) -> Iterator[Run]:
    properties = run.find("{*}rPr")
    for child in run:
        name = local_name(child)
        if name in ("t", "noBreakHyphen"):
            yield Run(properties, (child.text or "") if name == "t" else "-")
        elif name == "ruby":  # a reading such as pinyin, which would not fit the translation
            for base in child.iterfind("{*}rubyBase/{*}r"):
                yield from _parts_of(base)
        elif name not in LEFT_OUT:
            alone = run.makeelement(run.tag, run.attrib, run.nsmap)
            alone.extend(deepcopy(one) for one in (properties, child) if one is not None)
            yield Run(None, [alone], ROLES.get(name, "ornament"))


def _with_fields_whole(runs: Iterator[Run]) -> list[Run]:
    """A field's start and instruction open it, and its end closes it. What it shows is text."""
    whole: list[Run] = []
    in_instruction = False
    for run in runs:
        is_element = bool(run.role) and not run.holds_runs
        mark = run.content[0].find("{*}fldChar") if is_element else None
        kind = None if mark is None else attribute(mark, "fldCharType")
        if in_instruction and is_element and whole[-1].role == "opening" and not whole[-1].holds_runs:
            whole[-1] = Run(None, whole[-1].content + run.content, "word" if kind == "end" else "opening")
        else:
            whole.append(run._replace(role="closing" if kind == "end" else "opening") if kind else run)
        in_instruction = kind == "begin" or (in_instruction and not kind)
    return whole
