"""A program's strings in one language, each under a key: JSON tables and Android's strings.xml."""

import logging
from collections.abc import Callable, Sequence

from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import Batches, in_batches
from hanying.pipeline.sources.readers.sides import Side, best_two

log = logging.getLogger(__name__)

Table = dict[str, tuple[int, str]]  # by key: a line or a number, and the text


def read_by_key(load: Callable[[Document], Table], sides: Sequence[Side]) -> Batches:
    documents = [side.document for side in best_two(sides)]
    chinese, english = map(load, documents)
    label = " and ".join(map(str, documents))
    pairs = [
        (line, text, english[key][1], None)
        for key, (line, text) in chinese.items()
        if key in english and text != english[key][1] and text.strip() and english[key][1].strip()
    ]
    if not pairs:
        raise NoPairsError(f"{label} have no translated key in common.")
    if left_out := len(chinese.keys() | english.keys()) - len(pairs):
        log.info("%s: left out %s key(s) that are not translated", label, f"{left_out:,}")
    return in_batches(pairs)
