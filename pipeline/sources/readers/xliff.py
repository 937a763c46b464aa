"""XLIFF 1.2 and 2, also as Trados, memoQ and Phrase write it: a pair for each confirmed segment."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, groupby

from hanying.pipeline.sources.readers.bilingual import Unit, oriented
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.inline import InlineCodes
from hanying.pipeline.sources.readers.markup import XML_LANG, Element, attribute, elements, local_name, text_of
from hanying.pipeline.sources.readers.rows import Batches, Pair, in_batches

log = logging.getLogger(__name__)

Segment = tuple[Element, Element, bool]  # a source, its target, and whether that is confirmed

UNFINISHED = re.compile(r"^(new|initial)$|needs-|reject|draft|fuzzy|pre-?translat|machine|\bmt\b", re.IGNORECASE)
SUGGESTED = re.compile(r"suggestion|needs-|fuzzy|draft|machine|\bmt\b", re.IGNORECASE)
SIGNED_OFF = ("final", "signed-off", "reviewed")
TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
MEMOQ_CONFIRMED = re.compile(r"Confirmed$|^Proofread$")


def read_xliff(document: Document) -> Batches:
    def pairs() -> Iterator[Pair]:
        refusal, has_pairs = None, False
        for declared, group in groupby(_confirmed_units(document), key=lambda item: item[0]):
            try:
                yield from oriented(document, (unit for _, unit in group), *declared)
                has_pairs = True
            except NoPairsError as error:  # one file may hold several languages
                refusal = error
        if not has_pairs:
            raise refusal or NoPairsError(f"{document} has no finished translation. Confirm its segments first.")

    return in_batches(pairs())


def _confirmed_units(document: Document) -> Iterator[tuple[tuple[str, str], Unit]]:
    unconfirmed = 0
    for unit in elements(document, "trans-unit", "unit"):
        if not is_for_translation(unit):
            continue
        original_data = {data.get("id"): text_of(data) for data in unit.iterfind("{*}originalData/{*}data")}
        for source, target, is_confirmed in _version_2(unit) if local_name(unit) == "unit" else _version_1(unit):
            codes = InlineCodes(original_data)
            texts = codes.text_of(source), codes.text_of(target)
            if not "".join(target.itertext()).strip():
                continue
            if is_confirmed:
                declared = (
                    inherited(unit, "source-language", "srcLang"),
                    target.get(XML_LANG) or inherited(unit, "target-language", "trgLang"),
                )
                yield declared, (source.sourceline, *texts)
            unconfirmed += not is_confirmed
    if unconfirmed:
        log.info("%s: left out %s segment(s) that are not confirmed", document, f"{unconfirmed:,}")


def _version_2(unit: Element) -> Iterator[Segment]:
    for segment in unit.iterfind("{*}segment"):
        source, target = segment.find("{*}source"), segment.find("{*}target")
        if source is not None and target is not None:
            yield source, target, is_finished(segment.get("state", ""), segment.get("subState", ""))


def _version_1(unit: Element) -> Iterator[Segment]:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    if source is None or target is None:
        return
    is_confirmed = is_unit_confirmed(unit, target)
    in_trados = {seg.get("id"): seg.get("conf") in TRADOS_CONFIRMED for seg in unit.iterfind("{*}seg-defs/{*}seg")}
    sources, targets = marked_segments(unit.find("{*}seg-source")), marked_segments(target)
    if not (sources and targets):
        yield source, target, is_confirmed and all(in_trados.values())
    for name, segment in sources.items():
        if name in targets:
            yield segment, targets[name], is_confirmed and in_trados.get(name, not in_trados)


def is_for_translation(unit: Element) -> bool:
    return inherited(unit, "translate") != "no" and unit.get("restype") != "x-gettext-domain-header"


def marked_segments(holder: Element | None) -> dict[str, Element]:
    marks = [] if holder is None else [mark for mark in holder.iter("{*}mrk") if mark.get("mtype") == "seg"]
    # Trados calls the halves of a split segment "3 a" and "3 b", and escapes the space here.
    return {mark.get("mid", str(number)).replace("_x0020_", " "): mark for number, mark in enumerate(marks)}


def is_unit_confirmed(unit: Element, target: Element) -> bool:
    if in_memoq := unit.get("{MQXliff}status"):
        return bool(MEMOQ_CONFIRMED.search(in_memoq))
    if unit.get("approved") == "no" or attribute(unit, "confirmed") in ("0", "false"):  # the second is Phrase's
        return False
    return is_finished(target.get("state", ""), target.get("state-qualifier", ""), unit.get("approved") == "yes")


def is_finished(state: str, qualifier: str, is_approved: bool = False) -> bool:
    """A machine's or a memory's suggestion counts once someone has signed it off."""
    if UNFINISHED.search(state) or "reject" in qualifier.lower():
        return False
    return is_approved or state in SIGNED_OFF or not SUGGESTED.search(qualifier)


def inherited(element: Element, *attributes: str) -> str:
    values = (holder.get(name) for holder in chain([element], element.iterancestors()) for name in attributes)
    return next(filter(None, values), "")
