"""Where a launch's global atomics meet: on one sector, and in one slice of L2."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace.streams import Recording, Stream, find_streams

_SLICE_RUN_SECTORS = 16  # neighbours that one L2 slice holds
_CLASH_GROWTH = 0.1  # of n runs, the busiest slice holds n ** this times its share
_DEALT = 32  # touches to each half of a sample in turn


@dataclass(frozen=True)
class Hotspot:
    """One buffer's atomics. A sector takes a turn for each lane on its busiest address."""

    stream: Stream
    unevenness: float = 1.0  # a block's busiest sector over its average one
    sector_share: float = 0.0  # of the turns, on a sector that all blocks favour
    run_share: float = 0.0  # and on such a run of sectors

    def busiest_shares(self, wave: float) -> np.ndarray:
        """The shares of a wave's turns that its busiest sector and its busiest slice take."""
        sectors = max(self.stream.sectors.at(wave) / SECTOR_BYTES, 1)
        lines = self.stream.lines.at(wave) / LINE_BYTES
        # Lines that are full lie side by side, and those with one sector don't.
        runs = max(lines * min(lines / sectors, 1), 1)
        runs += sectors * SECTOR_BYTES < self.stream.sectors.total_bytes / 2  # they slide along
        on_sector = min(max(self.unevenness / sectors, self.sector_share), 1)
        return np.array([on_sector, max(runs ** (_CLASH_GROWTH - 1), self.run_share, on_sector)])


def _favoured_share(places: np.ndarray, turns: np.ndarray) -> float:
    """Some place is busiest by chance, so each half of the sample counts the other's favourite."""
    which, half = np.unique(places, return_inverse=True)[1], np.arange(len(places)) // _DEALT % 2
    first, second = (np.bincount(which, turns * (half == side)) for side in (0, 1))
    return float((first[second.argmax()] + second[first.argmax()]) / turns.sum())


def _hotspot(recording: Recording, stream: Stream) -> Hotspot:
    touches = recording.touches
    rows = np.flatnonzero(stream.members[touches.slot])
    own = touches.sector[rows]
    if len(own) == 0:
        return Hotspot(stream)
    if not stream.is_gather:
        _, firsts, which = np.unique(own, return_index=True, return_inverse=True)
        turns = touches.weight[rows] * touches.turns[rows]
        loads = np.bincount(which, turns) / touches.weight[rows[firsts]]
        return Hotspot(stream, float(loads.max() / loads.mean()))
    if (np.ptp(own) + 1) * SECTOR_BYTES * 2 < recording.slots.spread_bytes[stream.members].max():
        return Hotspot(stream)  # each block has its own targets
    seen = np.hstack([(t.slot, t.sector, t.turns) for t in (touches, *recording.others)])
    _, sectors, turns = seen[:, stream.members[seen[0]]]
    runs = sectors // _SLICE_RUN_SECTORS
    return Hotspot(stream, 1.0, _favoured_share(sectors, turns), _favoured_share(runs, turns))


def find_hotspots(recording: Recording) -> tuple[Hotspot, ...]:
    atomics = find_streams(recording, recording.slots.reads & recording.slots.writes, True)
    return tuple(_hotspot(recording, stream) for stream in atomics)


def atomic_turns(requests: np.ndarray, sectors: np.ndarray, collisions: np.ndarray) -> np.ndarray:
    """One for each sector of a request, and one for each further lane on its busiest address."""
    return sectors + collisions - requests


def busiest(
    hotspots: Iterable[Hotspot], sectors: np.ndarray, turns: np.ndarray, wave: float
) -> tuple[float, float, float]:
    """The busiest sector's requests and turns, and the busiest slice's turns, over all waves."""
    most = np.zeros(3)
    for spot in hotspots:
        amounts = np.array([sectors, turns, turns]) @ spot.stream.members
        most = np.maximum(most, amounts * spot.busiest_shares(wave)[[0, 0, 1]])
    requests, on_sector, on_slice = most.tolist()
    return requests, on_sector, on_slice
