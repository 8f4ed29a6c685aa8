"""LRU stack distances of a block's global accesses, which give its misses in a cache of any size.

Where no jump lies between two touches of a sector, the distance is the distinct lines between
them. Across a jump each line counts with its weight, standing for those that were jumped over.
A traced warp runs a whole pass of a loop at once. On a GPU the other warps come between its
stores, so a distance across one of those counts for each warp.
"""

from pipeline.ptx.layout import LINE_BYTES
from pipeline.ptx.machine import primitives as p
from pipeline.ptx.machine.primitives import Record, compiled


@compiled
def _add(reuse: Record, position: int, lines: float, weighted: float) -> None:
    """Two interleaved Fenwick trees count the lines last touched at each position."""
    trees = p.doubles(reuse.trees_at)
    while position <= reuse.length:
        trees[2 * position] += lines
        trees[2 * position + 1] += weighted
        position += position & -position


@compiled
def _between(reuse: Record, start: int, stop: int, tree: int) -> float:
    trees, total = p.doubles(reuse.trees_at), 0.0
    while start != stop:
        if stop > start:
            total += trees[2 * stop + tree]
            stop &= stop - 1
        else:
            total -= trees[2 * start + tree]
            start &= start - 1
    return total


@compiled
def measure_reuse(reuse_at: int) -> int:
    reuse = p.reuse_of(reuse_at, 0)
    distances = p.doubles(reuse.distances_at)
    warp, turn_at, stored_at = -1, 0, 0
    for position in range(1, reuse.length + 1):
        access = p.access_of(reuse.stream_at, position - 1)
        turn_at, warp = position if access.warp != warp else turn_at, access.warp
        stored_at = position if access.stores else stored_at
        entry = p.last_touch_of(reuse.table_at, p.words(reuse.lines_at)[position - 1])
        known, distance = 0, -1.0
        for sector in range(4):
            if (access.sectors >> sector) & 1:
                previous = entry.sectors[sector]
                if previous == 0:
                    known, distance = 0, -1.0
                elif previous != known:
                    crossed = previous <= access.jumped_at
                    lines = _between(reuse, previous, position - 1, 1 if crossed else 0)
                    lines = max(lines / access.context if crossed else lines, 0.0)
                    known, distance = previous, (lines + 1) * LINE_BYTES
                    if turn_at <= previous <= stored_at and not crossed:
                        distance *= reuse.warp_count
                distances[4 * (position - 1) + sector] = distance
                entry.sectors[sector] = position
        if entry.latest:
            _add(reuse, entry.latest, -1.0, -p.access_of(reuse.stream_at, entry.latest - 1).weight)
        _add(reuse, position, 1.0, access.weight)
        entry.latest = position
    return 0
