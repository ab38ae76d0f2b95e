"""A monotone SVM in three ways: under constraints, by relaxation, and unconstrained as a kernel."""

from functools import partial

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fuzzymeasure as fm

# The diabetes data of Efron, Hastie, Johnstone and Tibshirani, as scikit-learn ships it.
X, progression = load_diabetes(return_X_y=True, as_frame=True)
X, y = X[["age", "bmi", "bp", "s3", "s5"]], progression > progression.median()
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

svm = partial(fm.ChoquetClassifier, k_additive=None, loss="hinge", alpha=1e-3)
constrained = svm().fit(X_train, y_train)
print(f"under constraints: accuracy {constrained.score(X_test, y_test):.3f}")

for correction in ("l2", "l1", "closure_blend"):
    relaxed = svm(relaxation=correction).fit(X_train, y_train)
    print(
        f"relaxed, then {correction}: accuracy {relaxed.score(X_test, y_test):.3f}; "
        f"the correction moved the measure by {relaxed.correction_:.2f}"
    )

kernel = make_pipeline(fm.CriteriaScaler(), SVC(kernel=fm.choquet_kernel)).fit(X_train, y_train)
print(f"Choquet kernel, not monotone: accuracy {kernel.score(X_test, y_test):.3f}")
