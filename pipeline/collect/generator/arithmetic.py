"""Steps that compute. Floating-point chains stay positive and finite however often one runs."""

from dataclasses import dataclass

from pipeline.collect.generator.draft import Draft, Loop, bytes_of
from pipeline.collect.generator.memory import NEXT_HASH
from pipeline.collect.generator.steps import Cost, Step, braced, each_thread, sequence, unrolled

_MOST_SLOTS = 400  # of unrolled code in one step, which keeps compiling quick


@dataclass(frozen=True)
class Operation:
    code: str  # on `v[c]`; `w` is the next chain
    slots: float
    cycles: float


_SINGLE = {
    Operation("v[c] = v[c] * 0.999f + 0.001f;", 1, 4): 10,
    Operation("v[c] = fmaxf(v[c] * 0.999f, w * 0.5f);", 4, 10): 2,
    Operation("v[c] += (w - v[c]) * 0.01f + 0.001f;", 3, 12): 3,
    Operation("v[c] += 1 / (v[c] + 1);", 12, 50): 1.5,
    Operation("v[c] += w / (v[c] + w);", 14, 60): 1,
    Operation("v[c] += 0.001f * sqrtf(v[c]);", 12, 50): 1,
    Operation("v[c] += rsqrtf(v[c]);", 8, 30): 2,
    Operation("v[c] = __expf(-__expf(-v[c])) + 0.5f * v[c];", 16, 70): 1,
    Operation("v[c] += __expf(-0.01f * v[c]);", 8, 35): 2,
    Operation("v[c] += 0.01f * __sinf(v[c]) + 0.01f;", 8, 35): 1,
    Operation("v[c] += expf(-0.01f * v[c]);", 12, 50): 1,
    Operation("v[c] += 0.01f * logf(v[c] + 1);", 25, 90): 1,
    Operation("v[c] += 0.01f * tanhf(v[c]);", 20, 70): 0.5,
    Operation("v[c] = v[c] * 0.999 + 0.001;", 18, 50): 1.5,
}
_DOUBLE = {
    Operation("v[c] = v[c] * 0.999 + 0.001;", 2, 8): 8,
    Operation("v[c] += (w - v[c]) * 0.01 + 0.001;", 6, 24): 3,
    Operation("v[c] += w / (v[c] + w);", 30, 130): 2,
    Operation("v[c] += 0.001 * sqrt(v[c]);", 30, 130): 1,
    Operation("v[c] += exp(-0.001 * v[c]);", 50, 180): 1,
    Operation("v[c] += 0.01 * log(v[c] + 1);", 80, 250): 0.5,
}
_INTEGER: dict[Operation, float] = {
    Operation("v[c] = (v[c] ^ 0x5bd1) * 0x01000193 + w;", 3, 10): 3,
    Operation("v[c] = (v[c] << 7 | v[c] >> 25) + (w ^ 0x9e37);", 6, 12): 4,
    Operation("v[c] ^= v[c] >> 3 & (w | 0x55aa);", 6, 12): 2,
    Operation("v[c] += min(v[c] >> 1, w + 5);", 6, 14): 3,
    # Without the xor, the compiler takes minutes to seek a closed form for a chain of these.
    Operation("v[c] += (v[c] ^ 5) / (trips + 2) + 1;", 14, 45): 1,
    Operation("v[c] += (w ^ 5) % 1021 + 1;", 8, 25): 1,
    Operation("v[c] += __popc(v[c] ^ w >> 1);", 8, 30): 1,
}
_OPERATIONS = {"float32": _SINGLE, "float64": _DOUBLE, "uint32": _INTEGER, "uint64": _INTEGER}


def compute(draft: Draft, loop: Loop) -> Step:
    """Runs one or two operations down all the chains, so their number sets the parallelism."""
    room = _MOST_SLOTS / (loop.count or 1)
    operations = [draft.pick(_OPERATIONS[draft.dtype]) for _ in range(draft.one_of(1, 1, 2))]
    slots = sum(operation.slots for operation in operations)
    if draft.dtype == "uint64":
        slots *= 3
    chains = max(1, min(draft.chains, int(room / slots)))
    depth = max(1, min(draft.one_of(1, 2, 4, 8, 32, 128), int(room / slots / chains)))
    body = each_thread(
        f"T w = v[(c + 1) % {chains}];",
        *(operation.code for operation in operations),
        slots=slots,
        cycles=max(slots, sum(operation.cycles for operation in operations) / chains),
    )
    return unrolled("d", depth, unrolled("c", chains, body))


def hashing(draft: Draft, loop: Loop) -> Step:
    """Integer work beside the chains', and a conversion."""
    rounds = unrolled("d", draft.one_of(1, 2, 8), each_thread(NEXT_HASH, slots=5, cycles=14))
    return sequence(rounds, each_thread(f"{draft.chain()} += (T)(h >> 29);", slots=8, cycles=20))


def packed_halves(draft: Draft, loop: Loop) -> Step:
    depth = max(1, draft.one_of(4, 16, 64) // (loop.count or 1))
    chain, steps = draft.chain(), f"for (int d = 0; d < {depth}; d++)"
    cuda = (
        "half2 pair = __floats2half2_rn((h + k) & 7, (h >> 8) + k & 7);",
        "#pragma unroll",
        f"{steps} pair = __hfma2(pair, __float2half2_rn(0.96875f), __float2half2_rn(0.125f));",
        f"{chain} += (T)(__low2float(pair) + __high2float(pair));",
    )
    c = (
        "half low = (h + k) & 7, high = (h >> 8) + k & 7;",
        f"{steps} low = low * 0.96875 + 0.125, high = high * 0.96875 + 0.125;",
        f"{chain} += (T)((float)low + (float)high);",
    )
    cost = Cost(30 + depth + bytes_of(draft.dtype), 60 + 6 * depth)
    return Step(braced("", cuda), cost, Step(c).c)
