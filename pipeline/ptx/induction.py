"""Which loops can be fast-forwarded, and how.

Where a register grows by the same amount each pass, any pass can be reached by adding a multiple
of that amount. A comparison of such registers is watched, so that no jump crosses its flip.

A float that is added to rounds alike on every pass until its exponent changes. So its bits are
such a register too, between two powers of two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.ptx.flow import Flow, Loop
from pipeline.ptx.isa import Flag, Op, Relation, Step, Type
from pipeline.ptx.lower import Preset

_ADDITIVE = {Op.MOV, Op.ADD, Op.SUB, Op.EXTEND}
# The operands that pass into a result unscaled.
_ADDENDS = {Op.MOV: (0,), Op.EXTEND: (0,), Op.ADD: (0, 1), Op.SUB: (0,), Op.MAD: (2,)}
_LOGIC = {Op.MOV, Op.AND, Op.OR, Op.XOR}
_FRACTIONS = {32: 2**23 - 1, 64: 2**52 - 1}  # of a float, by its bits
_ONES = (0x3F80_0000, 0x3FF0_0000_0000_0000)
_EQUALITIES = (Relation.EQUAL, Relation.LESS + Relation.GREATER)


class Watch(NamedTuple):
    a: int
    b: int
    type: Type
    is_exit: bool
    fraction: int = 0  # the mask of a float `a`, where its exponent is what is watched


@dataclass(frozen=True)
class Induction:
    linear: tuple[int, ...]  # carried registers that a jump advances
    watches: tuple[Watch, ...]  # empty where the loop can't be fast-forwarded
    varied: bool  # passes differ in more than a shift of their addresses, so they are sampled
    stale: bool  # a jump leaves some steering value as it was
    open_ended: bool  # data may end it early
    synchronised: bool  # it holds a barrier, so all warps must jump alike
    waits: bool  # only another thread can end it
    locks: bool  # it waits for a lock in global memory


class _Body:
    def __init__(self, flow: Flow, loop: Loop, all_writes: Counter[int]) -> None:
        self.steps: list[Step] = []
        self.makers: dict[int, list[Step]] = defaultdict(list)
        self.every_pass: set[int] = set()  # registers written on every pass
        self.read_first: set[int] = set()
        self.nested: set[int] = set()  # registers written in inner loops
        body, passed_over = flow.body(loop), 0
        for index in body:
            block = flow.blocks[index]
            own = block.loop == flow.blocks[loop.latch].loop
            certain = own and index >= passed_over
            passed_over = max([passed_over, *(t for t in block.targets if t in body)])
            for step in block.steps:
                self.steps.append(step)
                self.read_first.update(r for r in _inputs(step) if r not in self.makers)
                for register in _outputs(step):
                    self.makers[register].append(step)
                self.every_pass.update(_outputs(step) * certain)
                self.nested.update(_outputs(step) * (not own))
        self.makers = dict(self.makers)
        read = {register for step in self.steps for register in _inputs(step)}
        set_outside = {r for r in read if len(self.makers.get(r, ())) < all_writes[r]}
        self.carried = (self.read_first | set_outside) & self.makers.keys()
        self.stores = any(s.op != Op.LOAD and s.flags & Flag.MOVES_DATA for s in self.steps)
        self.changing = self._changing()

    def _changing(self) -> set[int]:
        """Registers whose values differ from pass to pass."""
        changing, size = set(self.carried), -1
        while size < len(changing):
            size = len(changing)
            for step in self.steps:
                unsteady = step.is_memory and (self.stores or step.flags & Flag.VOLATILE)
                if (
                    unsteady
                    or step.op in (Op.CLOCK, Op.VOTES)
                    or changing.intersection(_inputs(step))
                ):
                    changing.update(_outputs(step))
        return changing

    def only_maker(self, register: int) -> Step | None:
        makers = self.makers.get(register, ())
        return makers[0] if len(makers) == 1 and makers[0].guard < 0 else None

    def cycle(self, register: int, adds: Callable[[Step, int], bool]) -> list[Step]:
        """The steps that carry it to the next pass, if each `adds` to its one changing operand."""
        chain: list[Step] = []
        current = register
        for _ in self.steps:
            step = self.only_maker(current)
            if step is None or current not in self.every_pass:
                break
            moving = [place for place, r in enumerate(step.reads) if r in self.changing]
            if len(moving) != 1 or not adds(step, moving[0]):
                break
            chain.append(step)
            current = step.reads[moving[0]]
            if current in self.read_first:  # another one, where two registers swap
                return chain * (current == register)
        return []

    def is_counter(self, register: int) -> bool:
        """Whether each pass adds to it something that doesn't change."""

        def adds(step: Step, place: int) -> bool:
            return self.is_linear(step) and place in _ADDENDS.get(step.op, ())

        return bool(self.cycle(register, adds))

    def float_counter(self, register: int, ones: Collection[int]) -> list[Step]:
        """The steps by which each pass adds a fixed float to it; none if it does anything else."""

        def adds(step: Step, place: int) -> bool:
            is_sum = step.op == Op.FAST_FMA and (place == 2 or step.reads[1] in ones)
            return is_sum or step.op == Op.MOV

        return self.cycle(register, adds)

    def is_linear(self, step: Step) -> bool:
        moving = [register in self.changing for register in step.reads]
        if step.op == Op.MAD:
            return not all(moving[:2])
        if step.op == Op.EXTEND:
            return step.type.bits >= 16
        return step.op in _ADDITIVE or (step.op == Op.SHL and not any(moving[1:]))

    def affine(self) -> set[int]:
        """Changing registers that are linear in the number of the pass."""
        found = {register for register in self.carried if self.is_counter(register)}
        for step in self.steps * 2:
            if not step.writes or self.only_maker(step.writes[0]) is not step:
                continue
            target, moving = step.writes[0], self.changing.intersection(step.reads)
            certain = target in self.every_pass or target not in self.carried
            if certain and moving and moving <= found and self.is_linear(step):
                found.add(target)
        return found

    def tests_behind(self, predicate: int) -> set[int]:
        """The changing predicates that `predicate` is a logical function of."""
        leaves, seen, pending = set(), set(), [predicate]
        while pending:
            register = pending.pop()
            if register in self.changing and register not in seen:
                seen.add(register)
                step = self.only_maker(register)
                if step and step.op in _LOGIC and register not in self.carried:
                    pending += step.reads
                else:
                    leaves.add(register)
        return leaves


def _only_counted(step: Step) -> bool:
    return step.is_memory and not step.flags & Flag.MOVES_DATA


def _inputs(step: Step) -> tuple[int, ...]:
    return (step.reads[0], step.guard) if _only_counted(step) else step.inputs


def _outputs(step: Step) -> tuple[int, ...]:
    return () if _only_counted(step) else step.writes


def _float_counters(body: _Body, ones: Collection[int]) -> tuple[dict[int, int], set[int]]:
    """Each one's bits, and the registers that hold one of them, perhaps widened."""
    counters, holders = {}, set()
    for register in body.carried:
        chain = body.float_counter(register, ones)
        if sums := [step for step in chain if step.op == Op.FAST_FMA]:
            counters[register] = sums[0].type.bits
            holders |= {step.writes[0] for step in chain}
    for step in body.steps:
        copies = step.op == Op.MOV or (step.op == Op.FLOAT_TO_FLOAT and step.result.bits == 64)
        if copies and holders.intersection(step.reads) and body.only_maker(step.writes[0]):
            holders.add(step.writes[0])
    return counters, holders


def _analyse(
    flow: Flow, loop: Loop, all_writes: Counter[int], presets: Mapping[Preset, int]
) -> Induction:
    body, zero = _Body(flow, loop, all_writes), presets[0]
    affine = body.affine()
    synchronised = any(step.op == Op.BARRIER for step in body.steps)
    ending = set().union(*(body.tests_behind(step.guard) for step in flow.exits(loop)))

    def comparisons(op: Op, linear: set[int]) -> dict[int, Step]:
        return {
            step.writes[0]: step
            for step in body.steps
            if step.op == op
            and step.writes[0] in (ending if synchronised else body.changing)
            and body.only_maker(step.writes[0])
            and body.nested.isdisjoint((*step.writes, *step.reads))
            and body.changing.intersection(step.reads) <= linear
        }

    watched, watches = comparisons(Op.COMPARE, affine), set()
    if ending.isdisjoint(watched):  # a float cuts jumps short, so it serves only where it must
        counters, holders = _float_counters(body, [presets[n] for n in _ONES if n in presets])
        watched |= comparisons(Op.FCOMPARE, holders)
        watches = {Watch(r, zero, Type(n, True), False, _FRACTIONS[n]) for r, n in counters.items()}
        affine |= counters.keys()
    for predicate, step in watched.items():
        a, b = step.reads
        signed = Type(step.type.bits, signed=True)
        either_way = step.mode in _EQUALITIES or step.op == Op.FCOMPARE
        watches.add(Watch(a, b, signed if either_way else step.type, predicate in ending))
        if not step.type.signed and step.op == Op.COMPARE:  # it also flips where a value wraps
            watches.update(Watch(r, zero, signed, False) for r in step.reads if r in affine)

    def is_shift(step: Step) -> bool:
        if not step.writes or _only_counted(step) or body.is_linear(step):
            return True
        return body.tests_behind(step.writes[0]) <= watched.keys()

    polls = any(s.flags & Flag.VOLATILE and s.flags & Flag.MOVES_DATA for s in body.steps)
    queue = any(step.flags & Flag.QUEUE for step in body.steps)
    waits = polls and bool(ending) and not (body.carried or queue or synchronised)
    grabs = [s for s in body.steps if s.op == Op.ATOMIC and not s.flags & Flag.SHARED_WINDOW]
    can_jump = loop.single_entry and bool(ending & watched.keys())
    return Induction(
        linear=tuple(sorted(body.carried & affine)),
        watches=tuple(sorted(watches)) if can_jump else (),
        varied=not all(map(is_shift, body.steps)),
        stale=body.stores or not body.carried <= affine,
        open_ended=not ending <= watched.keys(),
        synchronised=synchronised,
        waits=waits,
        locks=waits and any(body.changing.isdisjoint(step.reads) for step in grabs),
    )


def analyse_loops(flow: Flow, presets: Mapping[Preset, int]) -> list[Induction]:
    """`presets` has the register of each constant."""
    writes = Counter(r for block in flow.blocks for step in block.steps for r in _outputs(step))
    return [_analyse(flow, loop, writes, presets) for loop in flow.loops]
