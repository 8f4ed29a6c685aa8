"""The control flow of machine code: basic blocks, dominators and loops."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.sass.cubin import Text
from pipeline.sass.decode import Machine

Graph = Mapping[int, Sequence[int]]
_OUTSIDE = -1
_SLOW_PATH = re.compile(r"\$__cuda_\w*(path(_v\d+)?|_full)$")


@dataclass
class Block:
    start: int
    stop: int
    region: int  # the header of its innermost loop, or its function's first block
    dominator: int | None = None  # the nearest one in its region (a header: in the one around)
    always: bool = False  # it runs whenever that dominator does
    is_header: bool = False
    sources: list[int] = field(default_factory=list)  # blocks that lead here, other than by looping
    callers: list[int] = field(default_factory=list)  # of a function's first block
    is_routine: bool = False  # part of one of ptxas's own subroutines, which has no PTX


def find_blocks(machine: Machine, text: Text) -> dict[int, Block]:
    """The blocks that run in practice, by first instruction, each after all that lead to it."""
    stops, graph, calls = _graph(machine, text)
    blocks: dict[int, Block] = {}
    pending = [0]
    called = set(calls.values())
    pending += [entry for entry in sorted(text.functions) if entry and entry not in called]
    while pending:
        entry = pending.pop(0)
        if entry not in blocks:
            function = _function(entry, stops, graph)
            for block in function.values():
                block.is_routine = _is_routine(text, entry)
            pending += [calls[start] for start in function if start in calls]
            blocks |= function
    for caller, callee in calls.items():
        if caller in blocks:
            blocks[callee].callers.append(caller)
    return blocks


def _is_routine(text: Text, entry: int) -> bool:
    return "$__cuda_" in text.functions.get(entry, "")


def _graph(machine: Machine, text: Text) -> tuple[dict[int, int], Graph, dict[int, int]]:
    """Each block's end, its successors, and the function that it calls."""
    size, name, target = len(machine), machine.name, machine.target
    ends = np.flatnonzero(np.isin(name, ("BRA", "BRX", "BRXU", "CALL", "EXIT", "RET")))
    targets = target[(target >= 0) & (target < size)]
    starts = sorted({0, *text.functions, *(ends + 1).tolist(), *targets.tolist()} - {size})
    stops = dict(zip(starts, [*starts[1:], size], strict=True))
    graph: dict[int, list[int]] = {}
    calls = {}
    for start, stop in stops.items():
        last = stop - 1
        goal = int(target[last])
        graph[start] = [stop] if machine.may_go_on[last] and stop < size else []
        if name[last] == "CALL" and goal in text.functions:
            calls[start] = goal
        elif goal in stops and goal != last and machine.may_jump[last]:
            # ptxas also leaves long loops by a CALL that never returns.
            is_plain_jump = name[last] == "CALL" and not machine.guarded[last]
            graph[start] = [goal] if is_plain_jump else [*graph[start], goal]
        elif name[last] in ("EXIT", "RET"):
            graph[start].append(_OUTSIDE)
    _link_jump_tables(machine, text, stops, graph)
    _drop_slow_paths(text, stops, graph, calls)
    return stops, graph, calls


def _link_jump_tables(
    machine: Machine, text: Text, stops: Mapping[int, int], graph: dict[int, list[int]]
) -> None:
    """A switch's cases are the blocks after it that nothing else leads to."""
    reached = {goal for goals in graph.values() for goal in goals} | set(machine.target.tolist())
    switch = None
    for start, stop in stops.items():
        if start in text.functions:
            switch = None
        elif switch is not None and start not in reached and machine.name[start] != "NOP":
            graph[switch].append(start)
        if machine.name[stop - 1] in ("BRX", "BRXU"):
            switch = start


def _drop_slow_paths(
    text: Text, stops: Mapping[int, int], graph: dict[int, list[int]], calls: Mapping[int, int]
) -> None:
    """Division and square root branch to a subroutine only for operands such as denormals."""
    slow = {start for start, callee in calls.items() if _SLOW_PATH.search(text.functions[callee])}
    for start in stops:
        if usual := [goal for goal in graph[start] if goal not in slow]:
            graph[start] = usual


def _function(entry: int, stops: Mapping[int, int], graph: Graph) -> dict[int, Block]:
    order = [start for start in _reverse_postorder(entry, graph) if start != _OUTSIDE]
    sources: dict[int, list[int]] = {start: [] for start in (*order, _OUTSIDE)}
    for start in order:
        for goal in graph[start] or [_OUTSIDE]:
            sources[goal].append(start)
    above = _dominators(order, sources)
    onward = {start: graph[start] or [_OUTSIDE] for start in order}
    below = _dominators(_reverse_postorder(_OUTSIDE, sources), onward)

    rank = {start: index for index, start in enumerate(order)}
    blocks = {start: Block(start, stops[start], entry) for start in order}
    around = {}  # each loop's enclosing region; outer loops come first in `order`
    for start, block in blocks.items():
        block.sources = [source for source in sources[start] if rank[source] < rank[start]]
        if latches := [source for source in sources[start] if _descends(source, start, above)]:
            block.is_header, around[start] = True, block.region
            for member in _loop_body(start, latches, sources):
                blocks[member].region = start
    for start in order[1:]:
        block = blocks[start]
        region = around.get(start, block.region)
        dominator = above[start]
        while blocks[dominator].region != region and dominator != entry:
            dominator = above[dominator]
        block.dominator = dominator
        block.always = _descends(dominator, start, below)
    return blocks


def _reverse_postorder(root: int, graph: Graph) -> list[int]:
    """Straight-on successors come first, so that this is mostly the order of addresses."""
    seen, order = {root}, []
    stack = [(root, reversed(graph.get(root, ())))]
    while stack:
        goals = stack[-1][1]
        goal = next((goal for goal in goals if goal not in seen), None)
        if goal is None:
            order.append(stack.pop()[0])
        else:
            seen.add(goal)
            stack.append((goal, reversed(graph.get(goal, ()))))
    return order[::-1]


def _dominators(order: Sequence[int], sources: Graph) -> dict[int, int]:
    """Each node's immediate dominator, by Cooper, Harvey and Kennedy's iteration."""
    rank = {node: index for index, node in enumerate(order)}
    tree = {order[0]: order[0]}
    changed = True
    while changed:
        changed = False
        for node in order[1:]:
            common, *others = (source for source in sources[node] if source in tree)
            for other in others:
                while other != common:
                    if rank[other] > rank[common]:
                        other = tree[other]
                    else:
                        common = tree[common]
            changed |= tree.get(node) != common
            tree[node] = common
    return tree


def _descends(node: int, ancestor: int, tree: Mapping[int, int]) -> bool:
    while node != ancestor and tree.get(node, node) != node:
        node = tree[node]
    return node == ancestor


def _loop_body(header: int, latches: Sequence[int], sources: Graph) -> set[int]:
    body, pending = {header}, list(latches)
    while pending:
        if (node := pending.pop()) not in body:
            body.add(node)
            pending += sources[node]
    return body
