"""The statistics, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from pipeline.files import shipped
from pipeline.learn.baselines import fit_scale_and_offset
from pipeline.learn.correction import Correction
from pipeline.learn.families import sealed_families, training_weights
from pipeline.learn.intervals import Misses, time_misses, variant_misses
from pipeline.learn.model import read_model
from pipeline.learn.scores import model_scores
from pipeline.learn.training import fit_model
from pipeline.learn.trees import Trees

TWO_ARCHITECTURES = (("a", "sm_80"), ("b", "sm_90"))


def low_occupancy_is_slow(rows):
    return 0.5 * (rows["x_occupancy"] < 0.5)


@pytest.fixture(scope="module")
def training(invented_rows):
    rows = invented_rows(low_occupancy_is_slow, gpus=TWO_ARCHITECTURES)
    generated = rows.head(20).assign(family="made", kind="generated", measured_s=1e-4)
    generated = generated.assign(mechanistic_s=1e-4, floor_s=1e-5, x_occupancy=0.9)
    return fit_model(pd.concat([rows, generated], ignore_index=True), lambda *_: None)


@pytest.mark.parametrize(
    "protocol", ["sealed", "unseen_family", "larger_sizes", "unseen_gpu", "unseen_family_and_gpu"]
)
def test_an_error_that_all_families_share_is_learnt(training, protocol):
    scores = training.model.report[protocol]
    assert scores["xgboost"]["mean_error"] < 0.05 < 0.15 < scores["mechanistic"]["mean_error"]
    assert scores["xgboost"]["faster_named"] > 0.97


def test_intervals_cover_about_nine_in_ten(training):
    assert 0.85 <= training.model.report["interval_coverage"] <= 0.95
    assert training.model.unmeasured.time >= training.model.measured.time


def test_a_few_easy_families_do_not_narrow_the_shipped_intervals(training):
    assert training.model.measured.time == read_model(shipped("models")).unmeasured.time


def test_sealed_and_generated_families_are_never_shown(training):
    report = training.model.report
    hidden = {"made", *report["training"]["sealed_families"]}
    assert not hidden & {*report["by_family"], *training.open_rows["family"]}
    assert report["training"]["families"] == 4


def test_an_error_of_each_familys_own_is_not_applied_to_others(invented_rows):
    rows = invented_rows(lambda rows: np.where(rows["family"].str[-1].astype(int) % 2, 0.3, -0.3))
    rows["x_occupancy"] = rows["family"].str[-1].astype(float)
    assert Correction(rows).choose().shrinkage == 0


def test_a_correction_that_does_not_carry_to_another_architecture_stays_at_home(invented_rows):
    def opposite(rows):
        return low_occupancy_is_slow(rows) * np.where(rows["arch"] == "sm_80", 1, -1)

    rows = invented_rows(opposite, gpus=TWO_ARCHITECTURES)
    rows["x_waves"] = (rows["arch"] == "sm_80") * 1.0
    data = Correction(rows)
    assert data.choose().shrinkage == 1
    assert data.choose_for_unseen_gpus().shrinkage == 0


def test_a_held_out_familys_times_change_nothing_that_predicts_it(invented_rows):
    rows = invented_rows(low_occupancy_is_slow)
    honest, fold = Correction(rows), frozenset([0])
    changed = Correction(rows.assign(measured_s=rows["measured_s"] * (1 + (honest.folds == 0))))
    choice = honest.choose(fold)
    assert changed.choose(fold) == choice
    assert np.array_equal(*(d.residuals(choice.settings, fold, None) for d in (honest, changed)))


def test_the_c_library_gives_what_xgboost_does(invented_rows):
    data = Correction(invented_rows(low_occupancy_is_slow))
    booster = data.fit("deep", data.scored)
    trees = Trees(bytes(booster.save_raw("ubj")))
    assert [trees.predict(row) for row in data.x] == pytest.approx(booster.inplace_predict(data.x))


def test_each_family_weighs_the_same(invented_rows):
    rows = invented_rows(low_occupancy_is_slow).iloc[30:]
    totals = pd.Series(training_weights(rows)).groupby(rows["family"].to_numpy()).sum()
    assert totals.tolist() == pytest.approx([1] * 4)


def test_about_a_fifth_is_sealed_and_more_families_never_unseal_one():
    names = [f"family {number}" for number in range(500)]
    assert 80 < len(sealed_families(names)) < 120
    assert set(sealed_families(names[:50])) < set(sealed_families(names))


def test_picking_the_second_best_case_loses_its_gap_to_the_best(invented_rows):
    rows = invented_rows(lambda rows: 0, families=1, problems=1).assign(measured_s=[1, 1.25, 2])
    times = pd.DataFrame({"right": [3, 4, 5], "wrong": [4, 3, 5]})
    scores = model_scores(rows, times)
    assert (scores["right"]["pick_loss"], scores["wrong"]["pick_loss"]) == (0, 0.25)


def test_a_baselines_scale_and_offset_are_recovered():
    terms_s = np.column_stack([np.geomspace(1e-6, 1e-2, 50), np.full(50, 2e-6)])
    measured_s = terms_s @ [3, 1.5]
    factors = fit_scale_and_offset(terms_s / measured_s[:, None], np.ones(50))
    assert factors == pytest.approx([3, 1.5])


def test_a_large_family_cannot_narrow_an_interval():
    logs = np.concatenate([np.full(1000, 0.01), np.full(3, 0.4)])
    families = np.array(["easy"] * 1000 + ["hard"] * 3)
    assert Misses(logs, np.ones(1003), families).multiple() == 0.4


def test_errors_that_variants_share_cancel_in_their_speedup(invented_rows):
    rows = invented_rows(lambda rows: 0.5)
    predicted_s = rows["mechanistic_s"].to_numpy()
    assert time_misses(rows, predicted_s).multiple() > 0.5
    assert variant_misses(rows, predicted_s).multiple() < 0.2
