"""Sharing out pairs of sentences among rows, so that few cells stay empty on either side."""

from bisect import bisect_right

import numpy as np

TRIES = 6  # pairs that are looked at for a place, before one that is sure to fit


def fill_rows(lengths: np.ndarray, room: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """From the source and target lengths [2, N], none over its `room`: the pairs in row order, and each row's count.

    A row takes the longest pair that fits until none does, choosing one that leans towards the side with more room.
    """
    leans_to_target = lengths[1] * room[0] > lengths[0] * room[1]
    piles = []  # for each side: the pairs that lean to it, by their lengths there, and their lengths on the other side
    for side in (0, 1):
        pairs = np.flatnonzero(leans_to_target == side)
        pairs = pairs[np.lexsort((lengths[1 - side, pairs], lengths[side, pairs]))]
        piles.append((pairs.tolist(), lengths[side, pairs].tolist(), lengths[1 - side, pairs].tolist()))
    order: list[int] = []
    ends = [0]
    while len(order) < lengths.shape[1]:
        left, misses = list(room), 0
        side = int(not piles[0][0] or (bool(piles[1][0]) and piles[1][1][-1] * room[0] > piles[0][1][-1] * room[1]))
        while misses < 2:
            (pile, own, other), own_left, other_left = piles[side], left[side], left[1 - side]
            at = last = bisect_right(own, own_left) - 1
            while at >= 0 and other[at] > other_left:
                at = at - 1 if last - at < TRIES else bisect_right(own, other_left * room[side] // room[1 - side]) - 1
            if at < 0:
                side, misses = 1 - side, misses + 1
                continue
            order.append(pile.pop(at))
            left[side] -= own.pop(at)
            left[1 - side] -= other.pop(at)
            side, misses = int(left[1] * room[0] > left[0] * room[1]), 0
        ends.append(len(order))
    return np.array(order, np.int64), np.diff(ends)
