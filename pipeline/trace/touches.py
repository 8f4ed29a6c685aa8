"""A recorded block's global accesses, sector by sector, and what its warps make of them."""

from dataclasses import dataclass

import numpy as np

from pipeline.ptx import reuse_distances
from pipeline.ptx.layout import LANES

_WAITING_LINES = 8  # of stores on their way out of L1, which later ones can join
_WAITING_INSTRUCTIONS = 12  # between two such stores


@dataclass(frozen=True)
class Touches:
    """A sector a row, in order."""

    sector: np.ndarray
    slot: np.ndarray
    weight: np.ndarray
    distance: np.ndarray  # in bytes; negative for a first touch
    position: np.ndarray  # of its access
    request: np.ndarray  # the position of its request's first access
    turns: np.ndarray  # 1, or an atomic's most lanes on one address

    def of_steps(self, steps: list[int]) -> np.ndarray:
        """The rows of those memory steps."""
        chosen = np.zeros(max(self.slot.max(initial=0), *steps) + 1, bool)
        chosen[steps] = True
        return np.flatnonzero(chosen[self.slot])


@dataclass(frozen=True)
class Freshness:
    """For each memory step, how often it wants what its warp hasn't touched before."""

    lines: np.ndarray  # the share of its lines with such a sector
    requests: np.ndarray  # the share of its requests with one
    far_requests: np.ndarray  # and with such a pair of sectors, which is what DRAM sends


def find_touches(recorded: np.ndarray) -> Touches:
    distances = reuse_distances(recorded)
    position, part = np.nonzero(distances)
    sector = recorded["line"][position] * 4 + part
    turns = np.maximum(recorded["turns"][position] >> 8 * part & 255, 1)
    slot, weight, request = (recorded[name][position] for name in ("slot", "weight", "request"))
    return Touches(sector, slot, weight, distances[position, part], position, request, turns)


def find_freshness(recorded: np.ndarray, touches: Touches, count: int) -> Freshness:
    slots, weights = recorded["slot"].copy(), recorded["weight"].copy()  # quicker when contiguous

    def share(chosen: np.ndarray, among: np.ndarray) -> np.ndarray:
        is_chosen = np.zeros(len(recorded))
        is_chosen[chosen] = 1
        whole = np.bincount(slots, weights * among, count)
        return np.bincount(slots, weights * is_chosen, count) / np.maximum(whole, 1)

    warps = recorded["warp"][touches.position]
    fresh = np.sort(np.unique(touches.sector * LANES + warps, return_index=True)[1])
    far = fresh[np.unique(touches.sector[fresh] // 2 * LANES + warps[fresh], return_index=True)[1]]
    leads = recorded["request"] == np.arange(len(recorded))
    return Freshness(
        lines=share(touches.position[fresh], np.ones(len(recorded))),
        requests=share(touches.request[fresh], leads),
        far_requests=share(touches.request[far], leads),
    )


def merged_stores(recorded: np.ndarray, reads: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A warp's stores to one sector leave L1 as one, if they are close and no load parts them.

    `places` are the memory steps' positions in the code.
    """
    steps = recorded["slot"]
    parted = reads[steps] | (abs(np.diff(places[steps], prepend=0)) > _WAITING_INSTRUCTIONS)
    runs = np.cumsum(parted | (np.diff(recorded["warp"], prepend=0) != 0))
    stores = np.flatnonzero(~reads[steps])
    made, runs, merged = recorded[stores], runs[stores], np.zeros(len(stores), np.int64)
    for gap in range(1, _WAITING_LINES + 1):
        near = (runs[gap:] == runs[:-gap]) & (made["line"][gap:] == made["line"][:-gap])
        merged[gap:] |= made["sectors"][gap:] & made["sectors"][:-gap] * near
    joined, stored = (
        np.bincount(made["slot"], made["weight"] * np.bitwise_count(mask), len(reads))
        for mask in (merged, made["sectors"])
    )
    return joined / np.maximum(stored, 1)
