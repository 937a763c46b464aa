"""Translating pieces. One that comes out with a fault is searched more widely, and then translated in halves."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from hanying.model.search import Search
from hanying.pipeline.text.sentences import CLAUSE_PAUSES, PAUSES, join_sentences, pause_in
from hanying.pipeline.translate.model import Model, Output
from hanying.pipeline.translate.prose.casing import Casing
from hanying.pipeline.translate.prose.decoys import Decoy, best_decoys
from hanying.pipeline.translate.prose.faults import has_odd_length, is_a_label, lost_from, without_loops
from hanying.pipeline.translate.prose.layout import STOPS, Piece, cut
from hanying.pipeline.translate.prose.notation import SPARE, Notation
from hanying.pipeline.translate.prose.placing import settle
from hanying.pipeline.translate.prose.recognising import has_prose
from hanying.pipeline.translate.prose.revealing import tags_closed_up

WIDER_BEAM = 4
USUAL_LENGTH, CLAUSE_LENGTH = 64, 10  # tokens, for a bundle that does not say
CLAUSE_SHARE = 0.35  # of the usual length, which is that of the longest sources
PLACING_FLAGS = {"number": "number", "year": "number", "term": "term"}  # by kind; else "span"
STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")


class Attempt(NamedTuple):
    text: str
    score: float = 0.0  # the log-probability per token
    flags: tuple[str, ...] = ()  # one for each fault


class _Judged(NamedTuple):
    attempt: Attempt
    insisting: Piece  # with what the model lost hidden as well


class PieceTranslator:
    def __init__(self, model: Model) -> None:
        self.model, self.source, self.target = model, model.source, model.target
        self.casing = Casing(model.source_tokenizer if self.source == "en" else model.target_tokenizer.tokenizer)
        self.usual_length = min(model.bundle.usual_length or USUAL_LENGTH, model.room)
        self.clause_length = CLAUSE_SHARE * self.usual_length if model.bundle.usual_length else CLAUSE_LENGTH

    def translate(self, pieces: list[Piece], search: Search) -> list[list[Attempt]]:
        """Each piece's attempts, best first, with its lead and trail, and its items still hidden."""
        worded = {number: piece for number, piece in enumerate(pieces) if has_prose(piece.body, self.source)}
        judged, cuts = self._judged(worded, search)
        misplaced = {number: best.insisting for number, (best, *_) in judged.items() if _misplaces(best.attempt)}
        if misplaced:
            beam = max(search.beam, WIDER_BEAM)
            for number, more in self._judged(misplaced, replace(search, beam=beam, n_best=beam, scored=True))[
                0
            ].items():
                judged[number] += more
        found = {number: self._framed(pieces[number], _soundest(each)) for number, each in judged.items()}

        faulty = (number for number, (best, *_) in found.items() if best.flags)
        cuts |= {number: place for number in faulty if (place := pause_in(pieces[number].body, CLAUSE_PAUSES))}
        halves = [half for number, place in cuts.items() for half in cut(pieces[number], place, self.source)]
        translated = iter(self.translate(halves, search) if halves else ())
        for number in cuts:
            joined = combine([next(translated), next(translated)], partial(join_sentences, language=self.target))
            if number not in found or len(joined[0].flags) < len(found[number][0].flags):
                found[number] = joined
        return [found.get(number) or self._framed(piece, [Attempt(piece.body)]) for number, piece in enumerate(pieces)]

    def notation(self, piece: Piece) -> Notation:
        body = piece.body + STOPS[self.source] * (not piece.ends)
        body = self.casing.ordinary(body) if self.source == "en" else body
        needs_decoys = piece.hidden.items and not self.model.bundle.stand_ins
        return Notation(body, piece.hidden, self.source, self._decoys if needs_decoys else ())

    @cached_property
    def _decoys(self) -> list[Decoy]:
        return best_decoys(self.model)

    def cut_for(self, piece: Piece, tokens: int) -> int | None:
        """Where to cut a sentence that is longer than those that the model knows. Its parts get a typical length."""
        if tokens <= (self.usual_length if piece.starts and piece.ends else self.clause_length) or len(piece.body) == 1:
            return None
        if tokens <= min(2 * self.usual_length, self.model.room):
            return pause_in(piece.body, CLAUSE_PAUSES)
        return pause_in(piece.body, PAUSES) or len(piece.body) // 2

    def _judged(self, pieces: dict[int, Piece], search: Search) -> tuple[dict[int, list[_Judged]], dict[int, int]]:
        """The model's outputs for the pieces that it can take, and where to cut the others."""
        notations = {number: self.notation(piece) for number, piece in pieces.items()}
        sources = dict(zip(pieces, self.model.encode([one.text for one in notations.values()]), strict=True))
        cuts = {number: at for number, ids in sources.items() if (at := self.cut_for(pieces[number], len(ids)))}
        fitting = {number: ids for number, ids in sources.items() if number not in cuts}
        judged = {}
        for (number, ids), outputs in zip(fitting.items(), self.model.write([*fitting.values()], search), strict=True):
            piece = pieces[number]
            if len(outputs[0].ids) >= self.model.room and len(ids) > self.model.room // 3 and len(piece.body) > 1:
                cuts[number] = pause_in(piece.body, PAUSES) or len(piece.body) // 2  # it ran out of positions
            else:
                judged[number] = [self._judge(piece, notations[number], output) for output in outputs]
        return judged, cuts

    def _judge(self, piece: Piece, notation: Notation, output: Output) -> _Judged:
        text = without_loops(output.text, output.ids, piece.body)
        flags = ["loop"] * (text != output.text)
        text = notation.read(text)
        flags += ["length"] * has_odd_length(piece.body, text)
        if lost := lost_from(piece.body, text, self.target):
            piece = piece._replace(body=piece.hidden.hide(piece.body, lost))
        if lost or notation.items or SPARE in text:
            has_spare = SPARE in text
            text, placed = settle(piece.body, text, piece.hidden, self.target)
            flags += [PLACING_FLAGS.get(item.kind, "span") for item in placed] or ["span"] * has_spare
            text = tags_closed_up(text, self.target)
        if not text.strip():  # the model wrote only what had to be removed
            text, flags = piece.body, [*flags, "length"]
        if not piece.ends:
            text = text.rstrip(".。,，;； ")
        elif piece.trail.startswith((".", "…")) or is_a_label(piece.body):
            text = text.removesuffix(STOPS[self.target]) or text
        if not piece.starts and self.target == "en":
            text = self.casing.continued(text)
        return _Judged(Attempt(text, output.score, tuple(flags)), piece)

    def _framed(self, piece: Piece, attempts: list[Attempt]) -> list[Attempt]:
        if not (piece.lead or piece.trail):
            return attempts
        lead, trail = piece.lead, piece.trail
        if self.target == "en" and not self.casing.has_curly_quotes:
            lead, trail = lead.translate(STRAIGHT_QUOTES), trail.translate(STRAIGHT_QUOTES)
        return [attempt._replace(text=lead + attempt.text + trail) for attempt in attempts]


def _misplaces(attempt: Attempt) -> bool:
    return any(flag not in ("loop", "length") for flag in attempt.flags)


def _soundest(judged: list[_Judged]) -> list[Attempt]:
    """Those that misplace the least, in the model's order."""
    if len(judged) == 1:
        return [judged[0].attempt]
    faults = [len(attempt.flags) * _misplaces(attempt) for attempt, _ in judged]
    fewest = min(faults)
    soundest = [attempt for (attempt, _), count in zip(judged, faults, strict=True) if count == fewest]
    return _distinct(sorted(soundest, key=lambda attempt: -attempt.score))


def combine(parts: list[list[Attempt]], join: Callable[[list[str]], str]) -> list[Attempt]:
    """The best ways to take one attempt for each part, with their mean scores; as many as any part has."""
    if len(parts) < 2:
        return parts[0] if parts else [Attempt("")]
    left, right = combine(parts[: len(parts) // 2], join), combine(parts[len(parts) // 2 :], join)
    weights = [len(side[0].text) * (side[0].score != 0) for side in (left, right)]  # what was copied has no score
    share = weights[0] / (sum(weights) or 1)
    pairs = (
        Attempt(join([a.text, b.text]), share * a.score + (1 - share) * b.score, a.flags + b.flags)
        for a in left
        for b in right
    )
    return _distinct(sorted(pairs, key=lambda pair: -pair.score))[: max(len(left), len(right))]


def _distinct(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Different tokens can spell the same text."""
    first: dict[str, Attempt] = {}
    for attempt in attempts:
        first.setdefault(attempt.text, attempt)
    return list(first.values())
