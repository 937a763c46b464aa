"""Taking the request to translate out of a chat message, and the label out of its answer."""

import re
from collections import Counter
from collections.abc import Sequence

from hanying.pipeline.sources.tags import TAG

_VERB = (
    r"translat|\b(?:render|convert|rewrite|say|put)\b.*\b(?:in|into|to)\b"
    r"|[译譯]|翻成|[转轉][换換]?[成为為]|怎[么麼][说說]|表[达達]"
)
_OBJECT = (
    r"following|below|above|\b(?:this|text|sentence)\b|下[面列]|以[下上]|上[面述]|[这這][句段]|句子|[中英汉漢][译譯]"
)
VERB, OBJECT = re.compile(_VERB, re.IGNORECASE), re.compile(_OBJECT, re.IGNORECASE)
BARE_REQUEST = re.compile(r"\W*(please )?translate\W*|\W*[请請]?(帮我)?翻[译譯](一下)?\W*", re.IGNORECASE)
# Where only a sentence's end parts it from the text, a request must start as one.
_BIDDING = r"(?i:please|translate|(?:can|could) you|[请請把将將帮幫]|翻[译譯][成为為一下以这這])"
# In the order in which they are tried. A request may be several sentences, so a colon or a line's end comes first.
PLACES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(?P<request>[^:：\n\"“「]{1,200}(?:[:：]|\n))\s*(?P<text>.+)",
        r"(?P<request>[^\"“「\n]{1,80})[\"“「](?P<text>.+)[\"”」](?P<rest>[^\"”」\n]{0,40})",
        r"[\"“「](?P<text>.+)[\"”」](?P<request>[^\"”」\n]{1,40})",
        r"(?P<text>.+)\n(?P<request>[^\n]{1,200})",
        rf"(?P<request>(?={_BIDDING})[^\n]{{1,200}}?(?:[。？，]|[.?] ))\s*(?P<text>.+)",
        rf"(?P<text>.+(?:[。？！]|[.?!] ))\s*(?P<request>(?={_BIDDING})[^\n]{{1,60}})",
    )
]
_LABEL = (
    r"(?:###\s*)?(?:(?:English|Chinese)(?: translation)?|Translation|Source|Text|Input|Response"
    r"|Here(?: is|'s) (?:the|your) (?:\w+ )?translation(?: in(?:to)? \w+)?|以下是\w{0,8}翻译"
    r"|[中英]文(?:翻译)?|[汉英]语|[原译]文|翻译(?:结果|如下)?)[ ]?[:：]"
)
LEADING_LABEL, TRAILING_LABEL = re.compile(rf"{_LABEL}\s*"), re.compile(rf"\n{_LABEL}$")
OPENING = re.compile(r"[^:：\n]{1,200}[:：\n]")


class Prompts:
    def __init__(self, sample: Sequence[tuple[str, str]]) -> None:
        """An opening that many questions share and their answers lack is a prompt too, whatever it says."""
        self.openings = [_shared_openings(sample), _shared_openings([exchange[::-1] for exchange in sample])]

    def removed_from(self, question: str, answer: str) -> tuple[str, str]:
        texts = [question.strip(), answer.strip()]
        bare = _without_request(texts[0])
        # If the answer reads as a request too, the question may be a sentence about translating, which stays whole.
        if bare and (VERB.search(bare) or not _without_request(texts[1]) or LEADING_LABEL.match(texts[1])):
            texts[0] = bare
        for side, openings in enumerate(self.openings):
            if (opening := OPENING.match(texts[side])) and opening[0] in openings:
                texts[side] = texts[side][opening.end() :].lstrip()
        return _without_labels(texts[0], texts[1]), _without_labels(texts[1], texts[0])


def _without_request(message: str) -> str | None:
    if not VERB.search(message[:200]) and not VERB.search(message[-200:]):
        return None
    for place in PLACES:
        if (match := place.fullmatch(message)) and _is_request(match["request"] + match.groupdict().get("rest", "")):
            return match["text"].strip()
    return None


def _is_request(words: str) -> bool:
    return bool(BARE_REQUEST.fullmatch(words) or (VERB.search(words) and (TAG.search(words) or OBJECT.search(words))))


def _without_labels(text: str, other: str) -> str:
    """A label that the other text translates is part of the sentence."""
    is_translated = OPENING.match(other) and not LEADING_LABEL.match(other) and not TRAILING_LABEL.search(other)
    label = None if is_translated else LEADING_LABEL.match(text)
    return TRAILING_LABEL.sub("", text[label.end() :] if label else text).strip() or text


def _shared_openings(sample: Sequence[tuple[str, str]]) -> set[str]:
    found = (OPENING.match(text.strip()) for text, other in sample if not OPENING.match(other.strip()))
    counts = Counter(opening[0] for opening in found if opening)
    return {opening for opening, count in counts.items() if count >= max(3, len(sample) / 20)}
