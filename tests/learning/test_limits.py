"""`tolerance` and `time_limit` mean the same in every estimator."""

import json

import numpy as np
import pytest
from sklearn.base import clone

import fuzzymeasure as fm
from tests.learning import data

X = data.rows(60)
Y = data.labels(X)
TRIPS, CHOSEN = np.arange(60) // 3, np.arange(60) % 3 == 0
P = np.random.default_rng(0).dirichlet([1, 1], (60, 3)).mT + 0.2 * np.eye(2)[Y][..., np.newaxis]
BEST_FIRST = X.iloc[np.lexsort([-Y, TRIPS])]
SEARCH = {"alpha": [0.1, 0.01], "scaling": "rank", "cv": 2}
FITS = [
    (fm.ChoquetClassifier(), (X, Y)),
    (fm.ChoquetOrdinalClassifier(), (X, Y)),
    (fm.ChoquetRegressor(), (X, Y)),
    (fm.ChoquetClassifierCV(2, **SEARCH), (X, Y)),
    (fm.ChoquetRegressorCV(2, **SEARCH), (X, Y)),
    (fm.ChoquetChoiceModel(2, **SEARCH), (BEST_FIRST, CHOSEN, TRIPS)),
    (fm.ChoquetChoiceModel(2, **SEARCH), (BEST_FIRST, CHOSEN, TRIPS, None, TRIPS % 2)),
    (fm.ChoquetFusionClassifier(), (P / 1.2, Y)),
]
pytestmark = pytest.mark.parametrize(("estimator", "rows"), FITS)


def test_a_fit_that_runs_out_of_time_warns_and_keeps_a_valid_measure(estimator, rows):
    model = clone(estimator).set_params(time_limit=1e-9)
    with pytest.warns(fm.FuzzyMeasureWarning) as caught:
        model.fit(*rows)
    assert any("time limit" in str(each.message) for each in caught)
    assert model.report_.status == "time_limit"
    assert model.measure_.is_monotone()


def test_a_loose_tolerance_ends_the_solve_sooner_and_is_saved(estimator, rows):
    tight, loose = (clone(estimator).set_params(tolerance=each).fit(*rows) for each in (1e-6, 0.1))
    assert loose.report_.status == tight.report_.status == "optimal"
    assert loose.report_.gap > 100 * tight.report_.gap

    document = json.loads(loose.to_json())
    assert estimator.from_json(json.dumps(document)).tolerance == 0.1
    del document["arguments"]["tolerance"], document["arguments"]["time_limit"]
    older = estimator.from_json(json.dumps(document))
    assert (older.tolerance, older.time_limit) == (1e-6, None)


@pytest.mark.parametrize("wrong", [{"tolerance": 0}, {"tolerance": None}, {"time_limit": "1"}])
def test_a_bad_limit_is_refused_by_name(estimator, rows, wrong):
    with pytest.raises(fm.InputError, match=f"^{next(iter(wrong))} must be"):
        clone(estimator).set_params(**wrong).fit(*rows)
