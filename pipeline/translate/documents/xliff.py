"""XLIFF 1.2 and 2, also from Trados and memoQ. A segment is finished if reading it as a corpus would give a pair."""

from copy import deepcopy

from lxml import etree

from hanying.pipeline.sources.readers.inline import STAND_INS, is_deleted
from hanying.pipeline.sources.readers.markup import XML_LANG, XML_SPACE, Element, attribute, local_name, text_of
from hanying.pipeline.sources.readers.tag_shapes import CLOSING, OPENING
from hanying.pipeline.sources.readers.xliff import (
    TRADOS_CONFIRMED,
    is_finished,
    is_for_translation,
    is_unit_confirmed,
    marked_segments,
)
from hanying.pipeline.translate.documents.passages import Translate, UnsupportedError
from hanying.pipeline.translate.documents.trees import (
    Part,
    add_after,
    copy_content,
    descendants,
    parse_xml,
    read_mixed,
    serialised,
    write_mixed,
)

MEMOQ_STATUS = "{MQXliff}status"
PROTECTED = "protected"


def rewrite_xliff(text: str, translate: Translate) -> str:
    root = parse_xml(text, translate.name)
    if local_name(root) != "xliff":
        raise UnsupportedError(f"{translate.name} is XML, but not XLIFF.")
    for unit in descendants(root, "trans-unit", "unit"):
        if is_for_translation(unit) and attribute(unit, "locked") not in ("locked", "true"):
            (_version_2 if local_name(unit) == "unit" else _version_1)(unit, translate)
    return serialised(root, text)


def _version_2(unit: Element, translate: Translate) -> None:
    root = unit.getroottree().getroot()
    for segment in unit.iterfind("{*}segment"):
        source, target = segment.find("{*}source"), segment.find("{*}target")
        state = segment.get("state", "")
        if source is None or (_is_written(source, target, state) and is_finished(state, segment.get("subState", ""))):
            continue
        root.set("trgLang", translate.target_tag(root.get("trgLang")))
        needs_review = _fill(source, add_after(source, "target") if target is None else target, translate)
        segment.set("state", "translated")
        _set(segment, "subState", "hanying:machine-needs-review" if needs_review else None)


def _version_1(unit: Element, translate: Translate) -> None:
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    if source is None:
        return
    in_trados = {seg.get("id"): seg for seg in unit.iterfind("{*}seg-defs/{*}seg")}
    is_confirmed = _is_written(source, target, _state(unit, target)) and is_unit_confirmed(unit, target)
    sources, written = marked_segments(segmented), marked_segments(target)
    if is_confirmed and not (in_trados and written):
        return
    wanted = [name for name in sources if name not in written or not _is_settled(in_trados.get(name), written[name])]
    if sources and not wanted:
        return
    holder = next(unit.iterancestors("{*}file"), unit)
    holder.set("target-language", tag := translate.target_tag(holder.get("target-language")))
    target = add_after(source if segmented is None else segmented, "target") if target is None else target
    if target.get(XML_LANG):
        target.set(XML_LANG, tag)
    if sources.keys() - written.keys():
        copy_content(segmented, target)
        for name, segment in marked_segments(target).items():
            if name not in wanted:
                copy_content(written[name], segment)
        written = marked_segments(target)
    reviews = {name: _fill(sources[name], written[name], translate) for name in wanted}
    needs_review = any(reviews.values()) if sources else _fill(source, target, translate)
    for name in reviews.keys() & in_trados.keys():
        in_trados[name].attrib.update({"conf": "Draft", "origin": "mt"} if reviews[name] else {"conf": "Translated"})
    if unit.get(MEMOQ_STATUS):
        unit.set(MEMOQ_STATUS, "MachineTranslated" if needs_review else "PreTranslated")
    elif not in_trados:
        target.set("state", "needs-review-translation" if needs_review else "translated")
        _set(target, "state-qualifier", "mt-suggestion" if needs_review else None)
        _set(unit, "approved", None)


def _state(unit: Element, target: Element | None) -> str:
    in_tool = unit.get(MEMOQ_STATUS) or attribute(unit, "confirmed")
    return unit.get("approved") or in_tool or ("" if target is None else target.get("state", ""))


def _is_written(source: Element, target: Element | None, state: str) -> bool:
    """Some tools start a target as a copy of its source, with no state."""
    if target is None or not (text_of(target).strip() or len(target)):
        return False
    return bool(state) or text_of(target) != text_of(source)


def _is_settled(in_trados: Element | None, target: Element) -> bool:
    if in_trados is None:
        return False
    return in_trados.get("locked") == "true" or (in_trados.get("conf") in TRADOS_CONFIRMED and bool(text_of(target)))


def _fill(source: Element, target: Element, translate: Translate) -> bool:
    """Returns whether it needs review."""
    first = len(translate.passages)
    if space := source.get(XML_SPACE):  # the two must agree
        target.set(XML_SPACE, space)
    if parts := read_mixed(_with_protected_stretches(source), _part_of).translated(translate, source.sourceline):
        write_mixed(target, parts)
        etree.strip_tags(target, PROTECTED)
    else:
        copy_content(source, target)
    return translate.needs_review(first)


def _with_protected_stretches(source: Element) -> Element:
    """A copy in which all from an <sm translate="no"/> to its <em/> is one element."""
    copy = deepcopy(source)
    for start in copy.findall(".//{*}sm[@translate='no']"):
        following = list(start.itersiblings())
        if ends := [number for number, one in enumerate(following) if one.get("startRef") == start.get("id")]:
            stretch, end = [start, *following[: ends[0] + 1]], following[ends[0]]
            start.addprevious(whole := start.makeelement(PROTECTED))
            whole.tail, end.tail = end.tail, None
            whole.extend(stretch)
    return copy


def _part_of(element: Element) -> Part:
    name = local_name(element)
    if is_deleted(element):
        return "nothing"
    if name in ("g", "pc", "mrk") and element.get("mtype") != "protected" and element.get("translate") != "no":
        return "holder"
    if element.get("ctype") == "lb" or element.get("subType") == "xlf:lb":
        return "break"
    shape = {"sm": OPENING, "em": CLOSING}.get(name) or STAND_INS.get(name)
    return "opening" if shape == OPENING else "closing" if shape == CLOSING else "word"


def _set(element: Element, name: str, value: str | None) -> None:
    element.attrib.pop(name, None)
    if value:
        element.set(name, value)
