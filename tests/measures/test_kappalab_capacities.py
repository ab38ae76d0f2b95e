"""Every number that kappalab computed for its six capacities, from both forms of storage."""

import pytest
from numpy.testing import assert_allclose

import fuzzymeasure as fm

QUANTITIES = {
    "values": lambda mu, case: mu.to_values(order="cardinality"),
    "mobius": lambda mu, case: mu.to_mobius(order="cardinality"),
    "conjugate": lambda mu, case: mu.conjugate().to_values(order="cardinality"),
    "shapley": lambda mu, case: mu.shapley_values(),
    "interaction": lambda mu, case: mu.interaction_matrix(),
    "orness": lambda mu, case: mu.orness(),
    "veto": lambda mu, case: mu.veto(),
    "favor": lambda mu, case: mu.favor(),
    "variance": lambda mu, case: mu.variance(),
    "entropy": lambda mu, case: mu.entropy(),
    "choquet": lambda mu, case: mu.choquet(case["points"]),
    "sugeno": lambda mu, case: mu.sugeno(case["points"]),
    "signed_choquet": lambda mu, case: mu.choquet(case["signed_points"]),
    "sipos": lambda mu, case: mu.sipos(case["signed_points"]),
}


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("given", ["values", "mobius"])
def test_capacities_agree_with_kappalab(kappalab, given, quantity):
    build = getattr(fm.FuzzyMeasure, f"from_{given}")
    assert len(kappalab["capacities"]) == 6
    for case in kappalab["capacities"]:
        mu = build(case[given], order="cardinality")
        assert_allclose(QUANTITIES[quantity](mu, case), case[quantity], rtol=0, atol=1e-12)
