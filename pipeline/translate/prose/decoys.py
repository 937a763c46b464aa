"""For a model that was not taught stand-ins: the words that it can be trusted to carry in their place."""

from hanying.model.search import Search
from hanying.pipeline.text.languages import LANGUAGES
from hanying.pipeline.translate.model import Model

type Decoy = tuple[str, str]  # as the source spells it, and as the target does

NAMES = (("汤姆", "Tom"), ("玛丽", "Mary"), ("约翰", "John"), ("大卫", "David"), ("保罗", "Paul"), ("日本", "Japan"))
CANDIDATES = (*NAMES, *((code, code) for code in ("XML", "PDF", "DVD", "100", "30", "20")))
PROBES = (
    ("我找不到{}。", "I cannot find {}."),
    ("{}在这里。", "{} is here."),
    ("请把它给{}。", "Please give it to {}."),
    ("这个名字来自{}。", "The name comes from {}."),
    ("你必须先告诉{}。", "You have to tell {} first."),
)


def best_decoys(model: Model) -> list[Decoy]:
    """Those that came through the most probes first."""
    source, target = LANGUAGES.index(model.source), LANGUAGES.index(model.target)
    decoys = [(candidate[source], candidate[target]) for candidate in CANDIDATES]
    sentences = [probe[source].format(spelling) for spelling, _ in decoys for probe in PROBES]
    outputs = iter(model.write(model.encode(sentences), Search()))
    carried = {decoy: sum(next(outputs)[0].text.count(decoy[1]) == 1 for _ in PROBES) for decoy in decoys}
    return sorted(decoys, key=lambda decoy: -carried[decoy])
