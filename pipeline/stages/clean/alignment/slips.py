"""Stretches of a file in which every pair is wrong, as after a lost line."""

from collections.abc import Iterator

import numpy as np

LOUDEST, LEANING = 3.0, 0.5  # no one pair decides a stretch, and pairs that say nothing slowly end it
ENOUGH_EVIDENCE = 30
MOST_LINES_SLIPPED = 10
STANDARD_ERRORS = 5


def bad_stretches(scores: np.ndarray) -> Iterator[slice]:
    """Where the evidence against the pairs piles up."""
    against = np.clip(-scores, -LOUDEST, LOUDEST) - LEANING
    waiting = [(0, len(scores))]
    while waiting:
        low, high = waiting.pop()
        sums = np.cumulative_sum(against[low:high], dtype=np.float64, include_initial=True)
        end = int((sums - np.minimum.accumulate(sums)).argmax())
        start = int(sums[: end + 1].argmin())
        if sums[end] - sums[start] >= ENOUGH_EVIDENCE:
            yield slice(low + start, low + end)
            waiting += [(low + end, high), (low, low + start)]


def slip_by_lengths(chinese: np.ndarray, english: np.ndarray) -> int | None:
    """The row from which lengths agree better some rows apart. A ruined corpus teaches no lexicon to tell by."""
    zh, en = (np.log(sizes + 8.0) - np.log(sizes + 8.0).mean() for sizes in (chinese, english))

    def misfit(shift: int) -> np.ndarray:
        return np.minimum(np.abs(zh - np.roll(en, shift)), 0.7)

    gains = (misfit(0) - misfit(shift) for shift in range(-MOST_LINES_SLIPPED, MOST_LINES_SLIPPED + 1) if shift)
    gain = max(gains, key=lambda gain: gain[::-1].cumsum().max())
    start = len(gain) - 1 - int(gain[::-1].cumsum().argmax())
    return start if gain[start:].sum() > STANDARD_ERRORS * gain.std() * np.sqrt(len(gain) - start) else None
