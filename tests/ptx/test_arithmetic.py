"""Full runs against NumPy. Each kernel computes a table of expressions, a row for each."""

import math

import numpy as np
import pytest

from pipeline.trace import execute

N = 96
RANDOM = np.random.default_rng(0)
M32 = 2**32 - 1


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def byte(value, place):
    return value >> 8 * place & 255


def rows(case_of, ctype, expressions, a, b, header=""):
    body = "\n".join(f"out[{row * N} + i] = {text};" for row, text in enumerate(expressions))
    text = f"""{header}
    __global__ void table(const {ctype}* as, const {ctype}* bs, {ctype}* out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        {ctype} a = as[i], b = bs[i];
        {body}
    }}"""
    out = np.zeros(len(expressions) * N, a.dtype)
    case = case_of(text, grid=2, block=N // 2, out=out, bs=b, **{"as": a})
    return dict(zip(expressions, execute(case)["out"].reshape(-1, N), strict=True))


INT32 = {
    "a + b * 3": lambda a, b: a + b * 3,
    "a / b": quotient,
    "a % b": lambda a, b: a - quotient(a, b) * b,
    "(unsigned)a / (unsigned)b": lambda a, b: (a & M32) // (b & M32),
    "a / 7": lambda a, b: quotient(a, 7),
    "a >> (b & 31)": lambda a, b: a >> (b & 31),
    "(unsigned)a >> (b & 31)": lambda a, b: (a & M32) >> (b & 31),
    "a << (b & 31)": lambda a, b: a << (b & 31),
    "(a & b) ^ (~a | 5)": lambda a, b: (a & b) ^ (~a | 5),
    "min(a, b) - abs(b)": lambda a, b: min(a, b) - abs(b),
    "max((unsigned)a, (unsigned)b)": lambda a, b: max(a & M32, b & M32),
    "a < b ? (short)a : (unsigned char)b": lambda a, b: signed(a, 16) if a < b else b & 255,
    "__mulhi(a, b)": lambda a, b: a * b >> 32,
    "__umulhi(a, b)": lambda a, b: (a & M32) * (b & M32) >> 32,
    "__mul24(a, b)": lambda a, b: signed(a, 24) * signed(b, 24),
    "__popc(a) + 64 * __clz(b)": lambda a, b: (
        (a & M32).bit_count() + 64 * (32 - (b & M32).bit_length())
    ),
    "__ffs(a)": lambda a, b: (a & -a).bit_length(),
    "__brev(a)": lambda a, b: int(f"{a & M32:032b}"[::-1], 2),
    "__byte_perm(a, b, 0x0453)": lambda a, b: (
        byte(a, 3) | byte(b, 1) << 8 | byte(b, 0) << 16 | byte(a, 0) << 24
    ),
    "__funnelshift_l(a, b, 7)": lambda a, b: b << 7 | (a & M32) >> 25,
    "__funnelshift_r(a, b, b)": lambda a, b: (b << 32 | a & M32) >> (b & 31),
    "(a << 5) >> 20": lambda a, b: signed(a << 5) >> 20,
    "__sad(a, b, 1)": lambda a, b: abs(a - b) + 1,
    "__vsadu4(a, b)": lambda a, b: sum(abs(byte(a, k) - byte(b, k)) for k in range(4)),
    "__vsadu2(a, b)": lambda a, b: sum(abs((a >> k & 65535) - (b >> k & 65535)) for k in (0, 16)),
    "__vabsdiffu4(a, b)": lambda a, b: sum(abs(byte(a, k) - byte(b, k)) << 8 * k for k in range(4)),
    "__dp4a(a, b, 9)": lambda a, b: (
        9 + sum(signed(byte(a, k), 8) * signed(byte(b, k), 8) for k in range(4))
    ),
    "__float2int_rn(a * 1e-3f) / 1024": lambda a, b: quotient(
        round(float(np.float32(a) * np.float32(1e-3))), 1024
    ),
}

INT64 = {
    "a * b": lambda a, b: a * b,
    "a / (b >> 20)": lambda a, b: quotient(a, b >> 20),
    "(unsigned long long)a % 1000003": lambda a, b: a % 2**64 % 1000003,
    "a >> (b & 63)": lambda a, b: a >> (b & 63),
    "(unsigned long long)a < (unsigned long long)b": lambda a, b: int(a % 2**64 < b % 2**64),
    "__mul64hi(a, b)": lambda a, b: a * b >> 64,
    "__umul64hi(a, b)": lambda a, b: (a % 2**64) * (b % 2**64) >> 64,
    "(long long)(int)a * (int)b": lambda a, b: signed(a) * signed(b),
    "__clzll(a) + __popcll(b)": lambda a, b: (
        64 - (a % 2**64).bit_length() + (b % 2**64).bit_count()
    ),
    "(long long)(((__int128)a * b + a) >> 64)": lambda a, b: a * b + a >> 64,
}


@pytest.mark.parametrize(("ctype", "bits", "table"), [("int", 32, INT32), ("long long", 64, INT64)])
def test_integers(case_of, ctype, bits, table):
    a, b = RANDOM.integers(-(2 ** (bits - 1)) + 1, 2 ** (bits - 1), (2, N), dtype=f"int{bits}")
    for text, actual in rows(case_of, ctype, table, a, b).items():
        expected = [signed(table[text](int(x), int(y)), bits) for x, y in zip(a, b, strict=True)]
        assert actual.tolist() == expected, text


REALS = {
    "a * b + a - b": lambda a, b: a * b + a - b,
    "a / b + 1 / b": lambda a, b: a / b + 1 / b,
    "sqrt(b) + rsqrt(b)": lambda a, b: b**0.5 + b**-0.5,
    "exp(a)": lambda a, b: np.exp(a),
    "log(b) + log2(b)": lambda a, b: np.log(b) + np.log2(b),
    "pow(b, a)": lambda a, b: b**a,
    "sin(a) + cos(b)": lambda a, b: np.sin(a) + np.cos(b),
    "sin(a * 1048576)": lambda a, b: np.sin(a * 1048576),
    "tanh(a) + atan2(a, b)": lambda a, b: np.tanh(a) + np.arctan2(a, b),
    "erf(a)": lambda a, b: np.vectorize(math.erf)(a),
    "fmin(a, b) * fabs(a)": lambda a, b: np.minimum(a, b) * abs(a),
    "floor(a) + ceil(b) + rint(a) + trunc(a)": lambda a, b: (
        np.floor(a) + np.ceil(b) + np.rint(a) + np.trunc(a)
    ),
    "copysign(b, a) + fmod(a, b)": lambda a, b: np.copysign(b, a) + np.fmod(a, b),
    "(int)a + (long long)(unsigned)b": lambda a, b: np.trunc(a) + np.trunc(b),
    "isnan(sqrt(a)) ? 1 : 2": lambda a, b: 2 - (a < 0),
}


@pytest.mark.parametrize(("ctype", "tolerance"), [("float", 1e-5), ("double", 1e-12)])
def test_reals(case_of, ctype, tolerance):
    dtype = "float32" if ctype == "float" else "float64"
    a, b = RANDOM.uniform(-4, 4, N).astype(dtype), RANDOM.uniform(0.1, 9, N).astype(dtype)
    for text, actual in rows(case_of, ctype, REALS, a, b).items():
        expected = REALS[text](a.astype(float), b.astype(float))
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=text)


def test_halves_round_as_numpy_does(case_of):
    a, b = (RANDOM.uniform(-1, 1, (2, N)) * 10.0 ** RANDOM.integers(-6, 3, N)).astype("float16")
    table = {
        "a * b": a * b,
        "a - b": a - b,
        "__hmax(a, b)": np.maximum(a, b),
        "a > b ? __hneg(a) : __habs(b)": np.where(a > b, -a, abs(b)),
        "__float2half(__half2float(a) / 3)": (a.astype("float32") / 3).astype("float16"),
        "__high2half(__hadd2(__halves2half2(a, b), __halves2half2(a, a)))": b + a,
    }
    for text, actual in rows(case_of, "__half", table, a, b, "#include <cuda_fp16.h>").items():
        np.testing.assert_array_equal(actual, table[text], err_msg=text)
