import numpy as np
import pytest

from pipeline.cpu import Scaling, mismatch, run_reference, running, time_reference
from pipeline.errors import PipelineError
from pipeline.workload import Buffer, Case, Check, Fill, Pattern, Reference, materialize


@pytest.fixture
def reference(tmp_path):
    def write(text, function=None):
        (tmp_path / "réf 1.c").write_text(text)
        return Reference(tmp_path / "réf 1.c", function)

    return write


def case(**arguments):
    return Case("", (), arguments)


def floats(name, length):
    return Buffer(name, None, "float32", length)


def test_a_headers_inline_functions_are_not_the_files_own(reference):
    text = """#undef _FORTIFY_SOURCE
    #define _FORTIFY_SOURCE 2
    #include <string.h>
    void copy(int n, const float *x, float *y) { memcpy(y, x, n * sizeof *x); }"""
    results = run_reference(reference(text), case(n=9, x=floats("x", 9), y=floats("y", 9)))
    assert np.array_equal(results["y"], results["x"])


def test_parameters_bind_by_name_however_they_are_declared(reference):
    text = """
    #include <stdio.h>
    typedef float real;
    typedef struct { char on; struct { short a; double b; } inner; real scale[2]; } Settings;
    static real half(real x) { return x / 2; }
    double apply(Settings p, size_t n, const real in[restrict n][n], real (*restrict out)[n]) {
        puts("not part of the results");
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                out[j][i] = half(in[i][j]) * p.scale[1] + p.inner.b + p.inner.a + p.on;
        return 0;
    }
    int main(void) { return 1; }
    """
    n = 400  # more than one chunk
    settings = {"p.on": 1, "p.inner.a": 2, "p.inner.b": 4, "p.scale[0]": 0, "p.scale[1]": 6}
    buffers = {"in": floats("in", n * n), "out": floats("out", n * n)}
    found = run_reference(reference(text), case(n=n, **settings, **buffers))
    given = materialize(buffers["in"]).reshape(n, n)
    np.testing.assert_allclose(found["out"].reshape(n, n), 3 * given.T + 7, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("void f(float *y) { y[10] = 0; }", "element 10 of 'y', past its length of 10"),
        ("void f(float *y) { y[0] = y[99999]; }", "element 99,999 of 'y'"),
        ("void f(float *y) { y[-1] = 0; }", "before its start"),
        ("void f(void) { *(volatile int *)0 = 1; }", "crashed"),
        ("#include <stdlib.h>\nvoid f(void) { exit(3); }", r"exit\(3\)"),
        ("void f(void) { for (;;); }", "didn't return"),
        ("void f(int count) {}", "add --arg count="),
        ("void f(char n) {}", "can't hold 1000"),
        ("void f(float **y) {}", "points to a pointer"),
        ("void f(void) {}\nvoid g(void) {}", "Pick one"),
        ("void g(void);\nvoid f(void) { g(); }", "doesn't link"),
        ("void f(void) {\n  oops }", r"1\.c:2"),
    ],
)
def test_a_fault_is_a_message(reference, monkeypatch, text, cause):
    monkeypatch.setattr(running, "RUN_LIMIT_S", 1)
    with pytest.raises(PipelineError, match=cause):
        run_reference(reference(text), case(n=1000, y=floats("y", 10)))


def test_every_timed_run_starts_from_the_same_data(reference):
    text = "void f(int *x) { if (x[0]++) __builtin_trap(); }"
    timed = time_reference(reference(text), case(x=Buffer("x", Fill(Pattern.CONSTANT, 0))))
    assert 0 < timed.time_s < 1e-3
    assert (timed.flags, timed.extrapolated) == ("-O3 -march=native", False)


@pytest.mark.parametrize(
    ("loops", "sizes", "law"),
    [
        ("FOR(i, n)", {"n": 10**12}, "as n;"),
        ("FOR(i, n) for (long k = 1; k < n; k *= 2)", {"n": 2**36}, "as n log n;"),
        ("FOR(i, n) FOR(j, i)", {"n": 10**6}, "as n^2;"),
        ("FOR(i, n) FOR(j, n) FOR(k, n) FOR(r, m)", {"n": 10**4, "m": 3}, "as n^3;"),
        ("FOR(i, n) FOR(j, m)", {"n": 10**6, "m": 30_000}, "as size^2;"),
    ],
)
def test_a_long_run_is_extrapolated_by_its_law_of_growth(reference, loops, sizes, law):
    text = f"""
    #define FOR(i, n) for (long i = 0; i < n; i++)
    void f(long n, long m, double *x) {{ double s = *x; {loops} s = s * 0.5 + 1; *x = s; }}
    """
    sizes = {"m": 0, **sizes}
    scaling = Scaling(sizes, lambda smaller: case(**sizes | smaller))
    timed = time_reference(reference(text), case(**sizes), scaling, {"x": 1}, budget_s=0.03)
    assert timed.extrapolated
    assert law in timed.assumptions[-1]
    assert 10 < timed.time_s < 1e5  # 10^10 to 10^12 dependent steps


def test_floats_agree_within_a_share_of_the_largest_and_integers_exactly():
    check = Check({}, ("y",), 1e-3)

    def differ(wanted, found):
        return mismatch(check, {"y": np.array(wanted)}, {"y": np.array(found)})

    assert differ([100, 0, np.nan, np.inf], [100, 0.09, np.nan, np.inf]) is None
    assert "y[1] is 0.2, not 0.0" in differ([100.0, 0], [100, 0.2])
    assert differ([1.0], [np.nan])
    assert differ([10**6], [10**6 + 1])


def test_a_baseline_that_is_not_c_is_named(tmp_path):
    (tmp_path / "k.cu").write_text("void f(void) {}")
    with pytest.raises(PipelineError, match=r"k\.cu: a CPU baseline is a C or C\+\+ file"):
        run_reference(Reference(tmp_path / "k.cu"), case())
