"""The public interface may grow, but a call that worked must keep working.

Run this file as a module to add what is new to the record. It never changes an old entry.
"""

import inspect
import json
import subprocess
import sys
from dataclasses import make_dataclass
from functools import reduce
from importlib.metadata import version
from pathlib import Path

import pytest

import fuzzymeasure as fm

RECORD = Path(__file__).parent / "data" / "signatures.json"
NOT_BUILT_BY_USERS = {
    *(
        "BootstrapIntervals",
        "CvxpyProgram",
        "MinimaxRegret",
        "PreferenceRelations",
        "RankAcceptability",
        "Projection",
        "Report",
        "Solution",
        "SugenoFit",
    ),
    *("Loss", "Solver", "Constraint", "Quantity", "Term", "FuzzyMeasure", "SetFunction"),
}


def parameters_of(function):
    """Return [name, kind, default] for each public parameter."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def members_of(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("fuzzymeasure")]
    # A class-level default of an argument is no member of its own.
    arguments = inspect.signature(cls.__init__).parameters if hasattr(cls, "get_params") else ()
    names = {name for base in ours for name in vars(base) if name not in arguments}
    names |= set(getattr(cls, "__dataclass_fields__", ()))
    # The set_*_request methods are scikit-learn's.
    return sorted(
        name for name in names if not name.startswith("_") and not name.endswith("_request")
    )


def interface():
    """Return the parameters of every public callable, and None for every other public name."""
    found = {f"plot.{name}": parameters_of(getattr(fm.plot, name)) for name in fm.plot.__all__}
    for name in fm.__all__:
        value = getattr(fm, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        is_called = callable(value) and not is_error and name not in NOT_BUILT_BY_USERS
        found[name] = parameters_of(value) if is_called else None
        for member in members_of(value) if inspect.isclass(value) else ():
            attribute = getattr(value, member, None)
            found[f"{name}.{member}"] = parameters_of(attribute) if callable(attribute) else None
    return found


def still_accepts(old, new):
    """Tell whether every call that fits the old parameters fits the new, with the same meaning."""
    if old is None or new is None:
        return old == new
    # A keyword-only parameter may come to be taken by position as well.
    old = [
        q if (q := [p[0], "POSITIONAL_OR_KEYWORD", p[2]]) in new and p[1] == "KEYWORD_ONLY" else p
        for p in old
    ]
    # A required one may get a default.
    old = [next((q for q in new if q[:2] == p[:2]), p) if p[2] is None else p for p in old]
    positional = [p for p in old if "POSITIONAL" in p[1]]
    added = [p for p in new if p not in old]
    optional = all(default is not None or kind.startswith("VAR_") for _, kind, default in added)
    return new[: len(positional)] == positional and all(p in new for p in old) and optional


def test_nothing_recorded_is_broken():
    current = interface()
    recorded = json.loads(RECORD.read_text(encoding="utf-8"))
    broken = [
        n for n, old in recorded.items() if n not in current or not still_accepts(old, current[n])
    ]
    assert not broken


def test_everything_public_is_recorded():
    assert interface() == json.loads(RECORD.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        (lambda a, b=1, *, c=2, d=3: None, True),
        (lambda a, b=1, e=0, *, c=2: None, True),
        (lambda a=None, b=1, *, c=2: None, True),
        (lambda a, e=0, b=1, *, c=2: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=2, d: None, False),
    ],
)
def test_the_comparison_tells_a_break_from_growth(new, compatible):
    old = parameters_of(lambda a, b=1, *, c=2: None)
    assert still_accepts(old, parameters_of(new)) == compatible


def has_own_words(value):
    """Tell whether a class or function has a docstring that was written for it."""
    if inspect.isclass(value):
        # A dataclass without a docstring is given its signature as one.
        return bool(value.__doc__) and not value.__doc__.startswith(f"{value.__name__}(")
    return bool(inspect.getdoc(value))


def test_everything_that_can_be_called_has_a_docstring_for_the_reference():
    """The build of the site checks the other half: that each name has its entry there."""
    values = {
        name: reduce(lambda v, n: getattr(v, n, None), name.split("."), fm) for name in interface()
    }
    assert [
        name for name, value in values.items() if callable(value) and not has_own_words(value)
    ] == []


def test_an_inherited_or_generated_docstring_does_not_describe_a_class():
    assert not has_own_words(type("Bare", (fm.Loss,), {}))
    assert not has_own_words(make_dataclass("Bare", ["field"]))


_DEFAULT_FITS = """
import pickle, sys, numpy as np, fuzzymeasure as fm
X = np.random.default_rng(0).random((60, 4))
y = X.sum(axis=1)
for model, target in [
    (fm.ChoquetRegressor(constraints=[fm.Shapley(0) >= 0.5]), y),
    (fm.ChoquetClassifier(), y > 2),
    (fm.ChoquetClassifierCV(), y > 2),
    (fm.ChoquetOrdinalClassifier(), y.round()),
]:
    pickle.loads(pickle.dumps(model.fit(X, target))).predict(X)
print(sorted({"cvxpy", "matplotlib", "numba"} & set(sys.modules)))
"""


@pytest.mark.slow
def test_default_fits_and_predictions_load_neither_cvxpy_nor_numba_nor_matplotlib():
    assert subprocess.check_output([sys.executable, "-c", _DEFAULT_FITS], text=True) == "[]\n"


def test_the_version_is_that_of_the_distribution():
    assert fm.__version__ == version("fuzzymeasure")


if __name__ == "__main__":
    record = json.loads(RECORD.read_text(encoding="utf-8")) if RECORD.exists() else {}
    for name, new in interface().items():
        if name not in record or still_accepts(record[name], new):
            record[name] = new
    lines = (f" {json.dumps(name)}: {json.dumps(record[name])}" for name in sorted(record))
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
