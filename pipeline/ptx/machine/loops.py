"""Fast-forwarding. A long loop is cut into strata, and each is sampled like this:

jump, a window of passes that warms the caches, a window that is counted for the passes
jumped over too, jump.
"""

from enum import IntEnum

from pipeline.ptx.layout import LANES
from pipeline.ptx.machine import primitives as p
from pipeline.ptx.machine.primitives import Record, compiled

# a, b, the register that remembers a - b, mask, sign, whether it is an exit, and a float's fraction
_WATCH_WORDS = 7
_MARGIN = 2  # passes before a flip that always run
_FOREVER = 2**62
# Two strata's counted windows sit at their Gauss points, which is exact for work up to cubic.
_GAUSS_SHIFT = 3**-0.5 - 0.5
_SAMPLED_STEPS = 24_000  # what a block spends on the strata of a loop whose passes differ
_STALE_STEPS = 200_000  # a loop that can't be jumped exactly runs whole up to this many steps


class Phase(IntEnum):
    REMEMBER = 0
    PLAN = 1
    WARM = 2
    COUNT = 3


@compiled
def weight_in(warp: Record, loop: int) -> float:
    return p.pass_of(warp.passes_at, loop).weight if loop >= 0 else 1.0


@compiled
def enter(machine: Record, warp: Record, index: int) -> None:
    state, loop = p.pass_of(warp.passes_at, index), p.loop_of(machine.loops_at, index)
    state.count, state.phase = 0, Phase.REMEMBER.value
    state.countdown = 2 if machine.jumping and loop.watch_count else _FOREVER
    state.weight = weight_in(warp, loop.parent)


@compiled
def _within_binade(bits: int, slope: int, fraction: int) -> int:
    """The passes until a float's exponent changes; 0 if it just has, which spoils the slope."""
    ahead = (~bits if slope > 0 else bits) & fraction
    if p.unsigned_quotient(fraction - ahead, abs(slope)) < _MARGIN:
        return 0
    return p.unsigned_quotient(ahead, abs(slope)) - _MARGIN


@compiled
def _difference(machine: Record, warp: Record, loop: Record, subtract: bool) -> int:
    """Remember the linear registers and watches, or subtract what was remembered a pass ago.

    After subtracting, returns the passes that no lane sees a watch flip in; 0 if no exit nears.
    """
    registers, names = warp.registers_at, p.words(machine.operands_at)
    for place in range(loop.linear, loop.linear + 2 * loop.linear_count, 2):
        now, kept = p.words(registers + names[place]), p.words(registers + names[place + 1])
        for lane in range(LANES):
            kept[lane] = now[lane] - kept[lane] if subtract else now[lane]
    room, ends = _FOREVER, False
    for place in range(loop.watches, loop.watches + _WATCH_WORDS * loop.watch_count, _WATCH_WORDS):
        a, b = p.words(registers + names[place]), p.words(registers + names[place + 1])
        kept, mask, sign = p.words(registers + names[place + 2]), names[place + 3], names[place + 4]
        is_exit, fraction = names[place + 5] != 0, names[place + 6]
        for lane in range(LANES):
            gap = p.extend(a[lane], mask, sign) - p.extend(b[lane], mask, sign)
            slope, kept[lane] = gap - kept[lane], gap
            if not subtract or slope == 0 or (warp.active >> lane) & 1 == 0:
                continue
            if fraction:
                room, ends = min(room, _within_binade(gap, slope, fraction)), True
            else:
                passes = p.unsigned_quotient(abs(gap), abs(slope))
                if (gap < 0) == (slope > 0) or passes < _MARGIN:
                    room, ends = min(room, passes - _MARGIN), ends | is_exit
    return max(room, 0) if ends else 0


@compiled
def _jump(machine: Record, warp: Record, loop: Record, passes: int) -> None:
    registers, names = warp.registers_at, p.words(machine.operands_at)
    for place in range(loop.linear, loop.linear + 2 * loop.linear_count, 2):
        now, slope = p.words(registers + names[place]), p.words(registers + names[place + 1])
        for lane in range(LANES):
            now[lane] += slope[lane] * passes * ((warp.active >> lane) & 1)
    warp.jumped_at, warp.context = machine.stream_length, weight_in(warp, loop.parent)


@compiled
def _plan(machine: Record, warp: Record, loop: Record, state: Record) -> None:
    room, cost = _difference(machine, warp, loop, True), warp.executed - state.mark
    if loop.synchronised:  # the first warp to get here decides for all
        state.plans += 1
        if state.plans > loop.plans:
            loop.plans, loop.room, loop.cost = state.plans, room, cost
        room, cost = loop.room, loop.cost
    window = 8 if cost < 256 else 4 if cost < 2048 else 2
    inexact = loop.stale or loop.open_ended
    budget = (_STALE_STEPS if inexact else _SAMPLED_STEPS) // machine.warp_count
    strata = 1
    if loop.varied or inexact:
        fewest, most = 2 if loop.crowded else 4, 32
        if loop.outer:  # its first passes may be far cheaper than the rest
            window, most = 2, 2 if loop.crowded else 8
        strata = min(max(budget // (4 * window * cost) & ~1, fewest), most)
    stride = room // strata
    state.strata, state.window, state.jump = 0, window, (stride - 2 * window) & ~1
    state.phase, state.countdown = Phase.REMEMBER.value, max(room, 4)
    if loop.open_ended and state.count < budget // cost:
        state.countdown = budget // cost
    elif stride >= 4 * window and room > (budget if inexact else 512) // cost:
        state.strata = strata
        loop.approximated |= inexact


@compiled
def iterate(machine: Record, warp: Record, index: int) -> None:
    """Called at the latch, when the countdown that the last call set has run out."""
    state, loop = p.pass_of(warp.passes_at, index), p.loop_of(machine.loops_at, index)
    outside = weight_in(warp, loop.parent)
    if state.phase == Phase.REMEMBER:
        _difference(machine, warp, loop, False)
        state.phase, state.countdown, state.mark = Phase.PLAN.value, 1, warp.executed
        return
    if state.phase == Phase.WARM:
        state.weight = outside * (1 + state.jump / state.window)
        state.phase, state.countdown = Phase.COUNT.value, state.window
        return
    passes = 0
    if state.phase == Phase.PLAN:
        _plan(machine, warp, loop, state)
    else:
        passes = state.trail
        state.weight, state.strata = outside, state.strata - 1
        state.phase, state.countdown = Phase.REMEMBER.value, 1
    if state.strata:
        place = 0.5 + loop.varied * (_GAUSS_SHIFT if state.strata & 1 else -_GAUSS_SHIFT)
        lead = int(place * (state.jump + 2 * state.window) - 1.5 * state.window) & ~1
        lead = min(max(lead, 0), state.jump)
        passes, state.trail = passes + lead, state.jump - lead
        state.phase, state.countdown = Phase.WARM.value, state.window
    if passes:
        _jump(machine, warp, loop, passes)
