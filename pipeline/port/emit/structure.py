"""What a parallel nest's inner loops allow, and how many trips they make."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import prod

from pipeline.port.dependences import Access, Nest, Verdict, as_update, interchanged, rises
from pipeline.port.dependences.inline import substituted
from pipeline.port.parse import Loop, Node, Variable, tree, types
from pipeline.port.profile import Study
from pipeline.workload import WARP_LANES


def statements(node: Node) -> Iterator[Node]:
    """Those of a block, with inner blocks opened."""
    for kid in node.kids:
        yield from statements(kid) if kid.op in ("block", "directive") else [kid]


class Structure:
    def __init__(self, study: Study, loop: Loop, nest: Nest | None = None) -> None:
        """`nest` is the loop's own, rearranged."""
        analysis = study.analysis
        self.study, self.analysis, self.observed, self.loop = study, analysis, study.observed, loop
        self.nest = nest or analysis.nest(loop)
        self.verdict = analysis.within(nest, nest.loop) if nest else analysis.verdict(loop)
        self.facts = analysis.evidence.facts.get(loop)
        self.own = self.nest.own | {*self.verdict.scratch}
        self._verdicts = {id(self.nest.loop): self.verdict}
        self._shared_writes = {
            id(access.node)
            for access in self.nest.accesses
            if access.writes and access.root not in self.own
        }

    @property
    def shifted(self) -> set[Variable]:
        """The roots that were seen to point past the start of their allocations."""
        samples = (
            s for entries in self.observed.entered[self.loop].values() for s in entries.samples
        )
        return {
            root
            for sample in samples
            for root, at in sample.roots.items()
            if at and at.offset_bytes
        }

    def verdict_of(self, loop: Node) -> Verdict:
        if id(loop) not in self._verdicts:
            self._verdicts[id(loop)] = self.analysis.inner_verdict(self.nest, loop)
        return self._verdicts[id(loop)]

    def writes_shared(self, node: Node) -> bool:
        """Does it change anything that outlives an iteration of the nest?"""
        sums = self.verdict.scalars.reductions.keys() & tree.written(node)
        return bool(sums) or any(id(part) in self._shared_writes for part in node.walk())

    def _inside(self, loop: Node) -> list[Access]:
        return [each for each in self.nest.accesses if self.nest.frame(loop) in each.frames]

    def band(self) -> list[Node]:
        """The outermost loops, as far as one thread can take one iteration of them all."""
        found = [self.nest.loop]
        while len(found) < 3 and (inner := self._only_loop(found[-1])):
            found.append(inner)
        return found

    def rearranged(self) -> "Structure":
        """With one more loop in its band, where an interchange allows that."""
        band = self.band()
        found = len(band) < 3 and interchanged(
            self.nest, band[-1], self._is_column, self.writes_shared
        )
        if not found:
            return self
        other = Structure(self.study, self.loop, found[0])
        if not other.verdict.parallel or (other.verdict.unsure and not self.verdict.unsure):
            return self
        is_proved = not self.analysis.within(*found).unsure
        return other if is_proved and any(each is found[1] for each in other.band()) else self

    def _is_column(self, loop: Node) -> bool:
        return (
            self.can_share(loop)
            and self._reduces_as_a_whole(loop)
            and self.mean_trips(loop) >= WARP_LANES / 4
        )

    def _reduces_as_a_whole(self, loop: Node) -> bool:
        """Are all of an inner loop's reductions the nest's too?"""
        verdict = self.verdict_of(loop)
        sums = verdict.scalars.reductions.keys() <= self.verdict.scalars.reductions.keys()
        return sums and {*verdict.atomics} <= {*self.verdict.atomics}

    def _only_loop(self, outer: Node) -> Node | None:
        """Every thread repeats the statements before it, so it must not change what they read."""
        *before, last = [*statements(outer[4])] or [tree.block()]
        first = tree.block(*before)
        if last.op != "for" or self.writes_shared(first):
            return None
        if any(part.op in ("for", "loop") for part in first.walk()):
            return None
        if not (self.verdict_of(last).parallel and self._reduces_as_a_whole(last)):
            return None
        frame = self.nest.frame(last)
        read = {each.root for each in self._inside(self.nest.loop) if frame not in each.frames}
        changed = {each.root for each in self._inside(last) if each.writes} - self.own
        overlaps = self.facts.overlaps if self.facts else ()
        clash = any(one is other or {one, other} in overlaps for one in read for other in changed)
        return None if clash else last

    def can_share(self, loop: Node) -> bool:
        """Can a team's threads split this inner loop? Each has its own copy of a local array."""
        if loop.op != "for" or not self.verdict_of(loop).parallel:
            return False
        own = self.own - tree.declared(loop)
        narrow = any(types.size_of(each.node.type) < 4 for each in self.verdict_of(loop).atomics)
        return not narrow and not any(a.writes and a.root in own for a in self._inside(loop))

    def shareable(self, node: Node, least_trips: float) -> list[Node]:
        """The outermost such loops below `node`."""
        found = []
        for kid in node.kids:
            if kid.op == "for" and self.mean_trips(kid) >= least_trips and self.can_share(kid):
                found.append(kid)
            elif kid.op in ("block", "directive", "if", "for", "loop"):
                found += self.shareable(kid, least_trips)
        return found

    def runs_in_step(self, node: Node, lanes: tuple[Node, ...]) -> bool:
        """Outside those loops, one thread makes each store, so a store must do nothing else."""
        if any(node is each for each in lanes) or not self.writes_shared(node):
            return True
        if node.op in ("block", "directive"):
            return all(self.runs_in_step(kid, lanes) for kid in node.kids)
        if node.op in ("if", "for", "loop") and not as_update(node):
            parts = [kid for kid in node.kids if kid.op == "block"]
            header = tree.block(*(kid for kid in node.kids if kid.op != "block"))
            return not self.writes_shared(header) and all(
                self.runs_in_step(p, lanes) for p in parts
            )
        ids = {id(part) for part in node.walk()}
        private = any(
            a.writes and id(a.node) in ids and a.root in self.own - tree.declared(node)
            for a in self.nest.accesses
        )
        changed = (
            tree.written(node)
            - tree.declared(node)
            - {*self.verdict.scalars.reductions, *self.nest.roots}
        )
        return node.op not in ("declare", "switch") and not private and not changed

    def mean_trips(self, loop: Node) -> float:
        known = tree.constant(self._trips(loop))
        return self.observed.mean_trips(loop.value) if known is None else known

    def _trips(self, loop: Node) -> Node:
        first, test, step = self.nest.frame(loop).header
        ends = [tree.cast(each, types.LONG) for each in (test[1], first)]
        high, low = ends if rises(loop) else ends[::-1]
        span = high if tree.constant(low) == 0 else tree.binary("-", high, low)
        span = tree.plus(span, tree.number(int("=" in test.value)))
        if tree.constant(step) in (1, -1):
            return span
        stride = step if rises(loop) else tree.negated(step)
        return tree.binary(
            "/", tree.binary("+", span, tree.binary("-", stride, tree.number(1))), stride
        )

    def extent(self, loop: Node) -> Node:
        """Its most trips, from the nest's inputs alone; else what the profiled run showed."""
        extent = self._trips(loop)
        for outer in reversed([part for part in self.nest.loop.walk() if part.op == "for"]):
            frame = self.nest.frame(outer)
            if frame.counter in tree.variables(extent):
                ends = (frame.header[0], frame.header[1][1])
                one, other = (substituted(extent, {frame.counter: end}) for end in ends)
                extent = Node("select", types.LONG, (tree.binary(">", one, other), one, other))
        known = all(part.op not in ("unknown", "within") for part in extent.walk())
        if known and {*tree.variables(extent)} <= {*self.nest.inputs}:
            return extent
        return tree.number(round(self.observed.mean_trips(loop.value)) + 1)

    @cached_property
    def _chains(self) -> list[list[Node]]:
        """For each counted loop, its extent and those of the loops around it."""

        def chains(node: Node, around: list[Node]) -> Iterator[list[Node]]:
            if node.op == "for":
                around = [*around, self.extent(node)]
                yield around
            for kid in node.kids:
                yield from chains(kid, around)

        return list(chains(self.nest.loop, []))

    def work(self, values: Mapping[Variable, int]) -> int:
        """Roughly the iterations of one entry, at all depths."""
        return sum(
            prod(max(tree.constant(each, values) or 0, 0) for each in chain)
            for chain in self._chains
        )

    @property
    def reduces(self) -> bool:
        cells = (is_fixed(each.node, self.nest.loop) for each in self.verdict.atomics)
        return bool(self.verdict.scalars.reductions) or any(cells)


def is_fixed(target: Node, loop: Node) -> bool:
    """Is it one element throughout the loop?"""
    moving = tree.written(loop) | tree.declared(loop)
    return not any(
        each in moving and each is not tree.holder(target) for each in tree.variables(target)
    )
