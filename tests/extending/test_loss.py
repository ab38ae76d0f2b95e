"""A loss that gives only its values reaches the plain program's optimum, with a true gap."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests.extending import own
from tests.plain_program import Case, rows_and_targets

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # the oracle's


@dataclass
class OwnCase(Case):
    kind_of_loss: type = own.LogCosh

    def __post_init__(self):
        self.loss = "logistic" if self.kind_of_loss.labels else "squared"

    def risk(self):
        return fm.EmpiricalRisk(self.kind_of_loss(), *self.data())

    def losses(self, scores, y):
        return own.IN_CVXPY[self.kind_of_loss](
            scores, 2.0 * y - 1 if self.kind_of_loss.labels else y
        )


@pytest.mark.parametrize("loss", own.IN_CVXPY)
@given(
    st.integers(0, 10_000),
    st.sampled_from([1, 2, 3, None]),
    st.sampled_from([(0, 0, 3.0), (0, 0, None), (0, 1e-4, "free"), (1e-3, 0, "free")]),
    st.booleans(),
)
@settings(max_examples=3)
def test_values_alone_give_the_optimum_and_a_true_gap(loss, seed, k, shape, constrained):
    l1, l2, scale = shape
    scale = 8.0 if loss.labels and scale is None else scale
    case = OwnCase(seed, k=k, l1=l1, l2=l2, scale=scale, constrained=constrained, kind_of_loss=loss)
    solution, optimum = case.problem().solve(), case.optimum()
    assert solution.report.status == "optimal"
    assert solution.report.solver in ("rays", "working_set", "interior_point")
    assert solution.objective == pytest.approx(optimum, rel=2e-6, abs=2e-8)
    assert solution.objective - optimum - 1e-8 <= solution.report.gap <= 2e-6 * abs(optimum) + 1e-8


@pytest.mark.parametrize("loss", [own.Huber, own.Pinball])
def test_projected_gradient_takes_a_loss_of_values(loss):
    case = OwnCase(kind_of_loss=loss)
    solution = case.problem().solve("projected_gradient", tolerance=1e-4)
    assert 0 <= solution.objective - case.optimum() + 1e-9 <= solution.report.gap + 2e-9


@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
@pytest.mark.parametrize("loss", [own.LogCosh, own.Tube, own.Elastic])
@pytest.mark.parametrize("steps", [1, 3, 10])
def test_the_gap_of_an_unfinished_solve_is_true(loss, steps):
    case = OwnCase(k=2, kind_of_loss=loss)
    solution = case.problem().solve("rays", solver_options={"max_iter": steps})
    assert solution.report.gap >= solution.objective - case.optimum() - 1e-9


@pytest.mark.sample(4)
@pytest.mark.parametrize("loss", [own.Huber, own.Tube])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("scale", [None, "free"])
def test_a_loss_of_values_takes_amounts_of_any_size(loss, unit, scale):
    X, y = rows_and_targets(0, 80, 4, labels=False)

    def fitted(unit):
        risk = fm.EmpiricalRisk(loss(0.02 * unit), X * (1 if scale else unit), unit * y)
        return fm.Problem(k_additive=2, objective=risk, scale=scale).solve().measure.choquet(X)

    assert fitted(unit) == pytest.approx(fitted(1.0), abs=1e-4)


def test_cvxpy_needs_an_expression_and_then_agrees():
    without, whole = OwnCase(kind_of_loss=own.Huber), OwnCase(kind_of_loss=own.FullHuber)
    assert whole.problem().solve("clarabel").objective == pytest.approx(without.optimum())
    for ask in (without.problem().to_cvxpy, lambda: without.problem().solve("clarabel")):
        with pytest.raises(fm.InputError, match=r"Huber.*`expression`"):
            ask()


def test_estimators_take_a_loss_and_pickle_it():
    X, y = rows_and_targets(0, 80, 3, labels=True)
    model = pickle.loads(pickle.dumps(fm.ChoquetClassifier(loss=own.OwnHinge()).fit(X, y)))
    built_in = fm.ChoquetClassifier(loss="hinge").fit(X, y)
    assert model.decision_function(X) == pytest.approx(built_in.decision_function(X), abs=1e-2)
    amounts = 1000 * X.mean(axis=1)
    assert fm.ChoquetRegressor(loss=own.Huber(20)).fit(X, amounts).score(X, amounts) > 0.98


@pytest.mark.parametrize("loss", own.IN_CVXPY)
def test_a_sound_loss_passes_the_check(loss):
    assert fm.check_loss(loss()) is None


def variant(base=own.FullHuber, **methods):
    return type("Faulty", (base,), {k: staticmethod(f) for k, f in methods.items()})()


FAULTY = {
    "not convex": [
        variant(fm.Loss, value=lambda s, y: np.minimum((s - y) ** 2, 0.01)),
        variant(fm.Loss, value=lambda s, y: np.log1p((s - y) ** 2)),
        variant(fm.Loss, value=lambda s, y: np.sqrt(np.abs(s - y))),
        variant(fm.Loss, value=lambda s, y: (s - y) ** 2 + 0.002 * np.sin(40 * s)),
    ],
    "slope": [
        variant(slope=lambda s, y: np.clip(s - y, -0.05, 0.05)),
        variant(slope=lambda s, y: 2 * np.clip(s - y - 0.001, -0.05, 0.05)),
        variant(slope=lambda s, y: 0 * s),
    ],
    "curvature": [variant(curvature=lambda s, y: 1.0 * (np.abs(s - y) <= 0.05))],
    "other rows": [variant(fm.Loss, value=lambda s, y: (s - s.mean() - y) ** 2)],
}


@pytest.mark.parametrize(
    ("fault", "loss"), [(f, one) for f, many in FAULTY.items() for one in many]
)
def test_a_faulty_loss_is_shown_and_never_solved(fault, loss):
    X, y = rows_and_targets(0, 80, 3, labels=False)
    problem = fm.Problem(objective=fm.EmpiricalRisk(loss, X, y))
    for call in (lambda: fm.check_loss(loss), problem.solve):
        with pytest.raises(fm.InputError, match=f"Faulty.*{fault}.* score .* target "):
            call()


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (variant(expression=lambda s, y: cp.square(s - y)), "expression that differs"),
        (variant(expression=lambda s, y: np.abs(s - y)), "not NumPy's"),
        (variant(fm.Loss, value=lambda s, y: np.sum((s - y) ** 2)), "one number per row"),
        (variant(fm.Loss, value=lambda s, y: np.full(len(s), np.nan)), "not finite"),
        (variant(fm.Loss, value=lambda s, y: (s + np.ones(7) - y) ** 2), "any length"),
        (own.Huber, "instance"),
    ],
)
def test_the_check_names_other_faults(loss, message):
    with pytest.raises(fm.InputError, match=message):
        fm.check_loss(loss)


@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
def test_the_proof_rests_on_values_even_if_a_wrong_slope_escapes_the_test(monkeypatch):
    monkeypatch.setattr("fuzzymeasure._model.risk.require_sound", lambda *_: None)
    case = OwnCase(k=2, kind_of_loss=own.Huber)
    shifted = variant(own.Huber, slope=lambda s, y: 2 * np.clip(s - y - 0.02, -0.05, 0.05))
    solution = case.problem().replace(objective=fm.EmpiricalRisk(shifted, *case.data())).solve()
    assert solution.report.gap >= solution.objective - case.optimum() - 1e-10


def test_a_hinge_of_values_is_solved_from_balanced_classes():
    case = OwnCase(519, k=3, l2=1e-4, scale="free", constrained=True, kind_of_loss=own.OwnHinge)
    assert case.problem().solve().objective == pytest.approx(case.optimum(), rel=2e-6)


def of_values(value, labels=False, **methods):
    methods = {name: staticmethod(f) for name, f in (methods | {"value": value}).items()}
    return type("Own", (fm.Loss,), methods | {"labels": labels})()


def fitted(loss, X, y, **arguments):
    return fm.Problem(k_additive=2, objective=fm.EmpiricalRisk(loss, X, y), **arguments).solve()


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_best_score_need_not_be_the_target(unit):
    X, y = rows_and_targets(0, 80, 4, labels=False)
    own_fit = fitted(of_values(lambda s, y: (s - 3 * y) ** 2), X, unit * y, scale="free")
    built_in = fitted("squared", X, 3 * unit * y, scale="free")
    assert own_fit.measure.choquet(X) == pytest.approx(built_in.measure.choquet(X), abs=1e-4)


def test_a_bend_far_narrower_than_the_errors_acts_as_a_kink():
    X, y = rows_and_targets(0, 80, 4, labels=False)
    huber, absolute = (
        fitted(loss, X, 1e4 * y, scale="free") for loss in (own.Huber(1), "absolute")
    )
    assert huber.objective == pytest.approx(2 * absolute.objective - 1, abs=0.5)


@pytest.mark.parametrize(
    "loss",
    [
        of_values(lambda s, y: -np.log(1 / (1 + np.exp(-y * s))), labels=True),
        of_values(
            lambda s, y: np.log(1 + np.exp(-y * s)),
            True,
            slope=lambda s, y: -y / (1 + np.exp(y * s)),
        ),
    ],
)
def test_textbook_formulas_that_lose_digits_far_out_are_taken(loss):
    X, y = rows_and_targets(0, 80, 4, labels=True)
    assert fitted(loss, X, y).objective == pytest.approx(fitted("logistic", X, y).objective)


def test_a_loss_may_have_a_domain():
    X, y = rows_and_targets(0, 80, 4, labels=False)
    y = y + 1
    solution = fitted(of_values(lambda s, y: s - y * np.log(s)), X, y, scale="free")
    in_cvxpy = fm.CustomLoss(lambda s, y: s - cp.multiply(y, cp.log(s)))
    plain = fm.Problem(k_additive=2, objective=fm.EmpiricalRisk(in_cvxpy, X, y), scale="free")
    assert solution.objective == pytest.approx(plain.to_cvxpy().problem.solve("CLARABEL"), rel=2e-6)


def test_a_loss_that_is_concave_at_a_few_targets_is_refused():
    X, y = rows_and_targets(0, 200, 3, labels=False)
    loss = of_values(lambda s, t: np.where(t == y[17], -1, 1) * (s - t) ** 2)
    with pytest.raises(fm.InputError, match="not convex"):
        fitted(loss, X, y)


def test_a_loss_that_falls_without_end_is_unbounded():
    X, y = rows_and_targets(0, 80, 3, labels=False)
    with pytest.raises(fm.UnboundedError):
        fitted(of_values(lambda s, y: y - s), X, y, scale="free")
