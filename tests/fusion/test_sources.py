"""Sources that are scikit-learn classifiers, and scikit-learn's own conventions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import fuzzymeasure as fm
from tests.fusion.data import fuse, sources

X, CODES = load_iris(return_X_y=True, as_frame=True)
X, Y = X.iloc[:, :2], np.array(["setosa", "versicolor", "virginica"])[CODES]


class Backwards(GaussianNB):
    """Its classes are not sorted."""

    def fit(self, X, y):
        self.inner_ = GaussianNB().fit(X, y)
        self.classes_ = self.inner_.classes_[::-1]
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)[:, ::-1]


def test_it_equals_fusing_out_of_fold_outputs_by_hand():
    given = sources()
    fusion = fm.ChoquetFusionClassifier(given).fit(X, Y)
    held = {n: cross_val_predict(s, X, Y, method="predict_proba") for n, s in given[:2]}
    held["ridge"] = softmax(cross_val_predict(given[2][1], X, Y, method="decision_function"), 1)
    new = {n: clone(s).fit(X, Y).predict_proba(X) for n, s in given[:2]}
    new["ridge"] = softmax(clone(given[2][1]).fit(X, Y).decision_function(X), axis=1)
    np.testing.assert_allclose(fusion.predict_proba(X), fuse(held, Y).predict_proba(new), atol=1e-6)
    assert fusion.measure_.criteria == tuple(fusion.named_estimators_) == tuple(dict(given))
    assert list(fusion.feature_names_in_) == list(X.columns)
    assert not hasattr(given[0][1], "classes_")


def test_a_decision_function_of_two_classes_favours_the_second():
    fusion = fm.ChoquetFusionClassifier([("svm", SVC())]).fit(X[:100], Y[:100])
    assert fusion.score(X[:100], Y[:100]) > 0.95


def test_fitted_sources_are_kept_and_matched_by_their_classes():
    train, rest = slice(0, None, 2), slice(1, None, 2)
    partial = GaussianNB().fit(X[50:][train], Y[50:][train])
    given = [("backwards", Backwards().fit(X[train], Y[train])), ("partial", partial)]
    fusion = fm.ChoquetFusionClassifier(given, cv="prefit").fit(X[rest], Y[rest])
    assert fusion.estimators_[1] is partial
    by_hand = {
        "backwards": GaussianNB().fit(X[train], Y[train]).predict_proba(X[rest]),
        "partial": np.insert(partial.predict_proba(X[rest]), 0, 0, axis=1),
    }
    expected = fuse(by_hand, Y[rest]).predict_proba(by_hand)
    frozen = fm.ChoquetFusionClassifier([(name, FrozenEstimator(s)) for name, s in given])
    for model in (fusion, clone(frozen).fit(X[rest], Y[rest])):
        np.testing.assert_allclose(model.predict_proba(X[rest]), expected, atol=1e-6)
    assert len(fusion.fit(X[50:][rest], Y[50:][rest]).classes_) == 3


def test_a_fold_may_lack_a_class():
    y = np.where(np.arange(150) == 70, "lone", Y)
    cv, source = KFold(3, shuffle=True, random_state=0), GaussianNB()
    fusion = fm.ChoquetFusionClassifier([("bayes", source)], cv=cv).fit(X, y)
    with pytest.warns(RuntimeWarning, match="Number of classes in training fold"):
        held = cross_val_predict(source, X, y, cv=cv, method="predict_proba")
    np.testing.assert_allclose(fusion.intercept_, fuse({"bayes": held}, y).intercept_, atol=1e-6)


def test_a_row_that_is_tested_twice_counts_once():
    folds = list(StratifiedKFold(3).split(X, Y))
    once, twice = (fm.ChoquetFusionClassifier(sources(), cv=n * folds).fit(X, Y) for n in (1, 2))
    np.testing.assert_allclose(once.predict_proba(X), twice.predict_proba(X), atol=1e-7)


def test_the_sources_read_the_rows_so_those_may_be_text():
    texts, y = ["good fine", "bad poor", "fine nice", "poor awful"] * 5, ["up", "down"] * 10
    words = make_pipeline(CountVectorizer(), MultinomialNB())
    fusion = fm.ChoquetFusionClassifier([("words", words)]).fit(texts, y)
    assert list(fusion.predict(["nice", "awful"])) == ["up", "down"]
    assert list(fusion.explain(pd.Series(["nice"], ["row"])).index) == ["row"]


def test_a_search_sets_drops_and_replaces_sources():
    given = sources()
    fusion = fm.ChoquetFusionClassifier(given, cv=2)
    assert fusion.get_params()["ridge__alpha"] == 1
    grid = {"ridge__alpha": [3.0], "linear": ["drop"], "bayes": [SVC()], "bayes__C": [2.0]}
    best = GridSearchCV(fusion, grid, cv=2, error_score="raise").fit(X, Y).best_estimator_
    assert best.measure_.criteria == ("bayes", "ridge")
    assert (best.named_estimators_.ridge.alpha, best.named_estimators_.bayes.C) == (3, 2)
    assert fusion.set_params(linear="drop").estimators is not given
    assert given[0][1] != "drop"


@pytest.mark.parametrize(
    ("estimators", "cv", "message"),
    [
        ("precomputd", 5, 'estimators must be "precomputed", or pairs'),
        ([GaussianNB()], 5, "pairs of a name and a classifier"),
        ([("a", GaussianNB())] * 2, 5, "'a' appears more than once"),
        ([("cv", GaussianNB())], 5, "The name 'cv'"),
        ([("line", LinearRegression())], 5, "'line' has neither predict_proba"),
        ([("svm", SVC(decision_function_shape="ovo"))], 5, "'svm'.*'ovr'"),
        ([("a", GaussianNB())], "prefit", "'a' is not fitted"),
        ([("a", GaussianNB().fit(X, CODES))], "prefit", "'a' has the classes 0, 1, 2, but y"),
        ([("a", GaussianNB())], "loo", "cv must be"),
        ([("a", GaussianNB())], [(range(150), range(9))], "a row that it trains on"),
    ],
)
def test_bad_sources_and_folds_are_named(estimators, cv, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoquetFusionClassifier(estimators, cv=cv).fit(X, Y)


def test_the_error_of_a_source_keeps_its_type_and_names_the_source():
    fusion = fm.ChoquetFusionClassifier([("knn", KNeighborsClassifier())])
    with pytest.raises(TypeError, match="sample_weight") as caught:
        fusion.fit(X, Y, sample_weight=np.ones(150))
    assert "'knn'" in caught.value.__notes__[0]
    assert not hasattr(fusion, "classes_")


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_shown_only_on_request(verbose, capsys):
    fm.ChoquetFusionClassifier(sources(), cv=2, verbose=verbose).fit(X, Y)
    printed = capsys.readouterr()
    assert "9/9" in printed.err if verbose else printed == ("", "")


@pytest.mark.slow
def test_workers_give_the_same_model():
    one, two = (fm.ChoquetFusionClassifier(sources(), n_jobs=n).fit(X, Y) for n in (1, 2))
    np.testing.assert_allclose(one.predict_proba(X), two.predict_proba(X), atol=1e-9)


# The checks fit random labels, on which a scale of 0 is right.
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The best scale is 0")
def test_passes_every_check_of_scikit_learn():
    fusion = fm.ChoquetFusionClassifier(sources()[::2], cv=2)
    results = check_estimator(fusion, on_fail=None, on_skip=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_fusion_that_is_too_large_is_refused_before_any_source_is_fitted():
    unfittable = [(f"s{i}", GaussianNB(var_smoothing="wrong")) for i in range(60)]
    for arguments in ({"per_class": True}, {"k_additive": None}):
        with pytest.raises(fm.SizeLimitError):
            fm.ChoquetFusionClassifier(unfittable, **arguments).fit(X, Y)
