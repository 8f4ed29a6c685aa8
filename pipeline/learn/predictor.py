"""From profiles to a time with its interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from pipeline.devices import Device
from pipeline.errors import PipelineError
from pipeline.files import shipped
from pipeline.learn.difficulty import speedup_difficulty, time_difficulty
from pipeline.learn.features import analyse, code_hash
from pipeline.learn.model import CARD, Calibration, TrainedModel, has_model, read_model
from pipeline.learn.trees import Trees
from pipeline.trace import Profile

_STALE = (
    "the workspace's model was trained by another version of pipeline, so its correction is not "
    "applied: run pipeline train"
)


@dataclass(frozen=True)
class Timing:
    """A case's time on one GPU: the sum of its launches', repeats included."""

    time_s: float
    interval_s: tuple[float, float]  # 90%
    models_s: Mapping[str, float]
    bounds_s: Mapping[str, float]  # the mechanistic model's
    floor_s: float
    correction: float  # the factor that took the mechanistic time to `time_s`
    gpu: str
    calibration: Calibration
    assumptions: tuple[str, ...]

    @property
    def bottleneck(self) -> str:
        return max(self.bounds_s, key=self.bounds_s.__getitem__)


@dataclass(frozen=True)
class Predictor:
    model: TrainedModel
    origin: str  # which model this is, in words
    caveats: tuple[str, ...] = ()

    def time(self, profiles: Sequence[Profile], device: Device) -> Timing:
        model, analysis = self.model, analyse(profiles, device)
        known_architecture = device.arch in model.architectures
        known_gpu = known_architecture and device.name in model.gpus
        shrinkage = (model.measured if known_architecture else model.unmeasured).shrinkage
        calibration = model.measured if known_gpu else model.unmeasured
        residual = shrinkage * self._residual(analysis.features) if shrinkage else 0.0
        mechanistic_s = analysis.models_s["mechanistic"]
        time_s = max(mechanistic_s * math.exp(residual), analysis.floor_s)
        difficulty = time_difficulty(time_s, analysis.floor_s)
        low_s, high_s = _around(time_s, difficulty * calibration.time)
        return Timing(
            time_s=time_s,
            interval_s=(max(low_s, analysis.floor_s), high_s),
            models_s=analysis.models_s,
            bounds_s=analysis.bounds_s,
            floor_s=analysis.floor_s,
            correction=time_s / mechanistic_s,
            gpu=device.name,
            calibration=calibration,
            assumptions=self.caveats + (() if known_gpu else (_unmeasured(shrinkage),)),
        )

    def speedup_interval(self, baseline: Timing, other: Timing) -> tuple[float, float]:
        """The 90% interval of `baseline.time_s / other.time_s`."""
        if baseline == other:
            return 1.0, 1.0
        speedup = baseline.time_s / other.time_s
        calibrations = baseline.calibration, other.calibration
        if baseline.gpu == other.gpu:
            difficulty = speedup_difficulty(speedup, _shares(baseline), _shares(other))
            half_width = difficulty * max(each.variant_speedup for each in calibrations)
        else:
            half_width = max(each.gpu_speedup for each in calibrations)
        return _around(speedup, half_width)

    def _residual(self, features: Mapping[str, float]) -> float:
        return self._trees.predict([features.get(name, math.nan) for name in self.model.features])

    @cached_property
    def _trees(self) -> Trees:
        return Trees(self.model.trees)


def load_predictor(workspace: Path) -> Predictor:
    """The workspace's model where it has one, else the shipped one."""
    for folder in (workspace / "models", shipped("models")):
        if has_model(folder):
            status = (folder / CARD).stat()
            return _load(folder.resolve(), (status.st_ino, status.st_mtime_ns))
    raise PipelineError(f"no model in {workspace / 'models'}, and none shipped: run pipeline train")


@lru_cache(maxsize=4)
def _load(folder: Path, _stamp: tuple[int, int]) -> Predictor:
    model = read_model(folder)
    training = model.report["training"]
    data = f"{training.get('rows')} {training.get('origin')} timings"
    if folder == shipped("models").resolve():
        return Predictor(model, f"the shipped model (trained on {data})")
    origin = f"the workspace's model ({folder}, trained on {training.get('rows')} timings)"
    if model.code_hash == code_hash():
        return Predictor(model, origin)
    uncorrected = replace(
        model,
        measured=replace(model.measured, shrinkage=0),
        unmeasured=replace(model.unmeasured, shrinkage=0),
    )
    return Predictor(uncorrected, origin, (_STALE,))


def _shares(timing: Timing) -> list[float]:
    return [bound_s / timing.models_s["mechanistic"] for bound_s in timing.bounds_s.values()]


def _around(value: float, half_width: float) -> tuple[float, float]:
    return value * math.exp(-half_width), value * math.exp(half_width)


def _unmeasured(shrinkage: float) -> str:
    applied = f"{shrinkage:.0%} of the" if shrinkage else "no"
    return (
        "the model has too few timings from this GPU: the interval is that for an unmeasured "
        f"one, and {applied} learned correction is applied"
    )
