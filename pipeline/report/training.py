"""A model's card, as tables and sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from pipeline.learn.scores import BREAKDOWNS, PROTOCOLS

Card = Mapping[str, Any]

FIGURES = {
    "Error of times, mean / median": ("mean_error", "median_error"),
    "Speedups between variants: mean error / faster one named": ("speedup_error", "faster_named"),
    "Tuning: how much slower the predicted best case is than the measured best": ("pick_loss",),
    "Speedups over the CPU: mean error": ("cpu_speedup_error",),
}

_WORST_FAMILIES = 10
_MOST_NAMED = 5


def score_table(card: Card, figures: tuple[str, ...]) -> pd.DataFrame:
    """A row for each model, and a column for each protocol that the data allows."""
    return pd.DataFrame(
        {
            title: {
                model: " / ".join(f"{scores[name]:.1%}" for name in figures if name in scores)
                for model, scores in card[protocol].items()
            }
            for protocol, title in PROTOCOLS.items()
            if figures[0] in card.get(protocol, {}).get("xgboost", {})
        }
    )


def interval_table(card: Card) -> pd.DataFrame:
    return pd.DataFrame(
        {
            f"{gpus} GPUs": {
                name: f"covers {scores['coverage']:.1%}, typically within {scores['factor']:.2f}×"
                for name, scores in intervals.items()
            }
            for gpus, intervals in card["intervals"].items()
        }
    ).fillna("")


def breakdown_table(card: Card, name: str) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(
        {
            group: {
                **{count: f"{row[count]:,}" for count in ("families", "times")},
                **{model: f"{row[model]:.1%}" for model in ("mechanistic", "xgboost")},
            }
            for group, row in card[name].items()
        },
        orient="index",
    )
    if name == "by_family":
        return table.head(_WORST_FAMILIES).drop(columns="families", errors="ignore")
    return table


def tables(card: Card, breakdowns: Iterable[str] = BREAKDOWNS) -> dict[str, pd.DataFrame]:
    """By title, those that have rows. A breakdown into one group would repeat the total."""
    breakdowns = [name for name in breakdowns if len(card[name]) > 1]
    titled = {
        **{title: score_table(card, figures) for title, figures in FIGURES.items()},
        "90% intervals on unseen families": interval_table(card),
        **{f"{BREAKDOWNS[name]}: mean error": breakdown_table(card, name) for name in breakdowns},
    }
    return {title: table for title, table in titled.items() if len(table)}


def summary(card: Card) -> str:
    training, sealed, model = card["training"], card["sealed"], card["model"]
    names = training["sealed_families"]
    which = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} of them"
    return (
        f"Mean error {sealed['xgboost']['mean_error']:.1%} "
        f"(median {sealed['xgboost']['median_error']:.1%}) on the sealed families: "
        f"{which}.\n"
        f"Trained on {training['rows']:,} times of {training['families']} families, "
        f"on {len(training['gpus'])} GPU{'s' * (len(training['gpus']) > 1)}.\n"
        f"{_correction(model)}"
    )


def _correction(model: Card) -> str:
    measured, unmeasured = (model[gpus]["shrinkage"] for gpus in ("measured", "unmeasured"))
    if not (measured or unmeasured):
        return (
            "XGBoost's correction shows no clear gain on held-out families, so none is applied: "
            "times are the mechanistic model's."
        )
    return (
        f"Held-out families support {measured:.0%} of XGBoost's correction on the measured "
        f"architectures ({', '.join(model['architectures']) or 'none'}), "
        f"and {unmeasured:.0%} on others."
    )


def render(card: Card) -> str:
    shown = [
        f"{title}\n{table.to_string()}" for title, table in tables(card, ["by_family"]).items()
    ]
    return "\n\n".join([summary(card), *shown])
