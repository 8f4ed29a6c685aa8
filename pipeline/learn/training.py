"""From measurements to a feature table, and from that to a scored and calibrated model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.collect import read_cpu_measurements, read_measurements
from pipeline.errors import PipelineError
from pipeline.executor import Executor
from pipeline.files import shipped
from pipeline.learn.calibration import calibrate, well_measured
from pipeline.learn.canary import canary_features
from pipeline.learn.correction import Correction, feature_columns
from pipeline.learn.families import is_scored, sealed_families
from pipeline.learn.features import code_hash
from pipeline.learn.held_out import held_out_times
from pipeline.learn.model import Calibration, TrainedModel, read_model
from pipeline.learn.scores import benchmark
from pipeline.learn.table import TABLE, Progress, Table, build_table, write_table
from pipeline.learn.tracing import FEATURE

MIN_FAMILIES = 2

_HOW_TO_MEASURE = (
    "Time the corpus on a GPU with `pipeline collect`, or bring timings from elsewhere with "
    "`pipeline import FILE.csv`."
)


@dataclass(frozen=True)
class Training:
    model: TrainedModel
    open_rows: pd.DataFrame  # held-out times beside measured ones, for all but the sealed families


def feature_table(workspace: Path, executor: Executor, progress: Progress) -> Table:
    """Features of the workspace's measurements and the shipped ones, also put in `features/`."""
    roots = list(dict.fromkeys([shipped("measurements").parent.resolve(), workspace.resolve()]))
    found = [row for root in roots for row in read_measurements(root / "measurements")]
    measurements = {(row.key, row.warm_s, row.cold_s): row for row in found if not row.failure}
    if not measurements:
        raise PipelineError(f"no measurements in {workspace / 'measurements'}. {_HOW_TO_MEASURE}")
    table = build_table(
        list(measurements.values()),
        [row for root in roots for row in read_cpu_measurements(root / "measurements")],
        workspace,
        [root / "features" / TABLE for root in roots],
        executor,
        progress,
    )
    _require_families(table)
    write_table(workspace / "features" / TABLE, table.rows)
    return table


def fit_model(rows: pd.DataFrame, progress: Progress) -> Training:
    """Score every model on held-out rows, then fit ours to all of them."""
    data = Correction(rows)
    times = held_out_times(data, progress)
    sealed = sealed_families(set(rows["family"][data.scored]))
    settings = data.choose().settings
    trees = data.fit(settings, np.ones(len(rows), bool))
    training = _describe(rows) | {"sealed_families": sealed, "settings": settings}
    measured, unmeasured = calibrate(
        data,
        times,
        f"{training['origin']} timings: {', '.join(training['datasets'])}",
        _shipped_calibration(),
    )
    model = TrainedModel(
        trees=bytes(trees.save_raw("ubj")),
        features=tuple(name.removeprefix(FEATURE) for name in feature_columns(rows)),
        code_hash=code_hash(),
        gpus=well_measured(data, "gpu"),
        architectures=well_measured(data, "arch"),
        measured=measured,
        unmeasured=unmeasured,
        report={
            "training": training,
            **benchmark(rows, times, sealed),
            "canary": canary_features(),
        },
    )
    labels = rows[["family", "variant", "problem", "gpu", "sms", "cache", "measured_s"]]
    shown = data.scored & ~rows["family"].isin(sealed)
    return Training(model, labels.join(times["unseen_family"].add_suffix("_s"))[shown])


def _shipped_calibration() -> Calibration | None:
    try:
        return read_model(shipped("models")).unmeasured
    except PipelineError:  # this run may be the one that replaces it
        return None


def _describe(rows: pd.DataFrame) -> dict[str, Any]:
    collected = bool((rows["kind"] != "imported").any())
    measured = rows[["case", "gpu", "sms", "cache", "measured_s"]].to_csv(index=False)
    return {
        "origin": "collected" if collected else "public",
        "rows": len(rows),
        "families": int(rows["family"][is_scored(rows)].nunique()),
        "gpus": sorted(set(rows["gpu"])),
        "datasets": sorted(set(rows["origin"])),
        "data_hash": hashlib.sha256(measured.encode()).hexdigest()[:16],
    }


def _require_families(table: Table) -> None:
    rows = table.rows
    families = sorted(set(rows["family"][is_scored(rows)])) if len(rows) else []
    if len(families) < MIN_FAMILIES:
        lines = [
            f"a model is checked on families that it never saw, so training needs times of 10 µs "
            f"or more from at least {MIN_FAMILIES} kernel families. Found: "
            f"{', '.join(families) or 'none'}. {_HOW_TO_MEASURE}",
            *describe_skipped(table.skipped),
        ]
        raise PipelineError("\n".join(lines))


def describe_skipped(skipped: Mapping[str, int], most: int = 5) -> list[str]:
    reasons = sorted(skipped, key=skipped.__getitem__, reverse=True)
    lines = [f"Left out {skipped[reason]}: {reason}" for reason in reasons[:most]]
    if rest := sum(skipped[reason] for reason in reasons[most:]):
        lines.append(f"Left out {rest} more, for {len(reasons) - most} other reasons.")
    return lines
