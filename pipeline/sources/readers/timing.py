"""Which subtitles of two languages are on the screen together."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

NEIGHBOURS = 12  # on either side of a cue's start
MOST_CUES_IN_A_PAIR = 6
OFFSET_STEP = 250
FEWEST_CUES_TO_TELL = 10


class Cue(NamedTuple):
    line: int
    start: int  # in milliseconds
    end: int
    texts: list[str]


def common_offset(chinese: list[Cue], english: list[Cue]) -> int | None:
    """How much later the English runs: 0, unless far more cues agree on a delay. None if they agree on nothing."""
    starts = sorted(cue.start for cue in english)
    votes = Counter(
        round((starts[index] - cue.start) / OFFSET_STEP) for cue in chinese for index in _near(starts, cue.start)
    )

    def support(step: int) -> int:
        return votes[step - 1] + votes[step] + votes[step + 1]

    cues = min(len(chinese), len(english))
    best = max(votes, key=lambda step: (support(step), votes[step], -abs(step)), default=0)
    if support(best) >= max(FEWEST_CUES_TO_TELL, 1.5 * support(0), cues / 2):
        return best * OFFSET_STEP
    by_chance = fmean(map(support, range(-20, 21)))  # in steady dialogue, any cue overlaps some other
    agreeing = max(map(support, (-1, 0, 1)))
    return None if cues >= FEWEST_CUES_TO_TELL and agreeing < min(1.5 * by_chance, 0.6 * cues) else 0


def matched_by_time(chinese: list[Cue], english: list[Cue], offset: int) -> Iterator[tuple[list[Cue], list[Cue]]]:
    """Each cue joins the one that it fits best, so a sentence that one language cuts in two stays one pair."""
    shifted = (cue._replace(start=cue.start - offset, end=cue.end - offset) for cue in english)
    sides = [sorted(cues, key=lambda cue: cue.start) for cues in (chinese, shifted)]
    groups = {(side, index): [(side, index)] for side in (0, 1) for index in range(len(sides[side]))}
    for side, other in ((0, 1), (1, 0)):
        for index, partner in _best_fits(sides[side], sides[other]):
            one, another = groups[side, index], groups[other, partner]
            if one is not another and len(one) <= MOST_CUES_IN_A_PAIR:
                another += one
                groups.update(dict.fromkeys(one, another))
    for group in {id(group): group for group in groups.values()}.values():
        zh, en = ([sides[side][index] for side, index in sorted(group) if side == wanted] for wanted in (0, 1))
        if zh and en and len(group) <= MOST_CUES_IN_A_PAIR and _fit(_spanning(zh), _spanning(en)) >= 0.5:
            yield zh, en


def _best_fits(cues: list[Cue], others: list[Cue]) -> Iterator[tuple[int, int]]:
    starts = [other.start for other in others]
    for index, cue in enumerate(cues):
        fits = [(_fit(cue, others[near]), -near) for near in _near(starts, cue.start)]
        if fits and 2 * _overlap(cue, others[best := -max(fits)[1]]) >= max(1, cue.end - cue.start):
            yield index, best


def _near(starts: list[int], start: int) -> range:
    middle = bisect_left(starts, start)
    return range(max(0, middle - NEIGHBOURS), min(len(starts), middle + NEIGHBOURS))


def _spanning(cues: list[Cue]) -> Cue:
    return cues[0]._replace(end=max(cue.end for cue in cues))


def _overlap(one: Cue, other: Cue) -> int:
    return min(one.end, other.end) - max(one.start, other.start)


def _fit(one: Cue, other: Cue) -> float:
    return _overlap(one, other) / max(1, max(one.end, other.end) - min(one.start, other.start))
