"""What docx and xlsx share: a zip of XML parts, and text in runs that each have their own formatting."""

import io
import zipfile
from collections import Counter
from copy import deepcopy
from typing import Any, NamedTuple

from lxml import etree

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import DAMAGE, DamagedError
from hanying.pipeline.sources.readers.markup import XML_SPACE, Element, local_name
from hanying.pipeline.translate.documents.inline import Code, Inline, Role
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.trees import NOT_IN_XML, parse_xml, serialised

MOST_UNPACKED_BYTES, MOST_NODES = 2**30, 10_000_000
UNREADABLE: tuple[type[Exception], ...] = (*DAMAGE, RuntimeError)  # also encrypted, or packed in an unknown way
UNSEEN_PROPERTIES = ("lang", "noProof", "rFonts", "rFont", "charset", "family", "scheme", "szCs", "bCs", "iCs", "kern")


class Package:
    def __init__(self, data: bytes, name: str, main_part: str) -> None:
        self.name, self.trees = name, dict[str, Element]()
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise HanyingError(f"{name} has a password, or is in an old Office format. Save it anew, without one.")
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self.members = archive.infolist()
                if sum(member.file_size for member in self.members) > MOST_UNPACKED_BYTES:
                    raise HanyingError(
                        f"{name} unpacks to over {MOST_UNPACKED_BYTES // 2**20} MiB, which is the limit."
                    )
                self.parts = {member.filename: archive.read(member) for member in self.members}
        except UNREADABLE as error:
            raise DamagedError(name, error) from error
        if not any(part.startswith(main_part) for part in self.parts):
            raise HanyingError(f"{name} is a zip file, but not the kind of document that its name says.")
        if sum(content.count(b"<") for part, content in self.parts.items() if part.endswith(".xml")) > MOST_NODES:
            raise HanyingError(f"{name} has over {MOST_NODES:,} tags, which is the limit. Split it.")

    def tree(self, part: str) -> Element:
        """It is written back as it is changed."""
        if part not in self.trees:
            self.trees[part] = parse_xml(self.parts[part].decode("utf-8-sig", "replace"), f"{self.name} ({part})")
        return self.trees[part]

    def packed(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for member in self.members:
                content = self.parts[member.filename]
                if (root := self.trees.get(member.filename)) is not None:
                    content = serialised(root, content[:200].decode("utf-8-sig", "ignore").replace("\r", "")).encode()
                archive.writestr(member, content, compresslevel=1)
        return buffer.getvalue()


class Run(NamedTuple):
    """Text, or with a role what stands among it."""

    properties: Element | None
    content: Any  # the text, the element that holds runs, or a list of other elements
    role: Role | None = None
    holds_runs: bool = False


def rewrite_runs(holder: Element, runs: list[Run], translate: Translate, place: str) -> list[Element] | None:
    """The holder's new content, or None if nothing changes. Runs that look unlike the most get a pair of tags."""
    texts = [run for run in runs if not run.role]
    lengths = Counter[bytes]()
    for run in texts:
        lengths[_look(run)] += len(run.content)
    if not lengths:
        return None
    usual = max(texts, key=lambda run: (lengths[_look(run)], len(run.content)))
    inline, look, is_tagged = Inline[Run](), _look(usual), False
    for run in [*runs, Run(None, "", "break")]:
        new_look = _look(usual if run.role else run)
        if is_tagged and (run.role or new_look != look):
            inline.add("closing", usual)
            is_tagged = False
        look = new_look
        if not run.role:
            if not is_tagged and look != _look(usual):
                inline.add("opening", run)
                is_tagged = True
            inline.add_text(run.content)
        elif not isinstance(run.content, str):
            inline.add(run.role, run)
    parts = inline.translated(translate, place)
    return _elements(holder, parts, usual.properties) if parts else None


def _look(run: Run) -> bytes:
    seen = (
        one for one in (() if run.properties is None else run.properties) if local_name(one) not in UNSEEN_PROPERTIES
    )
    return repr([(one.tag, one.items()) for one in seen]).encode()


def _elements(holder: Element, parts: list[Code[Run] | str], usual: Element | None) -> list[Element]:
    namespace, properties = etree.QName(holder).namespace, usual
    parents = [holder.makeelement(holder.tag, nsmap=holder.nsmap)]
    for part in parts:
        if isinstance(part, str):
            run = etree.SubElement(parents[-1], f"{{{namespace}}}r")
            run.extend([] if properties is None else [deepcopy(properties)])
            etree.SubElement(run, f"{{{namespace}}}t", {XML_SPACE: "preserve"}).text = NOT_IN_XML.sub("", part)
        elif not part.content.role:
            properties = part.content.properties
        elif not part.content.holds_runs:
            parents[-1].extend(part.content.content)
        elif part.role == "opening":
            parents.append(etree.SubElement(parents[-1], part.content.content.tag, part.content.content.attrib))
            parents[-1].extend(deepcopy(one) for one in part.content.content[:1] if local_name(one).endswith("Pr"))
        else:
            parents.pop()
    return list(parents[0])
