import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from pipeline.cli import main
from pipeline.collect import read_cpu_measurements
from pipeline.collect.history import Lessons
from pipeline.collect.job import Cause, Failure
from pipeline.collect.plan import KINDS, build_plan, workload_files
from pipeline.collect.preparing import build_program
from pipeline.collect.sweeps import sweep_cases
from pipeline.devices import load_device
from pipeline.trace import profile_case

ZOO = Path(__file__).parent / "zoo"
H100 = load_device("h100")


@pytest.fixture(scope="module")
def plan():
    return build_plan(workload_files([]), KINDS, H100)


def test_the_plan_has_20000_distinct_points_of_every_kind(plan):
    assert len(set(map(str, plan))) == len(plan) >= 20_000
    assert {point.kind for point in plan} == set(KINDS)
    assert any(point.sms and point.problem.startswith("matmul_cached") for point in plan)


@pytest.mark.parametrize("length", [200, 2000])
def test_any_beginning_of_the_plan_is_balanced(plan, length):
    corpus = Counter(point.family for point in plan[:length] if point.kind == "corpus")
    assert corpus.keys() == {point.family for point in plan if point.kind == "corpus"}
    assert max(corpus.values()) <= 1.2 * corpus.total() / len(corpus) + 1
    generated = [point.variant for point in plan[:length] if point.kind == "generated"]
    assert len(set(generated)) == len(generated) == pytest.approx(length / 3, rel=0.15)


def test_each_sweep_stays_inside_its_buffers():
    largest = {case.name: case for case in sweep_cases()}
    assert len(largest) > 10
    for case in largest.values():
        assert build_program(case, H100).buffers
        assert profile_case(case, H100)[0].counts.warp_instructions > 0


def test_sizes_past_one_that_was_too_slow_are_skipped():
    points = build_plan([ZOO / "many.toml"], ["corpus"], H100)
    small, middle, large = sorted(points, key=lambda point: point.size)[:3]
    lessons = Lessons()
    lessons.learn(middle, 200, False, Failure(Cause.SLOW, "it crawled"))
    assert lessons.verdict(small, 100) is None
    assert str(lessons.verdict(large, 300)) == "skipped: at many steps=2, slow: it crawled"


def test_a_dry_run_compiles_and_checks_with_no_gpu(tmp_path, capsys):
    assert main(["collect", str(ZOO / "unruly.toml"), "--dry-run", "--budget", "5m"]) == 0
    out = capsys.readouterr().out
    assert "Compiled and checked 8: 7 are ready" in out and "too_wide: block 2048" in out

    text = (ZOO / "unruly.toml").read_text().replace("zoo.cu", str(ZOO / "zoo.cu"))
    (tmp_path / "w.toml").write_text(text.partition("[buffers]")[0])
    assert main(["collect", str(tmp_path / "w.toml"), "--dry-run", "--budget", "5m"]) == 2
    assert "timing needs the length of" in capsys.readouterr().err


def test_cpu_references_are_timed_apart_and_once(tmp_path):
    for _ in range(2):
        words = [str(ZOO / "checked.toml"), "--cpu-only", "--workspace", str(tmp_path)]
        assert main(["collect", *words]) == 0
    rows = read_cpu_measurements(tmp_path / "measurements")
    problems = {(p.family, p.problem) for p in build_plan([ZOO / "checked.toml"], KINDS[:1], H100)}
    assert sorted((row.family, row.problem) for row in rows) == sorted(problems)
    assert all(0 < row.time_s < 0.01 and "-O3" in row.flags for row in rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--shard", "3/2"], "I from 1 to N"),
        (["--gpu", "t4"], "--gpu is for --dry-run"),
        (["kernel.cu"], "collect takes workload files"),
        (["--calibrate", "--shard", "1/2"], "Leave --shard out"),
        (["absent.toml"], "No such file"),
    ],
)
def test_bad_options(words, message, capsys):
    assert main(["collect", *words]) == 2
    assert message in capsys.readouterr().err


def test_collecting_imports_only_what_a_bare_gpu_node_has(tmp_path):
    """The block is inherited by every worker, and the empty cache makes them compile."""
    absent = ["tree_sitter", "tree_sitter_cuda", "elftools", "xgboost", "mlflow", "sqlalchemy"]
    absent += ["pandas", "sklearn", "matplotlib", "islpy", "pycparser", "distributed", "cupy"]
    for name in absent:
        (tmp_path / f"{name}.py").write_text("raise ImportError('not on a GPU node')")
    environment = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "PATH": "/usr/bin"}
    words = [ZOO / "checked.toml", "--dry-run", "--shard", "1/99", "--budget", "5m"]
    command = [sys.executable, "-m", "pipeline", "collect", *words]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "1 are ready" in result.stdout, result.stderr
