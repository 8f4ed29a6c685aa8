"""A launch's reuse, within a block and between blocks, in terms that hold on any GPU."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.trace.hotspots import Hotspot, find_hotspots
from pipeline.trace.streams import Recording, Stream, find_streams
from pipeline.trace.touches import Freshness, find_freshness, merged_stores

_BUCKETS_PER_OCTAVE = 4
_BUCKETS = 160
DISTANCES_BYTES = 2.0 ** (np.arange(_BUCKETS) / _BUCKETS_PER_OCTAVE)


@dataclass(frozen=True)
class Locality:
    streams: tuple[Stream, ...]
    hotspots: tuple[Hotspot, ...]
    first_touches: np.ndarray  # the share of each step's sectors that are new to the block
    freshness: Freshness
    merged_stores: np.ndarray  # the share of its sectors that join a store still waiting in L1
    reuse_slot: np.ndarray  # with the next two: a step's share of sectors at each distance
    reuse_bucket: np.ndarray  # an index into `DISTANCES_BYTES`
    reuse_share: np.ndarray
    between_bytes: Mapping[int, np.ndarray]  # by region: its part of each of those distances


def _between_bytes(recording: Recording, buckets: np.ndarray) -> dict[int, np.ndarray]:
    """A buffer fills each depth of an LRU stack as fast as its accesses come from deeper still."""
    touches = recording.touches
    lines = touches.weight / np.bincount(touches.position)[touches.position]
    regions, which = np.unique(recording.slots.region[touches.slot], return_inverse=True)
    counts = np.bincount(which * _BUCKETS + buckets, lines, len(regions) * _BUCKETS)
    deeper = np.cumsum(counts.reshape(-1, _BUCKETS)[:, ::-1], axis=1)[:, ::-1]
    filled = np.cumsum(deeper / deeper.sum(axis=0) * np.diff(DISTANCES_BYTES, prepend=0), axis=1)
    return dict(zip(regions.tolist(), filled, strict=True))


def find_locality(recorded: np.ndarray, recording: Recording) -> Locality:
    """`recorded` is the reference block's stream of accesses."""
    touches, slots, count = recording.touches, recording.slots, len(recording.slots.sectors)
    again = touches.distance > 0
    octaves = np.log2(np.where(again, touches.distance, np.inf))
    buckets = np.minimum(np.rint(octaves * _BUCKETS_PER_OCTAVE), _BUCKETS - 1).astype(np.int64)
    cells = np.bincount((touches.slot * _BUCKETS + buckets)[again], touches.weight[again])
    slot, bucket = np.divmod(np.flatnonzero(cells), _BUCKETS)
    shares = cells[cells > 0] / np.bincount(touches.slot, touches.weight, count)[slot]
    reads, writes = (
        find_streams(recording, slots.reads, False),
        find_streams(recording, slots.writes, True),
    )
    return Locality(
        streams=(*reads, *writes),
        hotspots=find_hotspots(recording),
        first_touches=1 - np.bincount(slot, shares, count),
        freshness=find_freshness(recorded, touches, count),
        merged_stores=merged_stores(recorded, slots.reads, slots.places),
        reuse_slot=slot,
        reuse_bucket=bucket,
        reuse_share=shares,
        between_bytes=_between_bytes(recording, buckets),
    )
