"""What one request costs: sectors, lines, bank conflicts and atomics that collide."""

from pipeline.ptx.isa import Op, Space
from pipeline.ptx.layout import LANES, LINE_BYTES, PATTERNS, REGISTER_BYTES
from pipeline.ptx.machine import primitives as p
from pipeline.ptx.machine.primitives import Lanes, Record, compiled


@compiled
def _lanes_pair_up(addresses: Lanes, active: int, distance: int) -> bool:
    for lane in range(LANES):
        both = (active >> lane) & (active >> (lane ^ distance)) & 1
        if both and addresses[lane] != addresses[lane ^ distance]:
            return False
    return True


@compiled
def _wavefronts(addresses: Lanes, active: int, width: int, space: int) -> int:
    """Each pass through the banks serves 128 bytes' worth of lanes, and one word of each bank.

    Shared memory serves twice the lanes in a pass where they read the same addresses in pairs.
    Constant memory is one bank.
    """
    shift = p.lowest_bit(max(width, 4))
    group, banks = LINE_BYTES >> shift, LINE_BYTES >> shift
    if space == Space.CONSTANT:
        group, banks = LANES, 1
    elif space == Space.SHARED and width > 4:
        paired = _lanes_pair_up(addresses, active, 1) or _lanes_pair_up(addresses, active, 2)
        group *= 2 if paired else 1
    total, holders = 0, p.new_lanes()
    for first in range(0, LANES, group):
        deepest = 0
        for bank in range(banks):
            holders[bank] = 0
        lanes = active & (((1 << group) - 1) << first)
        while lanes:
            lane = p.lowest_bit(lanes)
            lanes &= lanes - 1
            word = addresses[lane] >> shift
            others = holders[word & (banks - 1)]
            while others and addresses[p.lowest_bit(others)] >> shift != word:
                others &= others - 1
            if not others:
                holders[word & (banks - 1)] |= 1 << lane
                deepest = max(deepest, p.popcount(holders[word & (banks - 1)]))
        total += deepest
    return total


@compiled
def _remembered_wavefronts(
    machine: Record, step: Record, addresses: Lanes, active: int, space: int
) -> int:
    """Conflicts don't change when every address moves by one amount, as in an unrolled loop."""
    pattern = p.pattern_of(machine.patterns_at, (step.a // REGISTER_BYTES) & (PATTERNS - 1))
    origin, offsets = addresses[0] & -max(step.served, 4), pattern.offsets
    key = active | (step.served << 32) | (space << 48)
    changed = key ^ pattern.key
    for lane in range(LANES):
        changed |= offsets[lane] ^ (addresses[lane] - origin)
    if changed:
        for lane in range(LANES):
            offsets[lane] = addresses[lane] - origin
        pattern.key, pattern.wavefronts = key, _wavefronts(addresses, active, step.served, space)
    return pattern.wavefronts


@compiled
def _collisions(addresses: Lanes, active: int, sector: int) -> int:
    """The most lanes on one address: in a sector, or anywhere if that is negative."""
    most = 0
    for lane in range(LANES):
        active &= ~((1 if 0 <= sector != addresses[lane] >> 5 else 0) << lane)
    while active:
        address, same = addresses[p.lowest_bit(active)], 0
        for lane in range(LANES):
            same |= (1 if addresses[lane] == address else 0) << lane
        most = max(most, p.popcount(same & active))
        active &= ~same
    return most


@compiled
def _turns(addresses: Lanes, active: int, line: int, sectors: int) -> int:
    turns = 0
    for part in range(4):
        if (sectors >> part) & 1:
            turns |= _collisions(addresses, active, 4 * line + part) << (8 * part)
    return turns


@compiled
def _coalesce(addresses: Lanes, span: int, lines: Lanes, sectors: Lanes) -> int:
    """Fill in the distinct lines and the sectors wanted of each, and return how many there are."""
    if span <= LINE_BYTES:
        origin, wanted = (addresses[0] >> 7) - 1, 0
        for lane in range(LANES):
            wanted |= 1 << ((addresses[lane] >> 5) - 4 * origin)
        count = 0
        for line in range(3):
            if (wanted >> (4 * line)) & 15:
                lines[count], sectors[count] = origin + line, (wanted >> (4 * line)) & 15
                count += 1
        return count
    count, highest = 0, -1
    for lane in range(LANES):
        line = addresses[lane] >> 7
        place = count - 1 if line <= highest else -1
        while place >= 0 and lines[place] != line:
            place -= 1
        if place < 0:
            place, count, highest = count, count + 1, max(highest, line)
            lines[place], sectors[place] = line, 0
        sectors[place] |= 1 << ((addresses[lane] >> 5) & 3)
    return count


@compiled
def account(
    machine: Record,
    warp: Record,
    step: Record,
    addresses: Lanes,
    active: int,
    space: int,
    span: int,
) -> None:
    """Inactive lanes hold the first active lane's address; `span` covers them all, in bytes."""
    tally, weight = p.tally_of(machine.tallies_at, step.slot * 4 + space), warp.weight
    if tally.requests == 0:
        tally.first = addresses[0]
    tally.last = addresses[LANES - 1]
    tally.requests += weight
    tally.lanes += weight * p.popcount(active)
    collisions = _collisions(addresses, active, -1) if step.op == Op.ATOMIC else 0
    tally.collisions += weight * (min(collisions, 1) if space == Space.GLOBAL else collisions)
    repeats = 1
    if space == Space.LOCAL:  # threads' words are interleaved
        repeats, span = max(1, step.width // 4), 2 * LINE_BYTES
        for lane in range(LANES):
            owner = lane if (active >> lane) & 1 else p.lowest_bit(active)
            addresses[lane] = ((addresses[lane] >> 2) << 7) + 4 * owner
        tally.wavefronts += weight * repeats
    elif step.served <= 4 and span <= (4 if space == Space.CONSTANT else LINE_BYTES - 3):
        tally.wavefronts += weight
    else:
        tally.wavefronts += weight * _remembered_wavefronts(machine, step, addresses, active, space)
    if space == Space.SHARED or (space == Space.CONSTANT and span <= LINE_BYTES):
        return
    lines, sectors = p.new_lanes(), p.new_lanes()
    count, total = _coalesce(addresses, span, lines, sectors), 0
    recorded = space == machine.stream_space and (space == Space.GLOBAL or warp.index == 0)
    recorded &= machine.stream_length + count <= machine.stream_capacity
    for place in range(count):
        total += p.popcount(sectors[place])
        turns = 0
        if collisions > 1:
            turns = _turns(addresses, active, lines[place], sectors[place])
            repeated = ((turns * 0x01010101) >> 24 & 255) - p.popcount(sectors[place])
            tally.collisions += weight * repeated
        if recorded:
            access = p.access_of(machine.stream_at, machine.stream_length + place)
            access.line, access.sectors, access.slot = lines[place], sectors[place], step.slot
            access.weight, access.context, access.jumped_at = weight, warp.context, warp.jumped_at
            access.warp, access.request = warp.index, machine.stream_length
            access.stores, access.turns = step.op != Op.LOAD, turns
    machine.stream_length += count if recorded else 0
    warp.executed += count >> 1  # scattered requests take longer to count
    machine.executed += count >> 1
    tally.lines += weight * count * repeats
    tally.sectors += weight * total * repeats
