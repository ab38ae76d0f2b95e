"""What release 1.2.0 added that users can save: as a pickle, and as JSON where it has that.

With that release on the path, `python -m tests.saved.release_1_2_0` writes the fixtures.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import fuzzymeasure as fm
from tests.saved.catalogue import NAMES, X, Y

_RNG = np.random.default_rng(0)
TRIP, MODE = np.repeat(np.arange(120), 3), np.tile(["bus", "car", "rail"], 120)
PERSON = np.repeat(["ann", "bo", "cy", "di"], 90)
OFFERS = pd.DataFrame(
    {
        "price": np.where(np.arange(360) % 17, _RNG.integers(1, 9, 360), np.nan),
        "speed": _RNG.random(360).round(2),
        "seat": _RNG.choice(["hard", "soft"], 360),
    }
)
_WORTH = 3 * OFFERS.speed - OFFERS.price.fillna(4) / 2 + (OFFERS.seat == "soft") + (MODE == "car")
CHOSEN = (_WORTH + _RNG.gumbel(size=360)).groupby(TRIP).rank(ascending=False) == 1
_PLACES = np.arange(60) % 3
CLASSES = np.array(["cat", "dog", "fox"])[_PLACES]
OUTPUTS = {
    name: softmax(skill * np.eye(3)[_PLACES] + _RNG.normal(size=(60, 3)), axis=1)
    for name, skill in {"good": 2.0, "fair": 1.0, "poor": 0.3}.items()
}
WIDE = _RNG.random((30, 25)).round(2)


class Shortfall(fm.ChoiceLoss):
    def __init__(self, lead):
        self.lead = lead

    def value(self, score, y):
        lead = (y * score).sum(axis=1, keepdims=True) - score
        return (np.maximum(self.lead * (1 - y) - lead, 0) ** 2).sum(axis=1)


def models():
    def choices(*columns, **arguments):
        return fm.ChoquetChoiceModel(**arguments).fit(OFFERS, CHOSEN, TRIP, *columns)

    fixed = {"k_additive": 2, "alpha": 1e-3, "interaction_cost": 1, "scaling": "smooth"}
    return {
        "tuned choices": choices(cv=2, directions={"price": "decreasing"}),
        "each alternative": choices(MODE, per_alternative=True, **fixed),
        "each person": choices(MODE, PERSON, **fixed),
        "fusion": fm.ChoquetFusionClassifier(interaction_cost=1).fit(OUTPUTS, CLASSES),
        "each class": fm.ChoquetFusionClassifier(per_class=True).fit(OUTPUTS, CLASSES),
        "sorted classes": fm.ChoquetOrdinalClassifier(order=["low", "mid", "high"]).fit(
            X, pd.qcut(Y, 3, labels=["low", "mid", "high"]).tolist()
        ),
    }


def families():
    risk = fm.EmpiricalRisk("squared", WIDE, np.quantile(WIDE[:, :9], 0.3, axis=1))
    problem = fm.Problem(k_additive=1, objective=risk)
    return {
        "lambda": problem.solve_family("lambda"),
        "wowa": problem.solve_family("wowa"),
        "symmetric": fm.Problem(objective=risk, constraints=[fm.Symmetric()]).solve(),
    }


def results():
    slope, common = fm.LinearVariable(["d"], name="slope"), fm.MeasureVariable(NAMES[:3], 2)
    fit = fm.Problem(objective=fm.EmpiricalRisk("squared", common.scores(X) + slope.scores(X), Y))
    trip = np.arange(24) // 3
    chosen = Y.groupby(trip).rank(method="first") == 3
    answers = fm.Problem(k_additive=2, objective=fm.ChoiceRisk(X, chosen, trip), scale=5.0)
    own = fm.ChoiceRisk(X, chosen, trip, loss=Shortfall(2.0))
    rising = dict.fromkeys(NAMES, "increasing")
    scaler, ranking = fm.learn_utilities(10 * X, Y[:8].sort_values().index[::-1], directions=rising)
    return {
        "intervals": fm.bootstrap(fit, {"slope": slope}, n_resamples=20),
        "question": fm.rank_acceptability(answers.posterior(400), X[:6]),
        "own loss": fm.Problem(k_additive=2, objective=own, scale=1.0),
        "learned utilities": scaler,
        "ranking": ranking,
        "sugeno": fm.fit_sugeno_integral(X, (4 * Y).round() / 4, loss="squared"),
    }


def observed(value):
    """Return what a user can see of an object, as texts and numbers."""
    if isinstance(value, fm.ChoquetChoiceModel):
        has_modes, has_people = len(value.constants_), len(value.person_measures_)
        columns = (MODE if has_modes else None), (PERSON if has_people else None)
        return [value.summary(), *value.predict_proba(OFFERS, TRIP, *columns)[::30]]
    if isinstance(value, fm.ChoquetFusionClassifier):
        return [value.summary(), *value.predict_proba(OUTPUTS)[:4].ravel()]
    if isinstance(value, fm.ChoquetOrdinalClassifier):
        return [*value.order_.tolist(), *value.predict_proba(X)[:4].ravel()]
    if isinstance(value, fm.CriteriaScaler):
        return [*value.transform(10 * X)[:4].ravel()]
    if isinstance(value, fm.SetFunction):
        return [*value.choquet(WIDE[:4])]
    if isinstance(value, fm.Solution):
        numbers = np.hstack([value.objective, *(value.parameters or {}).values()])
        return [value.report.status, *numbers, *observed(value.measure)]
    if isinstance(value, fm.Problem):
        return [repr(value), value.solve().objective]
    if isinstance(value, fm.SugenoFit):
        return [value.objective, *value.rules["rule"], *value.predict(X[:4])]
    if isinstance(value, fm.BootstrapIntervals):
        return [repr(value), *value.quantities.to_numpy().ravel()]
    return [repr(value.question), *value.shares.to_numpy().ravel()]


def write_fixtures():
    warnings.simplefilter("ignore")
    solutions = families()
    objects = models() | solutions | results()
    objects |= {f"{name} measure": solution.measure for name, solution in solutions.items()}
    record = {
        "seen": {name: observed(value) for name, value in objects.items()},
        "documents": {
            k: json.loads(v.to_json()) for k, v in objects.items() if hasattr(v, "to_json")
        },
    }
    path = Path(__file__).with_suffix(".pickle")
    path.write_bytes(pickle.dumps(objects))
    path.with_suffix(".json").write_text(json.dumps(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    from tests.saved import release_1_2_0 as by_its_own_name

    by_its_own_name.write_fixtures()
