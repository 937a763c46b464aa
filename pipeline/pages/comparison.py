"""The page of `hanying diff`."""

import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from hanying.pipeline.pages.analysis import Row
from hanying.pipeline.pages.render import render_page
from hanying.pipeline.store import Artifact
from hanying.pipeline.text.languages import HAN, source_and_target

MOST_MOVERS = 10
WORD = re.compile(rf"(?:(?![{HAN}])[\w'])+|.", re.DOTALL)

Runs = list[tuple[str, bool]]  # a text in parts, and whether the other translation lacks each


class Mover(NamedTuple):
    source: str
    reference: str
    old: Runs
    new: Runs
    gain: float  # in chrF


def comparison_page(old: Artifact, new: Artifact, rows: list[tuple[Row, Row]], **facts: Any) -> str:
    """`rows` has both models' translations of each sentence."""
    source, target = source_and_target(old.manifest.settings["lang"])
    by_gain = sorted((row for row in rows if row[0].chrf != row[1].chrf), key=lambda row: row[1].chrf - row[0].chrf)
    movers = {
        "gained": [_mover(*row) for row in by_gain[::-1][:MOST_MOVERS] if row[1].chrf > row[0].chrf],
        "lost": [_mover(*row) for row in by_gain[:MOST_MOVERS] if row[1].chrf < row[0].chrf],
    }
    return render_page(
        "diff.html", old=old.manifest, new=new.manifest, source=source, target=target, movers=movers, **facts
    )


def _mover(old: Row, new: Row) -> Mover:
    return Mover(old.source, old.references[0], *marked(old.translation, new.translation), new.chrf - old.chrf)


def marked(old: str, new: str) -> tuple[Runs, Runs]:
    """By words, and by characters in Chinese."""
    words = WORD.findall(old), WORD.findall(new)
    runs: tuple[Runs, Runs] = [], []
    for kind, *bounds in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        for side, own, (start, end) in zip(runs, words, (bounds[:2], bounds[2:]), strict=True):
            if end > start:
                side.append(("".join(own[start:end]), kind != "equal"))
    return runs
