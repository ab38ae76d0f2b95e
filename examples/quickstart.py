"""Fit a choquistic model to real data, and read its accuracy, importances and interactions.

The data are the Wisconsin diagnostic breast cancer measurements (W. H. Wolberg, W. N. Street and
O. L. Mangasarian), which scikit-learn ships.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import fuzzymeasure as fm

tumours = load_breast_cancer(as_frame=True)
traits = ["radius", "texture", "smoothness", "concavity", "symmetry"]
X = tumours.data[[f"worst {trait}" for trait in traits]].set_axis(traits, axis=1)
y = tumours.target_names[tumours.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = fm.ChoquetClassifier(k_additive=2, pos_label="malignant").fit(X_train, y_train)

auc = roc_auc_score(y_test == "malignant", model.predict_proba(X_test)[:, 1])
print(f"Accuracy on {len(y_test)} held-out tumours: {model.score(X_test, y_test):.3f}")
print(f"AUC: {auc:.3f}\n")
print(model.summary())
