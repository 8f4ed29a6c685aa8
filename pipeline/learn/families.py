"""The rules of honest evaluation: which rows are scored, how they weigh, and how they are split."""

import hashlib
from collections.abc import Collection

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

SHORT_S = 10e-6  # the launch floor makes anything shorter easy, so it is scored apart
NEVER_HELD_OUT = -1
SAME_PROBLEM = ["family", "origin", "problem", "gpu", "sms", "cache"]

_SYNTHETIC_SHARE = {"generated": 0.5, "probe": 0.05}  # of the real families' weight in training
_SHORT_WEIGHT = 0.25  # of a family's short launches in training, against its other ones
_MOST_SINGLE_FOLDS = 10
_FOLDS = 5
_PARTNERS = 8


def is_real(rows: pd.DataFrame) -> np.ndarray:
    """Generated kernels and probes train the model, and are never scored."""
    return ~rows["kind"].isin(list(_SYNTHETIC_SHARE)).to_numpy()


def is_scored(rows: pd.DataFrame) -> np.ndarray:
    return is_real(rows) & (rows["measured_s"] >= SHORT_S).to_numpy()


def sealed_families(families: Collection[str]) -> list[str]:
    """A fifth of the families, by a hash of the name: adding one never unseals another."""
    fifths = {name: int(hashlib.sha256(name.encode()).hexdigest(), 16) % 5 for name in families}
    first = min(fifths.values())  # 0, unless there are too few families to have one there
    return sorted(name for name, fifth in fifths.items() if fifth == first)


def family_folds(rows: pd.DataFrame) -> np.ndarray:
    """Each row's fold. A few families get one each, and many share five."""
    real = is_real(rows)
    scored = np.unique(rows["family"][is_scored(rows)])
    folds = len(scored) if len(scored) <= _MOST_SINGLE_FOLDS else _FOLDS
    fold_of = dict.fromkeys(rows["family"], 0)
    splits = GroupKFold(folds).split(scored, groups=scored) if folds > 1 else []
    for fold, (_, held_out) in enumerate(splits):
        fold_of |= dict.fromkeys(scored[held_out], fold)
    return np.where(real, rows["family"].map(fold_of), NEVER_HELD_OUT)


def equal_weights(groups: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, with the same total for each group."""
    codes, names = pd.factorize(groups)
    return 1 / (np.bincount(codes)[codes] * len(names))


def training_weights(rows: pd.DataFrame) -> np.ndarray:
    """Each family weighs the same, and so does each kernel within it."""
    real, short = is_real(rows), rows["measured_s"] < SHORT_S
    group = rows["family"].where(real, "\0" + rows["kind"])
    kernel = rows["origin"] + " " + rows["family"] + " " + rows["variant"]
    weights = np.where(short, _SHORT_WEIGHT, 1) / short.groupby([kernel, short]).transform("size")
    weights /= weights.groupby(group).transform("sum")
    families = rows["family"][real].nunique()
    return (weights * (rows["kind"].map(_SYNTHETIC_SHARE) * families).fillna(1)).to_numpy()


def variant_pairs(rows: pd.DataFrame) -> np.ndarray:
    """Positions of two cases that solve one problem on one GPU."""
    return _pairs(rows, SAME_PROBLEM, "case")


def gpu_pairs(rows: pd.DataFrame) -> np.ndarray:
    """Positions of one case on two GPUs."""
    return _pairs(rows, ["family", "case", "cache"], "gpu")


def _pairs(rows: pd.DataFrame, same: list[str], different: str) -> np.ndarray:
    """Each row meets a few others at most, so that a tuning space costs no more than its rows."""
    random = np.random.default_rng(0)
    pairs = [np.empty((0, 2), int)]
    for members in rows.groupby(same).indices.values():
        ring = random.permutation(members)
        steps = np.arange(1, min(len(ring), _PARTNERS + 1))
        partners = ring[(np.arange(len(ring))[:, None] + steps) % len(ring)]
        pairs.append(np.column_stack([ring.repeat(len(steps)), partners.ravel()]))
    found = np.concatenate(pairs)
    labels = rows[different].to_numpy()
    return found[labels[found[:, 0]] != labels[found[:, 1]]]
