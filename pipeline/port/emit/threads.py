"""A nest, rewritten as what one thread does.

`cuda` nodes hold text with a `{}` for each kid. As a statement, one gets its semicolon.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.port.dependences import Update, as_update, rises
from pipeline.port.emit.mapping import Schedule
from pipeline.port.emit.structure import Structure, is_fixed
from pipeline.port.parse import Node, Variable, tree, types
from pipeline.port.parse.tree import binary, block, number, var
from pipeline.workload import WARP_LANES

_FUNCTORS = {
    "+": "Sum",
    "*": "Product",
    "max": "Max",
    "min": "Min",
    "&": "And",
    "|": "Or",
    "^": "Xor",
}
_FLAGS = {"set": "|", "||": "|", "&&": "&"}  # kept as an int that is 0 or 1


@dataclass(frozen=True)
class Result:
    """A scalar that the kernel reduces into, in a cell of GPU memory."""

    update: Update
    cell: Variable


def cuda(text: str, *kids: Node, kind: types.Type = types.VOID) -> Node:
    return Node("cuda", kind, kids, text)


def _assign(target: Node, value: Node, op: str = "") -> Node:
    return Node("assign", target.type, (target, value), op)


def _declare(variable: Variable, value: Node) -> Node:
    return Node("declare", kids=(var(variable), value))


def _partial_type(update: Update) -> types.Type:
    return types.INT if update.op in _FLAGS else types.promoted(update.target.type)


def _functor(update: Update) -> str:
    return _FUNCTORS[_FLAGS.get(update.op, update.op)] + "()"


def _identity(update: Update) -> Node:
    kind = _partial_type(update)
    if update.op in ("max", "min", "&") and not types.is_float(kind):
        limits = np.iinfo(getattr(kind, "dtype", ""))
        value = {"max": limits.min, "min": limits.max, "&": limits.max if limits.min == 0 else -1}[
            update.op
        ]
        return (
            tree.cast(binary("-", number(value + 1, kind), number(1)), kind)
            if value < -1
            else number(value, kind)
        )
    if update.op in ("max", "min"):
        return Node("cast", kind, (number(np.inf if update.op == "min" else -np.inf, types.FLOAT),))
    start = int(update.op in ("*", "&&"))
    return number(float(start) if types.is_float(kind) else start, kind)


def _combined(update: Update, target: Node, value: Node) -> Node:
    """The statement that applies the update, on `target`."""
    if update.op in ("max", "min"):
        return _assign(
            target, cuda(f"{_functor(update)}({{}}, {{}})", target, tree.cast(value, target.type))
        )
    return _assign(target, value, _FLAGS.get(update.op, update.op))


def _atomic(update: Update, value: Node) -> Node:
    address = Node("address", kids=(update.target,))
    return cuda(
        f"atomic_update({{}}, {{}}, {_functor(update)})",
        address,
        tree.cast(value, update.target.type),
    )


class Threads:
    def __init__(self, structure: Structure, schedule: Schedule) -> None:
        self.structure, self.schedule = structure, schedule
        verdict, loop = structure.verdict, structure.nest.loop
        self._atomics = {id(each.node) for each in verdict.atomics}
        self._partials: dict[Node, Node] = {}  # by the target that each stands for
        self._setup: list[Node] = []
        self._axes = {id(each): self._axis(at) for at, each in enumerate(schedule.spread)}
        if schedule.lanes:
            lane = self._indices("lane", "threadIdx.x", "blockDim.x")
            self._axes |= {id(each): lane for each in schedule.lanes}
        self.results = [
            Result(
                update, Variable(f"{variable.name}_result", types.Pointer(_partial_type(update)))
            )
            for variable, update in verdict.scalars.reductions.items()
        ]
        totals = [(each.update, var(each.cell)) for each in self.results]
        totals += [(u, Node("address", kids=(u.target,))) for u in self._cells(loop, self._atomics)]
        opening = [self._open(update) for update, _ in totals]
        closing = [
            cuda(
                f"grid_reduce({{}}, {{}}, {_functor(u)}, {{}})",
                cell,
                self._partials[u.target],
                _identity(u),
            )
            for u, cell in totals
        ]
        self._outermost = {update.target for update, _ in totals}
        body = self._rewritten(structure.nest.node, in_step=False)
        self.body = block(*self._setup, *opening, *body.kids, *closing)

    def _indices(self, name: str, first: str, stride: str) -> tuple[Node, Node]:
        pair = Variable(name, types.INT), Variable(f"{name}_stride", types.INT)
        self._setup += [
            _declare(each, cuda(text)) for each, text in zip(pair, (first, stride), strict=True)
        ]
        return var(pair[0]), var(pair[1])

    def _axis(self, position: int) -> tuple[Node, Node]:
        axis = "xyz"[position]
        if self.schedule.teams and position:
            return self._indices(f"team_{axis}", f"blockIdx.{axis}", f"gridDim.{axis}")
        name, inner = ("team", "y") if self.schedule.teams else ("thread", axis)
        first = f"blockIdx.{axis} * blockDim.{inner} + threadIdx.{inner}"
        return self._indices(f"{name}_{axis}", first, f"gridDim.{axis} * blockDim.{inner}")

    def _cells(self, loop: Node, atomics: set[int]) -> list[Update]:
        """The atomic updates of one fixed element, which are better summed in a register first."""
        updates = (
            as_update(kid) for part in loop.walk() if part.op == "block" for kid in part.kids
        )
        found = {
            u.target: u
            for u in updates
            if u and id(u.target) in atomics and is_fixed(u.target, loop)
        }
        return [update for target, update in found.items() if target not in self._partials]

    def _open(self, update: Update) -> Node:
        name = tree.variables(update.target)[0].name
        partial = Variable(f"{name}_part", _partial_type(update))
        self._partials[update.target] = var(partial)
        return _declare(partial, _identity(update))

    def _rewritten(self, node: Node, in_step: bool) -> Node:
        """`in_step`: all of a team's threads run this."""
        if id(node) in self._axes:
            return (
                self._shared(node)
                if any(node is each for each in self.schedule.lanes)
                else self._spread(node)
            )
        if node.op != "block":
            return node.with_kids(*(self._rewritten(kid, in_step) for kid in node.kids))
        return node.with_kids(*(self._statement(kid, in_step) for kid in node.kids))

    def _statement(self, node: Node, in_step: bool) -> Node:
        update = as_update(node)
        is_simple = update or node.op not in ("block", "directive", "if", "for", "loop")
        if in_step and is_simple and self.structure.writes_shared(node):
            return self._by_one_thread(self._statement(node, in_step=False))
        if update and update.target in self._partials:
            value = self._rewritten(update.value, False)
            if update.op in _FLAGS:
                value = number(1) if update.op == "set" else binary("!=", value, number(0))
            return _combined(update, self._partials[update.target], value)
        if update and id(update.target) in self._atomics:
            return _atomic(update, self._rewritten(update.value, False))
        return self._rewritten(node, in_step and not is_simple)

    def _barrier(self) -> Node:
        return cuda("__syncwarp()" if self.schedule.block[0] <= WARP_LANES else "__syncthreads()")

    def _by_one_thread(self, statement: Node) -> Node:
        guarded = Node("if", kids=(cuda("threadIdx.x == 0"), block(statement), block()))
        return block(self._barrier(), guarded, self._barrier())

    def _strided(self, loop: Node, body: Node) -> Node:
        position, stride = self._axes[id(loop)]
        counter, first, test, step, _ = loop.kids
        kind = counter.type
        if types.size_of(kind) < 4 or (getattr(kind, "is_unsigned", False) and not rises(loop)):
            wide = var(
                Variable(f"{counter.value.name}_wide", types.LONG)
            )  # passing the limit would wrap
            body = block(_assign(counter, wide), *body.kids)
            first, test = (
                tree.cast(tree.cast(first, kind), types.LONG),
                binary(test.value, wide, tree.cast(test[1], types.LONG)),
            )
            counter = wide
        if tree.constant(step) in (1, -1):
            start = tree.plus(first, position) if rises(loop) else binary("-", first, position)
            stride = stride if rises(loop) else tree.negated(stride)
        else:
            start, stride = tree.plus(first, binary("*", position, step)), binary("*", stride, step)
        strided = Node(
            "for",
            kids=(counter, start, test, stride, body),
            value="#pragma unroll 1" if self._runs_once(loop) else None,
        )
        return (
            strided
            if counter is loop[0]
            else block(Node("declare", kids=(counter,), value="counter"), strided)
        )

    def _runs_once(self, loop: Node) -> bool:
        """Unrolling such a loop only adds a division, to count its trips."""
        return any(loop is each for each in self.schedule.spread)

    def _spread(self, loop: Node) -> Node:
        has_inner = any(id(part) in map(id, self.schedule.spread) for part in loop[4].walk())
        in_step = self.schedule.teams and self.schedule.block[0] > 1 and not has_inner
        return self._strided(loop, self._rewritten(loop[4], in_step))

    def _shared(self, loop: Node) -> Node:
        verdict, outer_atomics = self.structure.verdict_of(loop), self._atomics
        self._atomics = outer_atomics | {id(each.node) for each in verdict.atomics}
        sums = [u for u in verdict.scalars.reductions.values() if u.target not in self._outermost]
        cells = self._cells(loop, self._atomics)
        opening = [self._open(update) for update in (*sums, *cells)]
        strided = self._strided(loop, self._rewritten(loop[4], in_step=False))
        self._atomics, closing = outer_atomics, []
        for update in (*sums, *cells):
            partial, identity = self._partials.pop(update.target), _identity(update)
            in_warp = self.schedule.block[0] == WARP_LANES
            reduce = (
                f"warp_reduce({{}}, {_functor(update)})"
                if in_warp
                else f"block_reduce({{}}, {_functor(update)}, {{}})"
            )
            closing.append(_assign(partial, cuda(reduce, partial, *[identity] * (not in_warp))))
            if update.op in _FLAGS:
                closing.append(flag_statement(update, update.target, partial))
            elif update in sums:
                closing.append(_combined(update, update.target, partial))
            else:
                is_atomic = id(update.target) in outer_atomics
                store = (
                    _atomic(update, partial)
                    if is_atomic
                    else _combined(update, update.target, partial)
                )
                closing.append(
                    self._by_one_thread(
                        Node("if", kids=(binary("!=", partial, identity), block(store), block()))
                    )
                )
        barrier = [self._barrier()] * self.structure.writes_shared(loop)
        return block(*barrier, *opening, strided, *closing, *barrier)


def flag_statement(update: Update, target: Node, flag: Node) -> Node:
    """Apply to `target` the updates that an int has gathered."""
    if update.op == "set":
        return Node("if", kids=(flag, block(_assign(target, update.value)), block()))
    return _assign(target, binary(update.op, target, flag))
