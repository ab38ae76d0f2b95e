"""The fit is the optimum of the stated problem, and tells the truth about its sources."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

import fuzzymeasure as fm
from fuzzymeasure._learning.fusion import pool
from tests.fusion.data import fuse, named, outputs


def plain_probabilities(P, y, weights, pull):
    """Solve in CVXPY, with C(x) = Σ a·x_i + Σ b·max(x_i, x_j), alpha = 0.01 and a cost of 2."""
    (_, classes, count), logs = P.shape, np.log(0.99 * P + 0.01)
    pairs = list(combinations(range(count), 2))
    terms = np.dstack([logs, *(logs[..., pair].max(axis=2) for pair in pairs)])
    m, b = cp.Variable((classes, terms.shape[2])), cp.Variable(classes)
    scores = cp.vstack([terms[:, c] @ m[c] + b[c] for c in range(classes)]).T
    losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(np.eye(classes)[y], scores), 1)
    mean, costs = cp.sum(m, 0) / classes, np.array([1] * count + [2] * len(pairs))
    holds = np.array([[i in pair for i in range(count)] for pair in pairs], float)
    constraints = [m[:, :count] >= cp.neg(m[:, count:]) @ holds]
    summed = weights @ losses + 3 * cp.sum_squares(b)
    if pull is None:
        constraints += [m[c] == m[0] for c in range(1, classes)]
    else:
        summed += pull * sum(cp.sum_squares(m[c] - mean) for c in range(classes))
    objective = summed / weights.sum() + 0.01 * costs @ cp.square(mean)
    cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL")
    return softmax(scores.value, axis=1)


@pytest.mark.parametrize(("classes", "pull"), [(2, None), (4, None), (4, 0.5)])
def test_the_fit_equals_a_plain_program(classes, pull):
    P, y = outputs(60, classes)
    weights = np.random.default_rng(1).integers(0, 4, 60).astype(float)
    own = {} if pull is None else {"per_class": True, "pull": pull}
    fusion = fuse(P, y, weights, alpha=0.01, interaction_cost=2, **own)
    assert fusion.report_.status == "optimal"
    expected = plain_probabilities(P, y, weights, pull)
    np.testing.assert_allclose(fusion.predict_proba(P), expected, atol=1e-3)


@pytest.mark.parametrize("k_additive", [1, 2, 3, None])
def test_predictions_follow_the_documented_formula(k_additive):
    P, y = outputs(skills=(2, 1, 1, 0.5))
    fusion = fuse(P, y, k_additive=k_additive, interaction_cost=1)
    assert fusion.measure_.k_additive <= (k_additive or 4)
    integrals = fusion.measure_.choquet(np.log(0.99 * P + 0.01).reshape(-1, 4)).reshape(-1, 3)
    expected = softmax(fusion.scale_ * integrals + fusion.intercept_, axis=1)
    np.testing.assert_allclose(fusion.predict_proba(P), expected, atol=1e-12)


def test_the_floor_is_no_higher_than_chance_among_many_classes():
    P, _ = outputs(250, 125, (1.0,))
    P[np.arange(250), y := np.arange(250) % 125] *= 20
    P /= P.sum(axis=1, keepdims=True)
    fusion = fuse(P, y)
    scores = fusion.scale_ * np.log(0.992 * P[..., 0] + 0.008) + fusion.intercept_
    np.testing.assert_allclose(fusion.predict_proba(P), softmax(scores, axis=1), atol=1e-12)


def test_blocks_of_rows_and_their_warm_start_change_nothing(monkeypatch):
    P, y = outputs()
    weights = np.arange(300) % 3
    whole = fuse(P, y, weights)
    expected = whole.predict_proba(P), whole.explain(P, y)
    monkeypatch.setattr(pool, "_BLOCK", 100)
    parts = fuse(P, y, weights, time_limit=1000)
    np.testing.assert_allclose(parts.predict_proba(P), expected[0], atol=1e-4)
    np.testing.assert_allclose(parts.explain(P, y), expected[1], atol=1e-3)


def test_a_weight_is_a_repeated_row_and_other_weights_have_no_unit():
    P, y = outputs(90)
    counts = np.arange(90) % 3
    repeated, weighted = fuse(P.repeat(counts, 0), y.repeat(counts)), fuse(P, y, counts)
    np.testing.assert_allclose(weighted.predict_proba(P), repeated.predict_proba(P), atol=1e-7)
    np.testing.assert_allclose(weighted.sources_, repeated.sources_, atol=1e-7)
    np.testing.assert_allclose(weighted.correlations_, repeated.correlations_, atol=1e-7)
    small, large = (fuse(P, y, (counts + 0.3) * unit) for unit in (1e-6, np.pi))
    np.testing.assert_allclose(small.predict_proba(P), large.predict_proba(P), atol=1e-7)


def test_timid_sources_that_ignore_unequal_classes_give_calibrated_probabilities():
    skills, shares = np.array([1.5, 1.0]), np.array([0.85, 0.1, 0.05])
    (P, y), (new, truth) = (outputs(4000, 3, skills, seed, shares) for seed in (0, 1))
    bayes = softmax(np.log(new) @ skills + np.log(shares), axis=1)
    timid, timid_new = (softmax(np.log(each) / 3, axis=1) for each in (P, new))
    p = fuse(timid, y).predict_proba(timid_new)
    assert np.abs(p - bayes).mean() < 0.01
    assert log_loss(truth, p) < log_loss(truth, bayes) + 0.005


def test_a_perfect_source_takes_over_and_useless_ones_do_not_matter():
    P, y = outputs(skills=(1.0, 0.0))
    P = named(P, ["fair", "noise"]) | {"perfect": np.eye(3)[y], "constant": np.full((300, 3), 0.3)}
    fusion = fuse(P, y)
    assert fusion.report_.status == "optimal"
    assert log_loss(y, fusion.predict_proba(P)) < 1e-3
    assert fusion.sources_["importance"]["perfect"] > 0.85
    assert fusion.sources_["importance"][["noise", "constant"]].max() < 0.02
    assert fusion.sources_["error"]["perfect"] == 0
    assert not fusion.correlations_["constant"].any()


def test_copies_share_their_importance_and_are_told_to_repeat_each_other():
    P, y = outputs(1000, skills=(1.5, 1.5))
    alone, fusion = fuse(P, y), fuse(named(P) | {"copy": P[..., 0]}, y)
    shapley = fusion.measure_.shapley_values()
    assert shapley["a"] == pytest.approx(shapley["copy"], abs=1e-4)
    assert 2 * shapley["a"] == pytest.approx(alone.measure_.shapley_values()[0], abs=0.02)
    assert fusion.measure_.interaction(["a", "copy"]) < 0
    truths = pd.DataFrame(P[np.arange(1000), y][:, [0, 1, 0]])
    np.testing.assert_allclose(fusion.correlations_, truths.corr(), atol=1e-12)
    assert "repeats the other)\n  a & copy  1.000" in fusion.summary()


@pytest.mark.parametrize(("join", "word"), [(np.min, "complementary"), (np.max, "redundant")])
def test_a_true_interaction_is_found(join, word):
    P, _ = outputs(3000, skills=(0, 0, 0))
    scores = 2 * join(np.log(P[..., :2]), axis=2) + np.log(P[..., 2])
    y = (scores + np.random.default_rng(1).gumbel(size=scores.shape)).argmax(axis=1)
    strongest = fuse(named(P), y).summary().partition("either will do)\n")[2].split()[:5]
    assert strongest[:3] + strongest[4:] == ["a", "&", "b", word]
    assert abs(float(strongest[3])) > 0.4


def test_each_class_finds_its_own_expert():
    rng = np.random.default_rng(0)
    y, logits = rng.integers(4, size=1500), rng.normal(size=(1500, 4, 2))
    logits[np.arange(1500), y, y % 2] += 2.5
    P, labels = softmax(logits, axis=1), np.array(list("wxyz"))[y]
    fusion = fuse(P, labels, per_class=True, pull=10)
    experts = {label: mu.shapley_values().idxmax() for label, mu in fusion.measures_.items()}
    assert experts == {"w": 0, "x": 1, "y": 0, "z": 1}
    mean = fusion.scales_ @ [mu.shapley_values() for mu in fusion.measures_.values()] / 4
    np.testing.assert_allclose(fusion.scale_ * fusion.measure_.shapley_values(), mean, atol=1e-8)
    assert not hasattr(fusion.set_params(per_class=False).fit(P, labels), "measures_")


@pytest.mark.parametrize("per_class", [False, True])
def test_sources_that_mislead_leave_a_constant(per_class):
    P, y = outputs(skills=(-1, -1), shares=[0.6, 0.3, 0.1])
    frames = {name: pd.DataFrame(each, columns=[0, 1, 2]) for name, each in named(P).items()}
    with pytest.warns(fm.FuzzyMeasureWarning, match="scale is 0"):
        fusion = fuse(frames, y, per_class=per_class)
    np.testing.assert_allclose(fusion.predict_proba(P)[0], np.bincount(y) / 300, atol=0.03)
    assert not fusion.sources_["importance"].any()


@pytest.mark.parametrize("per_class", [False, True])
def test_explanations_are_the_shapley_values_of_the_lead_over_the_mean_class(per_class):
    P, y = outputs(skills=(2, 1))
    fusion = fuse(P, y, per_class=per_class, interaction_cost=0, pull=1)
    measures = list(fusion.measures_.values()) if per_class else [fusion.measure_] * 3
    scales = fusion.scales_ if per_class else fusion.scale_

    def lead(present):
        logs = np.log(0.99 * P + 0.01) * present
        scores = scales * np.transpose([mu.choquet(logs[:, c]) for c, mu in enumerate(measures)])
        return scores[:, 1] - scores.mean(axis=1)

    parts = fusion.explain(P, label=1)
    first = (lead([1, 0]) + lead([1, 1]) - lead([0, 1])) / 2
    np.testing.assert_allclose(parts[0], first, atol=1e-10)
    total = parts.sum(axis=1) + fusion.intercept_[1]
    np.testing.assert_allclose(total, fusion.decision_function(P)[:, 1], atol=1e-6)
    predicted = fusion.explain(P)
    pd.testing.assert_frame_equal(predicted, fusion.explain(P, fusion.predict(P)))
    np.testing.assert_allclose(
        fusion.importances(P), predicted.abs().sum() / abs(predicted).sum().sum()
    )
    with pytest.raises(fm.InputError, match="label holds 7"):
        fusion.explain(P, 7)


def test_a_time_limit_returns_a_valid_model_with_a_warning():
    P, y = outputs()
    with pytest.warns(fm.FuzzyMeasureWarning) as caught:
        fusion = fuse(P, y, time_limit=1e-9)
    assert fusion.report_.status == "time_limit"
    assert len(caught) == 1
    np.testing.assert_allclose(fusion.predict_proba(P).sum(axis=1), 1)
