"""gettext catalogues and templates. What the machine wrote is marked fuzzy."""

import re

import polib

from hanying.pipeline.sources.readers.catalogues import is_credits, parse_gettext
from hanying.pipeline.translate.documents.passages import Translate

PLURAL_FORMS = {"zh": "nplurals=1; plural=0;", "en": "nplurals=2; plural=(n != 1);"}
CONTROL = re.compile("[\x01-\x08\x0e-\x1f\x7f]")
# msgfmt insists on these.
HEADER = {
    "Project-Id-Version": "",
    "PO-Revision-Date": "",
    "Last-Translator": "",
    "Language-Team": "",
    "MIME-Version": "1.0",
    "Content-Transfer-Encoding": "8bit",
}


def rewrite_gettext(text: str, translate: Translate) -> str:
    catalogue = parse_gettext(text, translate.name)
    header, unfinished = catalogue.metadata, [entry for entry in catalogue if _is_unfinished(entry)]
    if unfinished:
        header |= HEADER | header
        header["Language"] = translate.target_tag(header.get("Language")).replace("-", "_")
        if not re.search(r"nplurals\s*=\s*[1-9]", header.get("Plural-Forms", "")):
            kept = (len(entry.msgstr_plural) for entry in catalogue.translated_entries() if entry.msgid_plural)
            header["Plural-Forms"] = PLURAL_FORMS["en" if max(kept, default=1) > 1 else translate.target]
    header["Content-Type"] = "text/plain; charset=UTF-8"
    for entry in unfinished:
        _fill(entry, int(re.findall(r"nplurals\s*=\s*(\d)", header["Plural-Forms"])[0]), translate)
    written = CONTROL.sub(lambda found: f"\\{ord(found[0]):03o}", str(catalogue))
    return written.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _is_unfinished(entry: polib.POEntry) -> bool:
    return not (entry.obsolete or entry.translated() or is_credits(entry))


def _fill(entry: polib.POEntry, forms: int, translate: Translate) -> None:
    first, line = len(translate.passages), entry.linenum or 1
    if entry.msgid_plural:
        # A language with one form uses it for every number, so it needs the plural's placeholders.
        sources = [entry.msgid, *[entry.msgid_plural] * (forms - 1)] if forms > 1 else [entry.msgid_plural]
        translations = {source: translate(source, line) for source in (entry.msgid, entry.msgid_plural)}
        entry.msgstr_plural = {number: translations[source] for number, source in enumerate(sources)}
    else:
        entry.msgstr = translate(entry.msgid, line)
    entry.flags = ["fuzzy"] * translate.needs_review(first) + [flag for flag in entry.flags if flag != "fuzzy"]
    entry.previous_msgid = entry.previous_msgid_plural = entry.previous_msgctxt = None
