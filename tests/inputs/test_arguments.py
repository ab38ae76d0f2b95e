import numpy as np
import pytest

from fuzzymeasure import InputError
from fuzzymeasure._inputs.arguments import (
    finite_number,
    flag,
    one_of,
    positive_number,
    whole_number,
)


def test_numpy_scalars_become_python_ones():
    results = [
        one_of("norm", np.float32(2), [1, 2, "inf"]),
        whole_number("k", np.int8(3)),
        finite_number("alpha", np.int64(0), at_least=0),
        positive_number("scale", np.float32(0.5)),
        flag("verbose", np.True_),
    ]
    assert results == [2, 3, 0, 0.5, True]
    assert [type(result) for result in results] == [int, int, float, float, bool]


@pytest.mark.parametrize("value", [True, 3, "l2", None, [1], np.array([1, 2])])
def test_one_of_lists_the_options(value):
    with pytest.raises(InputError, match="norm must be one of 1, 2, 'inf'"):
        one_of("norm", value, [1, 2, "inf"])


@pytest.mark.parametrize(
    ("check", "value"),
    [
        *((finite_number, value) for value in (np.nan, np.inf, 10**400, "1", None, True, 1j)),
        *((positive_number, value) for value in (0, -1.0)),
        *((whole_number, value) for value in (0, 2.0, "2", True)),
        *((flag, value) for value in (1, "yes", None)),
    ],
    ids=lambda argument: getattr(argument, "__name__", str(argument)[:8]),
)
def test_a_bad_value_is_refused_with_the_arguments_name(check, value):
    with pytest.raises(InputError, match=r"^alpha must be"):
        check("alpha", value)
