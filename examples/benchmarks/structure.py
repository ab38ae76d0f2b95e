"""Time fits under a constraint on the measure's structure, each beside the fit it should resemble.

Times are the least CPU seconds of three runs on one thread, and include building the problem.
"""

from harness import timed  # isort: skip

import argparse

import numpy as np
import pandas as pd
from workloads import sample

import fuzzymeasure as fm


def fit(loss, X, y, k_additive, *constraints):
    objective = fm.EmpiricalRisk(loss, X, y)
    if loss == "logistic" and k_additive == 2:
        objective += 1e-5 * fm.MobiusPenalty(2)
    return fm.Problem(k_additive=k_additive, objective=objective, constraints=constraints).solve()


def beside(case, work, plain):
    plain_seconds, _ = timed(plain, repeats=3)
    seconds, solution = timed(work, repeats=3)
    figures = {"seconds": seconds, "plain": plain_seconds, "ratio": seconds / plain_seconds}
    return {"case": case, **figures, "status": solution.report.status}


def signs(loss, m, rows):
    """Submodular and supermodular fits with k = 2, beside the fit without the constraint."""
    X, y = sample(rows, m, 2, labels=loss == "logistic")
    for shape in (fm.Submodular(), fm.Supermodular()):
        yield beside(
            f"{shape!r}, {loss}, m = {m}",
            lambda shape=shape: fit(loss, X, y, 2, shape),
            lambda: fit(loss, X, y, 2),
        )


def symmetric(loss, m, rows):
    """The fit of an OWA, beside the additive fit to the sorted rows, which has the same optimum."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, m))
    ranked = np.sort(X)
    clean = ranked @ rng.dirichlet(np.ones(m))
    y = clean + rng.logistic(scale=clean.std() / 3, size=rows)
    y = y > np.median(y) if loss == "logistic" else y
    return beside(
        f"Symmetric(), {loss}, m = {m}",
        lambda: fit(loss, X, y, None, fm.Symmetric()),
        lambda: fit(loss, ranked, y, 1),
    )


def distance(m):
    """The nearest additive measure to one that is, beside the same under the default metric."""
    reference = fm.FuzzyMeasure.random(m, k_additive=1, random_state=0)
    return beside(
        f"binary_alternatives, m = {m}",
        lambda: fm.Problem(
            k_additive=1, objective=fm.Distance(reference, "binary_alternatives")
        ).solve(),
        lambda: fm.Problem(k_additive=1, objective=fm.Distance(reference)).solve(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--pairs", type=int, nargs="*", default=[60], help="criteria for k = 2")
    parser.add_argument("--owa", type=int, nargs="*", default=[30, 1_000], help="criteria for OWA")
    options = parser.parse_args()
    results = []
    for loss in ("squared", "logistic"):
        results += [row for m in options.pairs for row in signs(loss, m, options.rows)]
        results += [symmetric(loss, m, options.rows) for m in options.owa]
    results.append(distance(300))
    print(pd.DataFrame(results).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
