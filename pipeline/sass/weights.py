"""How often each block of machine code runs, given how often each PTX line does.

ptxas unrolls, peels, hoists and predicates, so a line's count is not its instructions'. Instead
the blocks are visited in order, and each line's count is a budget that its copies use up. A block
runs as often as its witnesses' budgets say, within what the control flow allows.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import or_

from pipeline.sass.flow import Block
from pipeline.sass.witnesses import Witnesses, weighted_median


def _homes(blocks: Mapping[int, Block], witnesses: Mapping[int, Witnesses]) -> dict[int, int]:
    """For each anchored line, the blocks on the way to every copy of it: a bit for each start."""
    ways: dict[int | None, int] = {None: 0}
    homes: dict[int, int] = {}
    for start, block in blocks.items():
        ways[start] = ways[block.dominator] | 1 << start
        for line in witnesses[start].anchors:
            homes[line] = homes.get(line, ways[start]) & ways[start]
    return homes


class Weigher:
    def __init__(self, blocks: Mapping[int, Block], witnesses: Mapping[int, Witnesses]) -> None:
        self._blocks = blocks
        self._witnesses = witnesses
        # Blocks that always run together pool their witnesses, under the first of them.
        self._leader: dict[int, int] = {}
        self._pools: dict[int, list[Witnesses]] = defaultdict(list)
        for start, block in blocks.items():
            follows = block.always and not block.is_header and block.dominator is not None
            self._leader[start] = self._leader[block.dominator or 0] if follows else start
            self._pools[self._leader[start]].append(witnesses[start])
        self._last_region = {
            line: block.region for start, block in blocks.items() for line in witnesses[start].lines
        }
        self._homes = _homes(blocks, witnesses)
        self._copies: Counter[int] = Counter()
        for found in witnesses.values():
            self._copies.update(dict(zip(found.lines, found.copies, strict=True)))

    def weigh(self, counts: Mapping[int, float], warps: float) -> dict[int, float]:
        """`counts` is by PTX line, and `warps` enter the kernel."""
        weights: dict[int, float] = {}
        budget = dict(counts)
        used: dict[int, Counter[int]] = defaultdict(Counter)  # copies by region, so far
        # A block must run if some line that ran lies only behind it.
        needed = reduce(or_, (way for line, way in self._homes.items() if counts.get(line)), 0)
        for start, block in self._blocks.items():
            if self._leader[start] != start:
                weight = weights[self._leader[start]]
            elif block.dominator is None:
                calls = sum(weights.get(caller, 0.0) for caller in block.callers)
                weight = warps if start == 0 else calls
                if start and not block.is_routine:
                    weight = max(weight, self._demand(start, budget, used[block.region]) or 0.0)
            else:
                demand = self._demand(start, budget, used[block.region])
                if needed >> start & 1 and not block.is_header:
                    demand = self._own_demand(start, counts) or demand or None
                weight = self._allowed(block, demand, weights)
            weights[start] = weight
            found = self._witnesses[start]
            for line, copies in zip(found.lines, found.copies, strict=True):
                used[block.region][line] += copies
                if line in budget:
                    budget[line] = max(budget[line] - copies * weight, 0.0)
        return weights

    def _own_demand(self, leader: int, counts: Mapping[int, float]) -> float | None:
        """The runs that lines found nowhere else ask for. Others may be the end of an expansion."""
        votes = [
            (counts[line] / copies, trust)
            for found in self._pools[leader]
            for line, trust, copies in zip(found.lines, found.trust, found.copies, strict=True)
            if line in counts and self._copies[line] == copies
        ]
        return weighted_median(*zip(*votes, strict=True)) if votes else None

    def _demand(self, leader: int, budget: Mapping[int, float], used: Counter[int]) -> float | None:
        """The runs that would use up the budgets, shared with the region's later copies."""
        votes = [
            (budget[line] / (copies - used[line]), trust)
            for found in self._pools[leader]
            for line, trust, copies in zip(
                found.lines, found.trust, found.region_copies, strict=True
            )
            if line in budget
        ]
        return weighted_median(*zip(*votes, strict=True)) if votes else None

    def _allowed(self, block: Block, demand: float | None, weights: Mapping[int, float]) -> float:
        most = min(weights[block.dominator or 0], sum(weights[source] for source in block.sources))
        if demand is None:
            return most / 2 if block.is_routine and not block.is_header else most
        if not block.is_header:
            return min(demand, most)
        if most > 0 and self._has_remainder(block):
            return math.floor(demand / most + 1e-6) * most
        return demand if most > 0 else 0.0

    def _has_remainder(self, header: Block) -> bool:
        """Whether this is an unrolled loop that leaves its last iterations to later code."""
        pool = self._pools[header.start]
        trust = [worth for found in pool for worth in found.trust]
        leaves = [
            copies > 1 and self._last_region[line] != header.start
            for found in pool
            for line, copies in zip(found.lines, found.region_copies, strict=True)
        ]
        return bool(weighted_median(leaves, trust))
