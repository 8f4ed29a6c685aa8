"""Instructions that work on each lane's registers: arithmetic, moves, comparisons, conversions."""

from collections.abc import Callable

from pipeline.ptx.isa import (
    LOCAL_REGION,
    REGION_BITS,
    SHARED_REGION,
    U32,
    Format,
    Op,
    Relation,
    Type,
    region_address,
)
from pipeline.ptx.lower import floats, integers
from pipeline.ptx.lower.emitter import Emitter, Opcode, UnsupportedError, elements, float_bits

Lowering = Callable[[Emitter, Opcode, tuple[str, ...]], None]

_LT, _EQ, _GT, _NAN = Relation
_ORDERED = {"lt": _LT, "le": _LT + _EQ, "eq": _EQ, "ge": _EQ + _GT, "gt": _GT, "ne": _LT + _GT}
_RELATIONS = {
    **_ORDERED,
    **{name + "u": relation + _NAN for name, relation in _ORDERED.items()},
    **{"lo": _LT, "ls": _LT + _EQ, "hi": _GT, "hs": _EQ + _GT, "num": _LT + _EQ + _GT, "nan": _NAN},
}


def _halves(e: Emitter, code: Opcode, reads: list[int]) -> list[list[int]]:
    """The operands of each value that a packed instruction computes."""
    return [
        [e.bits(r, code.type.bits * half) for r in reads] for half in range(1 + code.type.packed)
    ]


def _arithmetic(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    rule = (floats.RULES if code.type.format else integers.RULES).get(code.name)
    picks_parts = code.name[0] == "v" and "." in "".join(operands)  # as in %r1.b3210
    if rule is None or picks_parts:
        raise UnsupportedError
    target = e.register(operands[0])
    reads = [e.value(text, code.type) for text in operands[1:]]
    results = [rule(e, code, *half) for half in _halves(e, code, reads)]
    e.assign(target, e.pack(results, code.type.bits) if code.type.packed else results[0])


def _move(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    targets = [e.register(name) for name in elements(operands[0])]
    parts = [e.value(text, code.type) for text in elements(operands[1])]
    if code.type.bits > 64:
        raise UnsupportedError
    if len(parts) == len(targets):
        for target, part in zip(targets, parts, strict=True):
            e.assign(target, part)
    elif len(parts) > 1:
        e.assign(targets[0], e.pack(parts, code.type.bits // len(parts)))
    else:
        for place, target in enumerate(targets):
            e.assign(target, e.bits(parts[0], code.type.bits // len(targets) * place))


def _compare(e: Emitter, code: Opcode, a: int, b: int, relation: int) -> int:
    op = Op.FCOMPARE if code.type.format else Op.COMPARE
    return e.op(op, a, b, type=code.type, mode=relation)


def _tests(e: Emitter, code: Opcode, operands: tuple[str, ...], count: int) -> list[int]:
    """A comparison and its opposite, or both halves', each joined with the last operand."""
    reads = [e.value(text, code.type) for text in operands[1:3]]
    relation = _RELATIONS[code.modifiers[0]]
    tests = [_compare(e, code, a, b, relation) for a, b in _halves(e, code, reads)]
    if len(tests) < count:
        tests.append(e.op(Op.XOR, tests[0], e.preset(1)))
    if len(operands) > 3:
        return [e.op(Op[code.modifiers[1].upper()], test, e.value(operands[3])) for test in tests]
    return tests


def _set_predicate(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    targets = [e.register(name) for name in operands[0].split("|")]
    for target, test in zip(targets, _tests(e, code, operands, len(targets)), strict=False):
        e.assign(target, test)


def _set(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    target, result = e.register(operands[0]), code.types[0]
    true = e.preset(float_bits(1, result) if result.format else -1)
    values = [e.op(Op.SELECT, true, e.preset(0), test) for test in _tests(e, code, operands, 1)]
    e.assign(target, e.pack(values, 16) if code.type.packed else values[0])


def _select(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    target = e.register(operands[0])
    a, b = (e.value(text, code.types[0]) for text in operands[1:3])
    test = e.value(operands[3], code.type)
    if code.name == "slct":
        test = _compare(e, code, test, e.preset(0), _EQ + _GT)
    e.assign(target, e.op(Op.SELECT, a, b, test))


def _converted(e: Emitter, code: Opcode, value: int) -> int:
    target, source = code.types
    mode, flags = floats.rounding(code), floats.saturation(code)
    if not source.format and not target.format:
        if flags:
            value = integers.clamp(e, value, source, target)
        return e.op(Op.EXTEND, value, type=source if source.bits < target.bits else target)
    if code.has("rni", "rzi", "rmi", "rpi"):
        value = e.op(Op.ROUND, value, type=source, mode=mode)
    op = Op.FLOAT_TO_FLOAT if source.format else Op.INT_TO_FLOAT
    op = op if target.format else Op.FLOAT_TO_INT
    value = e.op(op, value, type=source, result=target, mode=mode, flags=flags)
    return e.op(Op.FMAX, value, e.preset(0), type=target) if code.has("relu") else value


def _convert(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    target = e.register(operands[0])
    if len(code.types) != 2 or code.has("pack"):  # FP8 and narrower
        e.opaque(
            (target,), tuple(e.value(text, Type(32, format=Format.F32)) for text in operands[1:])
        )
        return
    values = [_converted(e, code, e.value(text, code.type)) for text in reversed(operands[1:])]
    e.assign(target, e.pack(values, 16) if len(values) > 1 else values[0])


def _convert_address(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    """Only shared memory has addresses of its own; all the others are generic already."""
    target, address = e.register(operands[0]), e.value(operands[1])
    if code.has("shared"):
        address = e.op(Op.EXTEND, address, type=U32)
        if not code.has("to"):
            address = e.op(Op.ADD, address, e.preset(region_address(SHARED_REGION)))
    e.assign(target, address)


def _is_space(e: Emitter, code: Opcode, operands: tuple[str, ...]) -> None:
    target, region = e.register(operands[0]), e.bits(e.value(operands[1]), REGION_BITS)
    wanted = SHARED_REGION if code.has("shared") else LOCAL_REGION
    relation = _EQ if code.has("shared", "local") else _GT
    e.assign(target, e.op(Op.COMPARE, region, e.preset(wanted), mode=relation))


LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys([*integers.RULES, *floats.RULES], _arithmetic),
    "mov": _move,
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select,
    "cvt": _convert,
    "cvta": _convert_address,
    "isspacep": _is_space,
}
