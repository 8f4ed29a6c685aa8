"""A C function's parameters, from the compiler's own debugging records.

Typedefs, qualifiers, macros and array parameters are all resolved there. `readelf` comes with
gcc, so a GPU node needs nothing more.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.cpu.compiler import run_tool
from pipeline.errors import PipelineError, unknown_name
from pipeline.workload import Reference
from pipeline.workload.descriptions import DTYPES

_ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
_ATTRIBUTE = re.compile(r"\s+<\w+>\s+DW_AT_(\w+)\s*: (?:\(indirect[^)]*\): )?(\S*)")
_ALIASES = ("typedef", "const_type", "restrict_type", "volatile_type", "atomic_type")
_ENCODINGS = {3: "complex", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}
_BOOLEAN = 2


@dataclass(frozen=True)
class Slot:
    """One number or pointer that a call passes: a parameter, or a member of a struct."""

    name: str
    offset: int  # within its parameter
    pointer: bool
    dtype: str | None  # its own type, or what it points to; None where that isn't one kind


@dataclass(frozen=True)
class Parameter:
    size_bytes: int
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class Signature:
    name: str
    symbol: str
    parameters: tuple[Parameter, ...]
    returned: Parameter | None


@dataclass
class _Entry:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Entry"] = field(default_factory=list)
    type: "_Entry | None" = None

    def number(self, name: str, default: int = 0) -> int:
        return int(self.attributes[name], 0) if name in self.attributes else default

    def within(self, *tags: str) -> list["_Entry"]:
        return [child for child in self.children if child.tag in tags]


def read_signature(object_file: Path, reference: Reference) -> Signature:
    # Headers define inline functions too, such as a fortified memcpy. Those leave no symbol.
    symbols = run_tool(["nm", "--defined-only", "--extern-only", str(object_file)]).splitlines()
    defined = {line.split()[-1] for line in symbols} - {"main"}
    functions = {
        entry.attributes["name"]: entry
        for entry in _entries(run_tool(["readelf", "--debug-dump=info", str(object_file)]))
        if entry.tag == "subprogram"
        and entry.attributes.get("name") in defined
        and "declaration" not in entry.attributes
    }
    path, name = reference.path, reference.function or next(iter(functions), "")
    if not functions:
        raise PipelineError(f"{path}: it defines no function to time (not main, and not static)")
    if name not in functions:
        raise PipelineError(f"{path}: {unknown_name('function', name, functions)}")
    if len(functions) > 1 and not reference.function:
        raise PipelineError(
            f"{path} defines {', '.join(functions)}. Pick one, as in --cpu {path}:{name}"
        )
    function = functions[name]
    try:
        parameters = tuple(
            _parameter(entry.attributes.get("name", ""), entry.type)
            for entry in function.within("formal_parameter")
        )
        returned = _parameter("result", function.type) if _resolved(function.type) else None
    except ValueError as error:
        raise PipelineError(f"{path}: {name}: {error}") from None
    return Signature(name, function.attributes.get("linkage_name", name), parameters, returned)


def _entries(dump: str) -> list[_Entry]:
    by_offset: dict[int, _Entry] = {}
    parents: list[_Entry] = []
    for line in dump.splitlines():
        if found := _ENTRY.match(line):
            entry = by_offset[int(found[2], 16)] = _Entry(found[3])
            parents[int(found[1]) :] = [entry]
            if len(parents) > 1:
                parents[-2].children.append(entry)
        elif found := _ATTRIBUTE.match(line):
            parents[-1].attributes[found[1]] = found[2]
    for entry in by_offset.values():
        entry.type = by_offset.get(int(entry.attributes.get("type", "0").strip("<>"), 16))
    return list(by_offset.values())


def _resolved(kind: _Entry | None) -> _Entry | None:
    while kind and kind.tag in _ALIASES:
        kind = kind.type
    return kind


def _extents(array: _Entry) -> list[int]:
    return [bound.number("upper_bound", -1) + 1 for bound in array.within("subrange_type")]


def _size(kind: _Entry | None) -> int:
    kind = _resolved(kind)
    if kind and kind.tag == "array_type":
        size = _size(kind.type)
        for extent in _extents(kind):
            size *= extent
        return size
    return kind.number("byte_size", 8) if kind else 0


def _parameter(name: str, kind: _Entry | None) -> Parameter:
    return Parameter(_size(kind), tuple(_slots(name, kind, 0)))


def _slots(name: str, kind: _Entry | None, offset: int) -> Iterator[Slot]:
    kind = _resolved(kind)
    if kind and kind.tag == "pointer_type":
        target = _resolved(kind.type)
        if target and target.tag in ("pointer_type", "subroutine_type"):
            raise ValueError(
                f"'{name}' points to a pointer or a function. Pass a flat array, as a kernel takes."
            )
        yield Slot(name, offset, True, _element(target))
    elif kind and kind.tag == "structure_type":
        for member in kind.within("member"):
            start = offset + member.number("data_member_location")
            if "bit_size" in member.attributes:
                raise ValueError(f"'{name}' has bit fields, which can't be passed")
            yield from _slots(f"{name}.{member.attributes.get('name')}", member.type, start)
    elif kind and kind.tag == "array_type":
        for place, index in enumerate(itertools.product(*map(range, _extents(kind)))):
            subscripts = "".join(f"[{i}]" for i in index)
            yield from _slots(name + subscripts, kind.type, offset + place * _size(kind.type))
    elif kind and (dtype := _number_type(kind)) in DTYPES:
        yield Slot(name, offset, False, dtype)
    else:
        raise ValueError(f"'{name}' is not a number, a pointer or a struct of those")


def _number_type(kind: _Entry) -> str:
    if kind.number("encoding") == _BOOLEAN:
        return "bool"
    return f"{_ENCODINGS.get(kind.number('encoding'))}{8 * _size(kind)}"


def _element(kind: _Entry | None) -> str | None:
    """The one type of number that an array of `kind` is made of."""
    kind = _resolved(kind)
    if kind is None or kind.tag == "array_type":
        return _element(kind.type) if kind else None
    if kind.tag == "structure_type":
        members = {_element(member.type) for member in kind.within("member")}
        return members.pop() if len(members) == 1 else None
    dtype = _number_type(kind)
    dtype = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
    return dtype if dtype in DTYPES else None
