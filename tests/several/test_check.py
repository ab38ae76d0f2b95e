"""Among several measures too, whatever a solver hands in, the gap is a true bound."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Explicit
from tests.several.mixtures import mixture
from tests.several.stated import Stated
from tests.several.test_mixtures import ORACLE_ERROR, allowed_error, oracle
from tests.solvers.hostile import honest_answer, verdict

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # the oracle's


def verdicts(problem, seed):
    """Yield the check's view of wrong points, under honest multipliers and under hostile ones."""
    (honest, inside), rng = honest_answer(problem, "clarabel"), np.random.default_rng(seed)
    model, given = honest.model, honest.multipliers

    def noisy(numbers, size):
        return numbers + size * rng.choice([0.0, 1.0, -1.0], size=np.shape(numbers))

    for size, share in product([0.0, 1e-4, 1.0, 1e12], [0.5, 0.01, 1e-4]):
        point = model.point(honest.point.vector + share * (inside.vector - honest.point.vector))
        slopes = {
            part: Subgradient(noisy(own.slopes, size)) if isinstance(part, Explicit) else own
            for part, own in given.subgradients.items()
        }
        compact = None if given.compact is None else noisy(given.compact, size)
        hostile = replace(given, linear=noisy(given.linear, size), compact=compact)
        yield verdict(model, point, hostile, inside)
        yield verdict(model, point, replace(given, subgradients=slopes), inside)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 14))
def test_hostile_multipliers_never_shrink_the_gap_below_the_error(seed):
    stated, (_, optimum) = Stated(mixture(seed, unit=1.0)), oracle(seed)
    errors = []
    with np.errstate(all="ignore"):
        for checked in verdicts(stated.problem, seed):
            errors.append(error := checked.user_objective - optimum)
            assert not checked.model.objective_unit * checked.gap < error - ORACLE_ERROR
            assert not checked.optimal or error <= allowed_error(seed, stated.case)
    assert max(errors) > 100 * allowed_error(seed, stated.case)
