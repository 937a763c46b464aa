"""A glossary or a memory: pairs from any source that `hanying preview` reads, or from a mapping."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hanying.pipeline.errors import needs_libraries
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.translate.prose.glossary import Glossary
from hanying.pipeline.translate.prose.recognising import HAN_CHARACTER

type File = str | os.PathLike[str]
type Reference = File | Sequence[File] | Mapping[str, str]
type Pairs = dict[Language, list[str]]


def read_pairs(reference: Reference | None) -> Pairs:
    if not reference:
        return {"zh": [], "en": []}
    if isinstance(reference, Mapping):  # in either direction
        pairs = [pair if HAN_CHARACTER.search(pair[0]) else pair[::-1] for pair in reference.items()]
        whole = [(zh.strip(), en.strip()) for zh, en in pairs if zh.strip() and en.strip()]
        return {"zh": [zh for zh, _ in whole], "en": [en for _, en in whole]}
    with needs_libraries("A glossary or a memory"):
        from hanying.pipeline.sources.corpora import is_whole, open_paths

    paths = [reference] if isinstance(reference, str | os.PathLike) else reference
    found: Pairs = {"zh": [], "en": []}
    with open_paths([{"path": os.fspath(path)} for path in paths], "train") as corpora:
        for batch in (batch.filter(is_whole()) for corpus in corpora for batch in corpus.rows()):
            for language in LANGUAGES:
                found[language] += batch[language].str.strip_chars().to_list()
    return found


def memory_of(pairs: Pairs, source: Language, target: Language) -> dict[str, str]:
    """Of two entries for one text the later counts, since a memory grows at its end."""
    return dict(zip(pairs[source], pairs[target], strict=True))


def glossary_of(pairs: Pairs, source: Language, target: Language, normalisation: dict[str, Any]) -> Glossary | None:
    """Of two entries for one term the first counts. Terms are normalised as the text is."""
    terms = zip(normalise(pairs[source], source, normalisation), pairs[target], strict=True)
    return Glossary(reversed([pair for pair in terms if pair[0]]), source) if pairs[source] else None
