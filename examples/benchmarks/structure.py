"""Time fits under a constraint on the measure's structure, each beside the fit it should resemble.

Times are the least CPU seconds of three runs on one thread, and include building the problem.
"""

from harness import timed  # isort: skip

import argparse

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--pairs", type=int, nargs="*", default=[60], help="criteria for k = 2")
    options = parser.parse_args()
    results = []
    for loss in ("squared", "logistic"):
        results += [row for m in options.pairs for row in signs(loss, m, options.rows)]
    print(pd.DataFrame(results).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
