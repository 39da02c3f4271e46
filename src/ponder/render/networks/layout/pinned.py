"""A file's own positions, spread until boxes with bars fit where its small ovals stood."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ponder.render.networks.layout.geometry import Box, Layout, Link, Point, Size, joined_straight

_CLEARANCE = 28
_SHARE_CLEARED_BY_SPREADING = 0.8
_FARTHEST = 1e9


def pinned(sizes: Sequence[Size], links: Sequence[Link], positions: Sequence[Point]) -> Layout | None:
    """None if the positions say nothing, as when a program saved every node at the origin."""
    centres = np.array(positions, dtype=float)
    if not (np.abs(centres) < _FARTHEST).all() or len(set(positions)) <= max(1, len(positions) * 0.8):
        return None
    room = np.array(sizes, dtype=float) + _CLEARANCE
    centres *= _spread(centres, room)
    if np.ptp(centres, axis=0).max() > 4 * room.sum():
        return None
    _push_down(centres, room)
    boxes = [Box(x - w / 2, y - h / 2, w, h) for (x, y), (w, h) in zip(centres.tolist(), sizes)]
    return joined_straight(boxes, links)


def _spread(centres: np.ndarray, room: np.ndarray) -> float:
    """The magnification that parts most boxes from their nearest neighbours."""
    needs = []
    for centre, own in zip(centres, room):
        apart = (np.abs(centres - centre) / ((room + own) / 2)).max(axis=1)
        needs.append(1 / apart[apart > 0].min())
    return float(np.quantile(needs, _SHARE_CLEARED_BY_SPREADING))


def _push_down(centres: np.ndarray, room: np.ndarray) -> None:
    """From the top, move each box below any settled one that it still touches."""
    order = np.argsort(centres[:, 1], kind="stable")
    for count, box in enumerate(order):
        settled = order[:count]
        reach = (room[settled] + room[box] - _CLEARANCE) / 2
        in_column = np.abs(centres[settled, 0] - centres[box, 0]) < reach[:, 0]
        if in_column.any():
            centres[box, 1] = max(centres[box, 1], (centres[settled, 1] + reach[:, 1])[in_column].max())
