"""Integer and bit instructions. A rule takes the source registers and returns the result's."""

from collections.abc import Callable

from pipeline.ptx.isa import S64, U32, U64, Op, Relation, Type
from pipeline.ptx.lower.emitter import Emitter, Opcode, UnsupportedError

Rule = Callable[..., int]


def _direct(op: Op) -> Rule:
    return lambda e, code, *reads: e.op(op, *reads, type=code.type)


def _less(e: Emitter, a: int, b: int, type: Type) -> int:
    return e.op(Op.COMPARE, a, b, type=type, mode=Relation.LESS)


def _low_bits(e: Emitter, count: int) -> int:
    return e.op(Op.SUB, e.op(Op.SHL, e.preset(1), count), e.preset(1))


def _invert(e: Emitter, a: int) -> int:
    return e.op(Op.XOR, a, e.preset(-1))


def _sum(e: Emitter, code: Opcode, a: int, b: int) -> int:
    """add, sub, and their forms that take or give a carry."""
    op = Op.SUB if code.name.startswith("sub") else Op.ADD
    if code.has("sat"):
        a, b = (e.op(Op.EXTEND, x, type=code.type) for x in (a, b))
        return clamp(e, e.op(op, a, b), S64, code.type)
    carry, unsigned = e.named("carry"), Type(code.type.bits)
    terms = [b, carry] if code.name.endswith("c") else [b]
    carries = []
    for term in terms:
        total = e.op(op, a, term, type=code.type)
        if code.has("cc"):
            carries.append(_less(e, *((total, a) if op == Op.ADD else (a, term)), unsigned))
        a = total
    if carries:
        e.assign(carry, e.op(Op.OR, carries[0], carries[-1]))
    return a


def _product(e: Emitter, code: Opcode, a: int, b: int, c: int | None = None) -> int:
    if code.has("hi"):
        product = e.op(Op.MULHI, a, b, type=code.type)
    elif c is not None and not code.has("cc") and code.name != "madc":
        return e.op(Op.MAD, a, b, c, type=code.type)
    else:
        product = e.op(Op.MAD, a, b, e.preset(0), type=code.type)
    return product if c is None else _sum(e, code, product, c)


def _product24(e: Emitter, code: Opcode, a: int, b: int, c: int | None = None) -> int:
    product = e.op(Op.MAD, a, b, e.preset(0), type=Type(24, code.type.signed))
    return e.op(Op.ADD, e.bits(product, 16 * code.has("hi")), e.preset(0) if c is None else c)


def clamp(e: Emitter, value: int, source: Type, target: Type) -> int:
    highest = min((1 << t.bits - t.signed) - 1 for t in (source, target))
    value = e.op(Op.MIN, value, e.preset(highest), type=source)
    lowest = -(1 << min(source.bits, target.bits) - 1) if target.signed else 0
    return e.op(Op.MAX, value, e.preset(lowest), type=source) if source.signed else value


def _extract(e: Emitter, code: Opcode, a: int, start: int, length: int) -> int:
    start, length = (e.op(Op.AND, x, e.preset(0xFF)) for x in (start, length))
    spare = e.op(Op.SUB, e.preset(64), e.op(Op.MIN, length, e.preset(64)))
    raised = e.op(Op.SHL, e.op(Op.SHR, a, start, type=code.type), spare)
    return e.op(Op.SHR, raised, spare, type=Type(64, code.type.signed))


def _insert(e: Emitter, code: Opcode, a: int, b: int, start: int, length: int) -> int:
    changed = e.op(Op.XOR, e.op(Op.SHL, a, start), b)
    return e.op(Op.XOR, b, e.op(Op.AND, changed, e.op(Op.SHL, _low_bits(e, length), start)))


def _funnel(e: Emitter, code: Opcode, low: int, high: int, count: int) -> int:
    limit = (Op.MIN, 32) if code.has("clamp") else (Op.AND, 31)
    count = e.op(limit[0], count, e.preset(limit[1]), type=U32)
    both = e.pack([low, high], 32)
    return e.bits(e.op(Op.SHL, both, count), 32) if code.has("l") else e.op(Op.SHR, both, count)


def _find_bit(e: Emitter, code: Opcode, a: int) -> int:
    top = e.preset(code.type.bits - 1)
    if code.type.signed:
        a = e.op(Op.XOR, a, e.op(Op.SHR, a, top, type=code.type))
    zeros = e.op(Op.CLZ, a, type=code.type)
    if code.has("shiftamt"):
        return e.op(Op.SELECT, e.preset(-1), zeros, _less(e, top, zeros, U32))
    return e.op(Op.SUB, top, zeros)


def _truth_table(e: Emitter, code: Opcode, a: int, b: int, c: int, table: int) -> int:
    result = e.preset(0)
    for row in range(8):
        term = e.op(Op.SUB, e.preset(0), e.op(Op.AND, e.bits(table, row), e.preset(1)))
        for bit, x in zip((4, 2, 1), (a, b, c), strict=True):
            term = e.op(Op.AND, term, x if row & bit else _invert(e, x))
        result = e.op(Op.OR, result, term)
    return result


def _dot(e: Emitter, code: Opcode, a: int, b: int, total: int) -> int:
    count = int(code.name[2])
    for k in range(count):
        x = e.op(
            Op.EXTEND, e.bits(a, 32 // count * k), type=Type(32 // count, code.types[0].signed)
        )
        y = e.op(Op.EXTEND, e.bits(b, 8 * k + 16 * code.has("hi")), type=Type(8, code.type.signed))
        total = e.op(Op.MAD, x, y, total)
    return total


def _distance(e: Emitter, code: Opcode, a: int, b: int, c: int) -> int:
    high, low = (e.op(op, a, b, type=code.type) for op in (Op.MAX, Op.MIN))
    return e.op(Op.ADD, e.op(Op.SUB, high, low), c)


def _distances(e: Emitter, code: Opcode, a: int, b: int, c: int) -> int:
    """Between the bytes or the halves of two words: side by side, or added to `c`."""
    if code.has("sat"):
        raise UnsupportedError
    bits, parts = 32 // int(code.name[-1]), []
    for start in range(0, 32, bits):
        x, y = (
            e.op(Op.EXTEND, e.bits(word, start), type=Type(bits, type.signed))
            for word, type in zip((a, b), code.types[1:], strict=True)
        )
        c = _distance(e, code._replace(types=(S64,)), x, y, c if code.has("add") else e.preset(0))
        parts.append(c)
    return c if code.has("add") else e.pack(parts, bits)


def _permute(e: Emitter, code: Opcode, a: int, b: int, selector: int) -> int:
    if len(code.modifiers) > 1:
        raise UnsupportedError
    return e.op(Op.PRMT, a, b, selector)


def _extreme(e: Emitter, code: Opcode, a: int, b: int) -> int:
    result = e.op(Op[code.name.upper()], a, b, type=code.type)
    return e.op(Op.MAX, result, e.preset(0), type=code.type) if code.has("relu") else result


RULES: dict[str, Rule] = {
    **{name: _direct(Op[name.upper()]) for name in ("and", "or", "xor", "shl", "shr")},
    **{name: _direct(Op[name.upper()]) for name in ("div", "rem", "popc", "clz", "brev")},
    **dict.fromkeys(("add", "sub", "addc", "subc"), _sum),
    **dict.fromkeys(("mul", "mad", "madc"), _product),
    **dict.fromkeys(("mul24", "mad24"), _product24),
    **dict.fromkeys(("dp4a", "dp2a"), _dot),
    **dict.fromkeys(("min", "max"), _extreme),
    "neg": lambda e, code, a: e.op(Op.SUB, e.preset(0), a),
    "abs": lambda e, code, a: e.op(Op.MAX, a, e.op(Op.SUB, e.preset(0), a), type=code.type),
    "not": lambda e, code, a: _invert(e, a),
    "cnot": lambda e, code, a: _less(e, a, e.preset(1), code.type),
    "bmsk": lambda e, code, start, length: e.op(Op.SHL, _low_bits(e, length), start, type=U64),
    "szext": lambda e, code, a, length: _extract(e, code, a, e.preset(0), length),
    "sad": _distance,
    **dict.fromkeys(("vabsdiff2", "vabsdiff4"), _distances),
    "bfe": _extract,
    "bfi": _insert,
    "bfind": _find_bit,
    "shf": _funnel,
    "lop3": _truth_table,
    "prmt": _permute,
}
