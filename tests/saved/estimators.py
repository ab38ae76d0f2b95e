"""Estimators in the states that the other fixtures leave out.

With a release on the path, `python -m tests.saved.estimators` writes that release's fixtures.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fuzzymeasure as fm

_RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "size": np.where(np.arange(90) % 9, _RNG.integers(20, 40, 90), np.nan),
        "age": _RNG.integers(0, 12, 90),
        "site": _RNG.choice(["east", "north", "west"], 90),
        "grade": pd.Categorical(_RNG.choice(list("cba"), 90), list("cba"), ordered=True),
        "flat": np.arange(90) % 3 == 0,
        "house": np.arange(90) % 3 == 1,
    }
)
AMOUNTS = X["size"].fillna(15) / 5 + (X.age - 6) ** 2 / 9 + (X.site == "east") + _RNG.random(90)
TARGETS = {
    "Regressor": AMOUNTS,
    "Ordinal": pd.qcut(AMOUNTS, 3, labels=["low", "mid", "high"]),
    "Classifier": (AMOUNTS.median() < AMOUNTS).map({True: "dear", False: "cheap"}),
    "Scaler": AMOUNTS,
}


class OwnRegressor(fm.ChoquetRegressor):
    def fit(self, X, y):
        self.note_ = f"{len(X)} rows"
        return super().fit(X, y)


def fit(model):
    return model.fit(X, next(y for kind, y in TARGETS.items() if kind in type(model).__name__))


def models():
    stated = {
        "site": fm.Shapley("site") >= 0.3,
        "row": fm.Prediction(X.iloc[1]) >= fm.Prediction(X.iloc[2]) + 1,
    }
    fitted = {
        "constraints": fm.ChoquetRegressor(constraints=stated, directions={"age": "free"}),
        "replaced measure": fm.ChoquetRegressor(constraints=stated),
        "counts": fm.ChoquetRegressor(loss="poisson", scaling="smooth", refits=1),
        "objects": fm.ChoquetRegressor(loss=fm.HuberLoss(1), penalty=fm.GroupPenalty()),
        "steps": fm.ChoquetClassifier(scaling="ecdf", loss="hinge", relaxation="l2"),
        "sets": fm.ChoquetOrdinalClassifier(interactions=[("flat", "house"), ("size", "age")]),
        "freed": fm.ChoquetRegressorCV([1, 2], scaling="rank", cv=2, scoring="r2"),
        "subclass": OwnRegressor(1),
        "scaler": fm.CriteriaScaler("smooth").set_output(transform="pandas"),
    }
    fitted = {name: fit(model) for name, model in fitted.items()}
    fitted["replaced measure"].measure_ = fm.FuzzyMeasure.from_weights(dict.fromkeys(X, 1 / 6))
    for name in ("constraints", "counts"):
        fitted[f"{name} from JSON"] = fm.ChoquetRegressor.from_json(fitted[name].to_json())
    by_hand = fm.ChoquetRegressor()
    by_hand.scaler_, by_hand.measure_ = fitted["counts"].scaler_, fitted["counts"].measure_
    by_hand.scale_, by_hand.intercept_ = 2.0, 1.0
    return fitted | {"by hand": by_hand, "unfitted": fm.ChoquetClassifierCV(cv=3)}


ADDED_SINCE = [("tolerance", 1e-6), ("time_limit", None)]
"""The arguments that 1.1.0 lacked, with the values that its models must get."""


def observed(model):
    """Return the arguments of a model, its document, and what it makes of the first rows."""
    arguments = {k: v for k, v in model.get_params().items() if (k, v) not in ADDED_SINCE}
    seen = {"arguments": repr(arguments), "note": getattr(model, "note_", None)}
    if hasattr(model, "curves_"):
        return seen | {"numbers": model.transform(X[:9])["size"].tolist()}
    if not hasattr(model, "measure_"):
        return seen
    document = json.loads(model.to_json())
    scores = getattr(model, "decision_function", model.predict)(X[:9])
    seen |= {key: document[key] for key in ("columns", "fit", "search", "intercepts")}
    summary = None if document["fit"] is None else model.summary()
    return seen | {"numbers": scores.ravel().tolist(), "summary": summary}


def write_fixtures():
    warnings.simplefilter("ignore")
    objects = models()
    path = Path(__file__).with_name(f"estimators_{fm.__version__.replace('.', '_')}.pickle")
    path.write_bytes(pickle.dumps(objects))
    seen = {name: observed(model) for name, model in objects.items()}
    path.with_suffix(".json").write_text(json.dumps(seen) + "\n", encoding="utf-8")


if __name__ == "__main__":
    from tests.saved import estimators as by_its_own_name

    by_its_own_name.write_fixtures()
