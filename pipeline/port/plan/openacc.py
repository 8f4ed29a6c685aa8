"""A program with OpenACC directives, ported as they say."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod

from pipeline.port.emit import Schedule, Structure
from pipeline.port.emit.mapping import fitted, in_teams
from pipeline.port.parse import Loop, Node
from pipeline.port.parse.directives import Directive
from pipeline.port.plan.candidates import Candidates
from pipeline.workload import WARP_LANES

_VECTOR_LENGTH = 128  # NVIDIA's compiler's default


def has_directives(candidates: Candidates) -> bool:
    functions = candidates.study.analysis.parsed.functions
    return any(
        part.op == "directive" and part.value.is_compute
        for f in functions
        for part in f.body.walk()
    )


class Directed:
    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.study = candidates, candidates.study
        self.on: dict[Loop, Directive] = {}
        self.regions: dict[Loop, Directive] = {}
        self.wrong: dict[Loop, str] = {}  # loops that a directive calls parallel, and are not
        for function in self.study.analysis.parsed.functions:
            self._read(function.body, None)
        self.loops = list(self._launched(candidates.inside(None)))

    def _read(self, node: Node, region: Directive | None) -> None:
        if node.op == "directive":
            region = node.value if node.value.is_compute else region
            marked = (part.value for part in node.walk() if part.op == "block" and part.value)
            if node.value.is_loop and (loop := next(marked, None)):
                self.on[loop] = node.value
        elif node.op == "block" and node.value and region:
            self.regions[node.value] = region
        for kid in node.kids:
            self._read(kid, region)

    def _clauses(self, loop: Loop) -> set[str]:
        return {*self.on[loop].clauses} if loop in self.on else set()

    def _asserts_parallel(self, loop: Loop) -> bool:
        clauses, region = self._clauses(loop), self.regions.get(loop)
        is_serial = region is not None and region.construct.startswith("serial")
        return loop in self.on and not clauses & {"seq", "auto"} and not is_serial

    def _launched(self, loops: Iterable[Loop]) -> Iterator[Loop]:
        for loop in loops:
            region, verdict = self.regions.get(loop), self.study.analysis.verdict(loop)
            automatic = region and (
                region.construct.startswith("kernels") or "auto" in self._clauses(loop)
            )
            wanted = region and (
                self._asserts_parallel(loop) or (automatic and "seq" not in self._clauses(loop))
            )
            if wanted and verdict.parallel:
                yield loop
                continue
            if wanted and self._asserts_parallel(loop):
                self._report(loop, self.on[loop], verdict.reason)
            yield from self._launched(self.candidates.inside(loop))

    def _report(self, loop: Loop, directive: Directive, reason: str) -> None:
        self.wrong[loop] = (
            f"the directive at line {directive.place.line} calls it parallel, but {reason}"
        )

    def schedule(self, structure: Structure) -> Schedule | None:
        """None where the directives leave it open."""
        outer, region = structure.nest.loop, self.regions[structure.loop]
        inner = [
            part
            for part in outer[4].walk()
            if part.op == "for" and self._asserts_parallel(part.value)
        ]
        own = self.on.get(structure.loop, region)
        depth = own.number("collapse") or len(own.clauses.get("tile", ())) or 1
        band = structure.band()
        collapsed = [part for part in outer.walk() if part.op == "for"][1:depth]
        for loop in (*collapsed, *inner):
            if not structure.verdict_of(loop).parallel:
                self._report(
                    loop.value, self.on.get(loop.value, own), structure.verdict_of(loop).reason
                )
        shaped = {"gang", "worker", "vector", "tile", "collapse"}
        levels = {c for loop in (outer, *inner) for c in self._clauses(loop.value)}
        if region.construct.startswith("kernels") and not levels & shaped:
            return None
        schedule = self._shape(structure, band, min(depth, len(band)), inner)
        return replace(schedule, max_blocks=own.number("gang") or region.number("num_gangs"))

    def _shape(
        self, structure: Structure, band: list[Node], depth: int, inner: list[Node]
    ) -> Schedule:
        region = self.regions[structure.loop]
        own = self.on.get(structure.loop, region)
        given = (self.on[loop.value].number("vector") for loop in inner)
        length = (
            next(filter(None, given), None)
            or own.number("vector")
            or region.number("vector_length")
            or _VECTOR_LENGTH
        )
        length = min(-(-length // WARP_LANES) * WARP_LANES, 1024)
        spread = tuple(reversed(band[:depth]))
        if "tile" in own.clauses:
            sizes = [*[size or WARP_LANES for size in (own.numbers or {})["tile"]][:depth], 1, 1]
            if prod(sizes) <= 1024 and prod(sizes) % WARP_LANES == 0 and sizes[2] <= 64:
                return Schedule(spread, (sizes[0], sizes[1], sizes[2]))
        if "vector" in own.clauses and not any(
            "vector" in self._clauses(loop.value) for loop in inner
        ):
            return fitted(structure, spread, length, length)
        # A perfect nest of marked loops: the last goes to the vector lanes, the others to gangs.
        while depth < len(band) - 1 and all(
            any(each is loop for loop in inner) for each in band[depth : depth + 2]
        ):
            depth += 1
        spread = tuple(reversed(band[:depth]))
        lanes = self._marked(structure, band[depth - 1], inner)
        if lanes and structure.runs_in_step(band[depth - 1][4], tuple(lanes)):
            workers = region.number("num_workers") or own.number("worker") or 4
            has_workers = any("worker" in self._clauses(loop.value) for loop in band[:depth])
            return (
                in_teams(spread, lanes, WARP_LANES, min(workers, 32))
                if has_workers
                else in_teams(spread, lanes, length)
            )
        if (
            "gang" in own.clauses
            and not {"vector", "worker"} & {*own.clauses}
            and not structure.reduces
        ):
            return in_teams(spread, [], 1)
        return fitted(structure, spread, length, length)

    def _marked(self, structure: Structure, node: Node, inner: list[Node]) -> list[Node]:
        found = []
        for kid in node.kids:
            if any(kid is loop for loop in inner) and structure.can_share(kid):
                found.append(kid)
            elif kid.op in ("block", "directive", "if", "for", "loop"):
                found += self._marked(structure, kid, inner)
        return found
