"""Small tables for the tests of several measures: ratings by three people, and gains and losses."""

import numpy as np
import pandas as pd

import fuzzymeasure as fm

CRITERIA, PEOPLE = ["price", "comfort", "safety"], ["cy", "ann", "bob"]

_rng = np.random.default_rng(0)
X, Z = (pd.DataFrame(_rng.random((120, 3)), columns=CRITERIA) for _ in range(2))
BRANDS = pd.DataFrame(_rng.integers(2, size=(120, 2)).astype(float), columns=["acme", "zenith"])
PERSON = _rng.choice(PEOPLE, 120, p=[0.2, 0.3, 0.5])
NOISE = _rng.normal(0, 0.05, 120)

_FIRST = (0.5 * X.safety + 0.5 * X[["price", "comfort"]].min(axis=1)).to_numpy()
_SECOND = (0.3 * Z.price + 0.7 * Z[["comfort", "safety"]].max(axis=1)).to_numpy()
RATING = _FIRST + 0.3 * (PERSON == "ann") * (X.price - X.safety).to_numpy() + NOISE
"""Of X. Ann cares more for the price than the others do."""
LIKED = RATING + 0.1 * _rng.logistic(size=120) > 0.4
BALANCE = _FIRST - 2 * _SECOND + 0.3 + NOISE
"""Of the gains X and the losses Z."""


def variable(name, k=2, **more):
    return fm.MeasureVariable(CRITERIA, k, name=name, **more)


def gains_and_losses(scale="free"):
    """Return two variables, and the risk that joins them."""
    gains, losses = variable("gains", scale=scale), variable("losses", scale=scale)
    scores = gains.scores(X) - losses.scores(Z) + fm.Unknown("level")
    return gains, losses, fm.EmpiricalRisk("squared", scores, BALANCE)


def tastes_of_people(scale="free", members=PEOPLE):
    """Return a variable with members, its risk, and the pull toward the mean."""
    tastes = variable("tastes", scale=scale, members=members)
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=PERSON), RATING)
    return tastes, risk, fm.MobiusPenalty(2, of=tastes - tastes.mean())


def solved(objective, constraints=(), **settings):
    solution = fm.Problem(objective=objective, constraints=constraints).solve(**settings)
    assert solution.report.status == "optimal"
    return solution


def values(measure):
    return measure.to_values(order="binary")
