"""Solve the same problems on every solver, with all figures recomputed by one check."""

from sklearn.datasets import load_diabetes

import fuzzymeasure as fm

# The diabetes data of Efron, Hastie, Johnstone and Tibshirani, as scikit-learn ships it.
X, progression = load_diabetes(return_X_y=True, as_frame=True)
utilities = fm.CriteriaScaler().fit_transform(X, progression)

risks = {
    "squared": fm.EmpiricalRisk("squared", utilities, progression.rank(pct=True)),
    "logistic": fm.EmpiricalRisk("logistic", utilities, progression > progression.median()),
}
for loss, risk in risks.items():
    problem = fm.Problem(k_additive=2, objective=risk + 1e-4 * fm.MobiusPenalty(norm=2))
    table = fm.compare_solvers(
        problem, ["rays", "working_set", "clarabel", "osqp", "scs", "highs"], time_limit=2
    )
    print(f"\n2-additive, {loss} loss")
    print(table.to_string(index=False))
