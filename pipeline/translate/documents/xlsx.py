"""Excel workbooks. Only their strings are rewritten, so no cell can become a formula, and charts and styles stay."""

import re
from collections.abc import Iterator

from openpyxl.utils.escape import unescape

from hanying.pipeline.sources.readers.markup import XML_SPACE, Element, attribute, text_of
from hanying.pipeline.translate.documents.office import Package, Run, rewrite_runs
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.trees import NOT_IN_XML, descendants

SHARED_STRINGS = "xl/sharedStrings.xml"
QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def rewrite_xlsx(data: bytes, translate: Translate) -> bytes:
    package = Package(data, translate.name, "xl/workbook.xml")
    shared = list(descendants(package.tree(SHARED_STRINGS), "si")) if SHARED_STRINGS in package.parts else []
    sheets, places = dict(_sheets(package)), dict[Element, str]()
    for name, sheet in sheets.items():
        for cell in sheet.iter("{*}c"):
            if cell.get("t") == "s" and (number := cell.findtext("{*}v", "")).isdigit() and int(number) < len(shared):
                places.setdefault(shared[int(number)], f"{name}!{cell.get('r', '')}")
            elif (string := cell.find("{*}is")) is not None:
                places[string] = f"{name}!{cell.get('r', '')}"
    relied_on = {unescape(text).casefold() for text in _relied_on(package, list(sheets.values()))}
    for string, place in places.items():
        if unescape(text_of(string)).casefold() not in relied_on:
            _rewrite(string, translate, place)
    return package.packed()


def _sheets(package: Package) -> Iterator[tuple[str, Element]]:
    links = package.tree("xl/_rels/workbook.xml.rels") if "xl/_rels/workbook.xml.rels" in package.parts else ()
    parts = {link.get("Id"): f"xl/{link.get('Target', '').removeprefix('/xl/')}" for link in links}
    for sheet in package.tree("xl/workbook.xml").iter("{*}sheet"):
        if (part := parts.get(attribute(sheet, "id"))) in package.parts:
            yield sheet.get("name"), package.tree(part)


def _relied_on(package: Package, sheets: list[Element]) -> Iterator[str]:
    """A table needs its headings as they are, and a formula or a list of choices the texts that it names."""
    for part in package.parts:
        if re.fullmatch(r"xl/tables/[^/]+\.xml", part):
            columns = package.tree(part).iter("{*}tableColumn")
            yield from (column.get(label, "") for column in columns for label in ("name", "totalsRowLabel"))
    for formula in (one for sheet in sheets for one in sheet.iter("{*}f", "{*}formula", "{*}formula1")):
        for text in QUOTED.findall(formula.text or ""):
            yield from (text.replace('""', '"'), *(text.split(",") if formula.tag.endswith("1") else ()))


def _rewrite(string: Element, translate: Translate, place: str) -> None:
    if (plain := string.find("{*}t")) is not None:
        if (new := translate(plain.text or "", place)) != (plain.text or ""):
            plain.text, string[:] = NOT_IN_XML.sub("", new), [plain]  # without the reading of the old text
            plain.set(XML_SPACE, "preserve")
        return
    runs = [Run(run.find("{*}rPr"), run.findtext("{*}t", "")) for run in string.iterfind("{*}r")]
    if content := rewrite_runs(string, runs, translate, place):
        string[:] = content
