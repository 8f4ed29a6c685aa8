"""The benchmark's figures. Error is |predicted - measured| / measured; families weigh the same."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeline.learn.families import SAME_PROBLEM, equal_weights, is_real, is_scored, variant_pairs
from pipeline.learn.intervals import time_misses, variant_misses

PROTOCOLS = {
    "sealed": "sealed families",
    "unseen_family": "unseen families",
    "larger_sizes": "larger sizes",
    "unseen_gpu": "unseen GPUs",
    "unseen_family_and_gpu": "both unseen",
    "under_10_us": "under 10 µs",
}
BREAKDOWNS = {
    "sealed_by_dataset": "Sealed families by data set",
    "sealed_by_gpu": "Sealed families by GPU",
    "sealed_by_cache": "Sealed families, warm and cold",
    "by_family": "The worst unsealed families",
    "by_gpu": "Unsealed families by GPU",
}

_CLEARLY_FASTER = 1.1

Scores = dict[str, dict[str, float]]  # by model, then by figure


def benchmark(
    rows: pd.DataFrame, times: Mapping[str, pd.DataFrame], sealed: Collection[str]
) -> dict[str, Any]:
    """The card's scores. The sealed families appear in totals only."""
    scored, is_sealed = is_scored(rows), rows["family"].isin(sealed).to_numpy()
    unseen = times["unseen_family"]
    protocols = {
        "sealed": (unseen, scored & is_sealed),
        **{protocol: (found, scored) for protocol, found in times.items()},
        "under_10_us": (unseen, is_real(rows) & ~scored),
    }
    report: dict[str, Any] = {}
    for protocol, (found, wanted) in protocols.items():
        if (wanted := wanted & found["xgboost"].notna().to_numpy()).any():
            report[protocol] = model_scores(rows[wanted], found[wanted])
    intervals = {
        name: _interval_scores(rows, times[protocol]["xgboost"].to_numpy())
        for name, protocol in (
            ("measured", "unseen_family"),
            ("unmeasured", "unseen_family_and_gpu"),
        )
        if protocol in times
    }
    opened, closed = scored & ~is_sealed, scored & is_sealed
    return report | {
        "interval_coverage": intervals["measured"]["time"]["coverage"],
        "intervals": intervals,
        "sealed_by_dataset": _errors_by("origin", rows[closed], unseen[closed]),
        "sealed_by_gpu": _errors_by("gpu", rows[closed], unseen[closed]),
        "sealed_by_cache": _errors_by("cache", rows[closed], unseen[closed]),
        "by_family": _errors_by("family", rows[opened], unseen[opened]),
        "by_gpu": _errors_by("gpu", rows[opened], unseen[opened]),
    }


def model_scores(rows: pd.DataFrame, times: pd.DataFrame) -> Scores:
    measured_s, families = rows["measured_s"].to_numpy(), pd.factorize(rows["family"])[0]
    weights, with_cpu = equal_weights(families), rows["cpu_s"].notna().to_numpy()
    first, second = variant_pairs(rows).T
    speedups = measured_s[first] / measured_s[second]
    clear = speedups >= _CLEARLY_FASTER
    problems = rows.groupby(SAME_PROBLEM).ngroup().to_numpy()
    scores = {}
    for model in times:
        predicted_s = times[model].to_numpy()
        errors = np.abs(predicted_s / measured_s - 1)
        predicted = predicted_s[first] / predicted_s[second]
        picks, losses = _picks(problems, predicted_s, measured_s)
        means = {
            "mean_error": (errors, families),
            "speedup_error": (np.abs(predicted / speedups - 1), families[first]),
            "faster_named": (predicted[clear] > 1, families[first][clear]),
            "pick_loss": (losses, families[picks]),
            "cpu_speedup_error": (
                np.abs(measured_s / predicted_s - 1)[with_cpu],
                families[with_cpu],
            ),
        }
        median = np.quantile(errors, 0.5, weights=weights, method="inverted_cdf")
        scores[model] = {
            **{name: _mean(*sample) for name, sample in means.items() if len(sample[0])},
            "median_error": round(float(median), 4),
        }
    return scores


def _picks(
    problems: np.ndarray, predicted_s: np.ndarray, measured_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where a problem has several cases: the predicted best, and what it loses to the real best."""
    measured = pd.Series(measured_s).groupby(problems)
    has_choice = measured.size() > 1
    picks = pd.Series(predicted_s).groupby(problems).idxmin()[has_choice].to_numpy()
    return picks, measured_s[picks] / measured.min()[has_choice].to_numpy() - 1


def _interval_scores(rows: pd.DataFrame, predicted_s: np.ndarray) -> Scores:
    """Coverage on each family by the others' interval, and its typical factor either way."""
    wanted = is_scored(rows) & ~np.isnan(predicted_s)
    rows, predicted_s = rows[wanted], predicted_s[wanted]
    samples = {
        "time": time_misses(rows, predicted_s),
        "speedup": variant_misses(rows, predicted_s),
    }
    return {
        name: {
            "coverage": _mean(misses.covered(), misses.families),
            "factor": round(
                math.exp(misses.multiple() * _mean(misses.difficulty, misses.families)), 3
            ),
        }
        for name, misses in samples.items()
        if misses.family_count > 1
    }


def _errors_by(column: str, rows: pd.DataFrame, times: pd.DataFrame) -> Scores:
    """Worst first."""
    errors = (times[["mechanistic", "xgboost"]].div(rows["measured_s"], axis=0) - 1).abs()
    groups = errors.groupby([rows[column].rename("group"), rows["family"]])
    table = groups.mean().groupby("group").mean().round(4)
    table["families"] = groups.size().groupby("group").size()
    table["times"] = groups.size().groupby("group").sum()
    return table.sort_values("xgboost", ascending=False).to_dict("index")


def _mean(values: np.ndarray, families: np.ndarray) -> float:
    return round(float(values @ equal_weights(families)), 4)
