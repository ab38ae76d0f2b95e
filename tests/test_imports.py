"""What the package imports on first use is there for users, type checkers and pickles."""

import ast
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fuzzymeasure as fm

PACKAGE = Path(fm.__file__).parent


def printed(code, given=b""):
    command = [sys.executable, "-W", "ignore", "-c", code]
    return subprocess.check_output(command, input=given, cwd=PACKAGE.parent).decode().strip()


def test_type_checkers_see_each_name_where_it_is_found_on_first_use():
    tree = ast.parse(Path(fm.__file__).read_text(encoding="utf-8"))
    block = next(node for node in tree.body if isinstance(node, ast.If))
    seen = {alias.name: node.module for node in block.body for alias in node.names}
    found = {name: f"fuzzymeasure.{module}" for name, module in fm._ON_FIRST_USE.items()}
    assert seen == found | {"plot": "fuzzymeasure"}
    assert seen.keys() <= set(fm.__all__)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="'fuzzymeasure' has no attribute 'Choquett'"):
        _ = fm.Choquett


_A_PROBLEM = """
import pickle, sys, numpy as np, fuzzymeasure as fm
print(sorted({"joblib", "scipy.optimize", "scipy.special"} & set(sys.modules)), end=" ")
print(set(fm.__all__) <= set(dir(fm)), end=" ")
X = np.random.default_rng(0).random((30, 3))
problem = fm.Problem(3, objective=fm.EmpiricalRisk("squared", X, X.min(axis=1)))
pickle.loads(pickle.dumps([problem, problem.solve(), fm.bootstrap(problem, n_resamples=2)]))
print(sorted({"scipy.stats", "sklearn"} & set(sys.modules)), end=" ")
from fuzzymeasure import *
print(ChoquetClassifier is fm.ChoquetClassifier, plot is fm.plot)
"""


@pytest.mark.slow
def test_a_problem_needs_no_scikit_learn_and_every_name_is_still_offered():
    assert printed(_A_PROBLEM) == "[] True [] True True"


@pytest.mark.slow
def test_every_private_lasting_name_is_found_in_a_new_process():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    names = re.findall(r'@saved_(?:as|function)\("(\w+)"\)', source)
    code = (
        "from fuzzymeasure._pickling import _ON_FIRST_USE, _PRIVATE_BY_NAME, named\n"
        f"print(set({names}) - {{*_PRIVATE_BY_NAME, *_ON_FIRST_USE}}, *map(named, _ON_FIRST_USE))"
    )
    assert printed(code).startswith("set() <class")


@pytest.mark.slow
def test_a_new_estimator_opens_before_the_package_is_imported():
    model = fm.ChoquetRegressor().fit([[0, 1], [1, 0], [1, 2], [3, 3]], [0, 1, 2, 4])
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([[1, 1]]))"
    assert printed(code, pickle.dumps(model)) == str(model.predict([[1, 1]]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("saved/*.pickle")), ids=lambda path: path.stem
)
def test_an_old_pickle_opens_as_public_data_before_the_package_is_imported(path):
    code = (
        "import pickle, re, sys; again = pickle.dumps(pickle.load(sys.stdin.buffer), protocol=2)\n"
        r"print(set(re.findall(rb'cfuzzymeasure\.([\w.]+)', again)))"
    )
    assert printed(code, path.read_bytes()) == "{b'_pickling'}"
