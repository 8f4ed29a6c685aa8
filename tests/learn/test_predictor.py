import math
from dataclasses import replace

import pytest

from pipeline.devices import load_device
from pipeline.errors import PipelineError
from pipeline.files import shipped
from pipeline.learn import Predictor, load_predictor
from pipeline.learn.canary import canary_features
from pipeline.learn.model import read_model, write_model
from pipeline.learn.tracing import FEATURE
from pipeline.trace import profile_case
from pipeline.workload import Case, Launch, Source

H100 = load_device("h100")
SOURCE = Source(
    "copy.cu",
    """__global__ void copy(const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        y[i] = x[i];
    }""",
)
REMEDY = (
    "The features or the analytical models have changed since the shipped model was trained. Run "
    "`pipeline train`, and commit models/ and features/."
)


def profiles(blocks=2**18, repeat=1, device=H100):
    launch = Launch(SOURCE, "copy", (blocks, 1, 1), (256, 1, 1), repeat=repeat)
    return profile_case(Case("copy", (launch,)), device)


@pytest.fixture
def model():
    return read_model(shipped("models"))


@pytest.fixture
def predictor(tmp_path):
    return load_predictor(tmp_path)


def test_the_shipped_model_matches_the_feature_code(model):
    for kernel, now in canary_features().items():
        names = sorted(name.removeprefix(FEATURE) for name in now if name.startswith(FEATURE))
        assert tuple(names) == model.features, REMEDY
        assert now == pytest.approx(model.report["canary"][kernel], rel=1e-3), REMEDY


def test_repeats_multiply_the_time(predictor):
    once, often = (predictor.time(profiles(repeat=repeat), H100) for repeat in (1, 7))
    assert often.time_s == pytest.approx(7 * once.time_s)
    assert once.interval_s[0] <= once.time_s < once.interval_s[1]
    assert "DRAM" in once.bottleneck


def test_swapping_variants_inverts_the_speedups_interval(predictor):
    small, large = (predictor.time(profiles(blocks), H100) for blocks in (2**16, 2**18))
    low, high = predictor.speedup_interval(large, small)
    assert low < large.time_s / small.time_s < high
    assert predictor.speedup_interval(small, large) == pytest.approx((1 / high, 1 / low))
    assert predictor.speedup_interval(small, small) == (1, 1)


def test_like_variants_get_a_narrower_interval_than_unlike_ones(predictor):
    base, like, unlike = (predictor.time(profiles(n), H100) for n in (2**18, 2**18 + 999, 1))
    (low, high), (far_low, far_high) = (predictor.speedup_interval(base, t) for t in (like, unlike))
    assert (high / low) ** 2 < far_high / far_low


@pytest.mark.parametrize("residual", [0.4, -20])
def test_the_correction_is_shrunk_and_never_goes_under_the_floor(model, monkeypatch, residual):
    monkeypatch.setattr("pipeline.learn.trees.Trees.predict", lambda *_: residual)
    half = replace(model, architectures=(), unmeasured=replace(model.unmeasured, shrinkage=0.5))
    timing = Predictor(half, "").time(profiles(), H100)
    corrected_s = timing.models_s["mechanistic"] * math.exp(residual / 2)
    assert timing.time_s == pytest.approx(max(corrected_s, timing.floor_s))
    assert timing.interval_s[0] >= timing.floor_s


def test_an_unmeasured_gpu_gets_its_own_interval_and_says_so(predictor):
    known = load_device(predictor.model.gpus[0])
    unknown = replace(known, name="mine")
    measured, unmeasured = (predictor.time(profiles(device=d), d) for d in (known, unknown))
    assert unmeasured.interval_s[1] >= measured.interval_s[1]
    assert not measured.assumptions
    assert "too few timings" in unmeasured.assumptions[0]


def test_the_workspaces_model_comes_before_the_shipped_one(tmp_path, model):
    assert "shipped" in load_predictor(tmp_path).origin
    write_model(tmp_path / "models", replace(model, code_hash="older"))
    predictor = load_predictor(tmp_path)
    assert "workspace" in predictor.origin
    assert "pipeline train" in predictor.time(profiles(), H100).assumptions[0]


def test_another_tools_card_is_neither_read_nor_replaced(tmp_path, model):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/card.json").write_text('{"name": "a language model"}')
    assert "shipped" in load_predictor(tmp_path).origin
    with pytest.raises(PipelineError, match="not ours"):
        write_model(tmp_path / "models", model)


@pytest.mark.parametrize("damaged", ["card.json", "xgboost-*"])
def test_a_damaged_model_is_refused(tmp_path, model, damaged):
    write_model(tmp_path / "models", model)
    (path,) = (tmp_path / "models").glob(damaged)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(PipelineError, match="Run `pipeline train` again"):
        load_predictor(tmp_path)


def test_an_export_that_fails_leaves_the_last_model(tmp_path, model, monkeypatch):
    write_model(tmp_path, model)

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr("pipeline.learn.model.card_of", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_model(tmp_path, replace(model, trees=b"newer"))
    assert read_model(tmp_path) == model
