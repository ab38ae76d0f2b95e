"""The one place that reads the pickles of releases 1.0.0 and 1.1.0.

Those name each class by its module, and hold its attributes. So each old module offers today's
classes by their lasting names, and a bag of attributes in the place of each class that is gone.
A reader turns the old attributes into the data of a new pickle, from which the object is restored.

A private class can thus be renamed, moved or deleted freely. Only while it keeps both its old name
and its old module must it also keep its way of being built, since `pickle` then finds it there.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from fuzzymeasure._pickling import named, restore, subclass_hooks
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE

_Attributes = dict[str, Any]

_OLD_MODULES = {
    "fuzzymeasure": "_errors _problem",
    "fuzzymeasure._analysis": "acceptability comparison extreme_ranks preferences regret",
    "fuzzymeasure._analysis.benchmarking": "comparison families",
    "fuzzymeasure._coordinates": "coefficients mobius rays values",
    "fuzzymeasure._inputs": "tables",
    "fuzzymeasure._learning": (
        "bootstrap classifier classifier_cv complexity curves fitting kernel ordinal regressor "
        "samples saved_values scaler settings"
    ),
    "fuzzymeasure._learning.estimators": "classifier ordinal regressor saved_model",
    "fuzzymeasure._learning.fitting": "audit predictions settings",
    "fuzzymeasure._learning.inputs": "columns",
    "fuzzymeasure._learning.scaling": "scaler utility",
    "fuzzymeasure._learning.selection": "bootstrap classifier_cv regressor_cv",
    "fuzzymeasure._measures": "distribution fuzzy_measure set_function storage",
    "fuzzymeasure._model": "blocks loss_check losses units",
    "fuzzymeasure._problem": "ordering problem solution",
    "fuzzymeasure._projection": "project repair target",
    "fuzzymeasure._search": "find",
    "fuzzymeasure._solvers": "base heuristic solution",
    "fuzzymeasure._terms": (
        "callbacks large_sets losses nearness penalties quantities ranking risks selection "
        "structure term unknowns"
    ),
    "fuzzymeasure.plot": "_canvas",
}
"""The modules that old pickles name, by package."""
_GONE = (
    "Audit BeliefCoordinates Block Blocks Columns Curve Extra Fitted MobiusCoordinates "
    "PairCoordinates PerRow Point Settings SparseMobius Steps Table Units Utility ValueCoordinates "
    "ValueTable _LossOnRecord _from_intervals _from_scores _mean_square"
)
"""The old classes and functions that have no lasting name."""


class _Bag:
    """Takes the attributes of any old object. The arguments of a named tuple become its items."""

    _items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> "_Bag":
        bag = super().__new__(cls)
        bag._items = items
        return bag

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]


def _plain(*names: str, **renamed: str) -> Callable[[_Attributes], _Attributes]:
    """Return a reader that keeps these attributes, by default under their names without "_"."""
    keys = {name.lstrip("_"): name for name in names} | renamed
    return lambda old: {key: old[name] for key, name in keys.items() if name in old}


def _table(table: Any) -> _Attributes:
    return _plain("values", "names", "labelled")(vars(table))


def _numbers(storage: Any) -> _Attributes:
    old = vars(storage)
    if "values" in old:
        return {"values": old["values"]}
    return {"count": old["count"], "mobius": [tuple(block) for block in old["blocks"]]}


def _risk(old: _Attributes) -> _Attributes:
    data = _plain(
        *("_loss", "_targets", "_weights", "_given_rows"),
        *("_unmerged_count", "_whole_total", "_row_wise", "_remote"),
    )(old)
    data.setdefault("targets", np.ones(data["weights"].size))  # the pairs of 1.0.0 had none
    names = ("better", "worse") if "_worse" in old else ("X",)
    sides = zip((old["_table"], old.get("_worse")), names, (1.0, -1.0), strict=False)
    terms = [((None, None), _table(table), name, sign, None) for table, name, sign in sides]
    return data | {"scores": restore("Scores", {"terms": terms, "shift": old.get("_shifts", 0.0)})}


def _mean_square(old: _Attributes) -> _Attributes:
    """The function was partial(_mean_square, table, partial(misses, unknowns, ranks, margin))."""
    unknowns, ranks, margin = (*old["_function"].args[1].args, None, 0.0)[:3]
    targets = {"unknowns": unknowns, "ranks": ranks, "margin": margin}
    return {"rows": _table(old["_table"]), "order": {}, **targets}


def _report(old: _Attributes) -> _Attributes:
    figures = _plain("solver", "status", "seconds", "iterations", "gap", "violation")(old)
    return figures | {"history": old.get("_history", np.empty((0, 2)))}


def _solution(old: _Attributes) -> _Attributes:
    point, unknowns = vars(old["_point"]), dict[Any, float]()
    if "margin" in point:  # 1.0.0
        unknowns[None] = point["margin"]
    else:  # the vector ends with the unknowns, whose names come first in the `extras`
        names = [extra[0] for extra in vars(point["blocks"])["extras"]]
        unknowns.update(zip(names, point["vector"][-len(names) :].tolist(), strict=False))
    return _plain("measure", "scale", "threshold", "objective", "report", "_duals")(old) | {
        "intercepts": -old["scale"] * np.array(old["_thresholds"]),
        "unknowns": unknowns,
        "variables": point.get("own") or (),
    }


_READERS: dict[str, Callable[[_Attributes], _Attributes]] = {
    "BootstrapIntervals": _plain(
        "_shapley", "_interactions", "confidence", "n_resamples", "_directions"
    ),
    "Capped": lambda old: _plain("_term", "_text")(old) | {"low": -np.inf, "high": 0.0},
    "Choquet": lambda old: {"row": _table(old["_row"])},
    "ChoquetDistribution": lambda old: {
        "numbers": _numbers(old["_measure"]),
        "seed": old["_random_state"],
    },
    "Comparison": _plain("_low", "_high", "_text", term="_quantity"),
    "CustomConstraint": _plain("_scaled", f="_function"),
    "CustomLoss": _plain("labels", f="_function"),
    "CustomTerm": _plain("_scaled", f="_function"),
    "Distance": _plain("_reference", "_metric"),
    "EmpiricalRisk": _risk,
    "GroupPenalty": _plain("_groups"),
    "HeuristicLeastSquares": _plain("_max_passes", learning_rate="_rate"),
    "HuberLoss": _plain("delta"),
    "Interaction": _plain(subset="_names"),
    "KInteractive": _plain("_k", "_level"),
    "KTolerant": _plain("_k"),
    "MarginalGains": _plain("_low", "_high"),
    "MinimaxRegret": _plain("_pairwise", "choice", "question"),
    "Mobius": _plain(subset="_names"),
    "MobiusPenalty": _plain("_norm", weights="_function"),
    "Nearness": _plain("values", "weights", "norm", "normalized"),
    "NoInteraction": _plain("_groups"),
    "NotSaved": _plain("kind"),
    "PairwiseRisk": _risk,
    "Prediction": _plain("_row", "_name"),
    "PreferenceRelations": _plain("_necessary", "_possible"),
    "Projection": _plain("projected", "distance"),
    "QuantileLoss": _plain("level"),
    "RankAcceptability": _plain("_shares", "_standard_errors", "_wins", "n_samples"),
    "Report": _report,
    "Solution": _solution,
    "Sum": _plain("_parts"),
    "Unknown": lambda old: dict(zip(("name", "low", "high"), old["_extra"], strict=True)),
    "Value": _plain(subset="_names"),
    "_MeanSquare": _mean_square,
}
"""By lasting name. A reader also serves the subclasses that have none of their own."""


def _estimator(old: _Attributes) -> _Attributes:
    """Return today's attributes for those of an estimator, which may be today's already."""
    gone = ("_settings", "_audit", "_model", "threshold_", "thresholds_")
    state = {name: value for name, value in old.items() if name not in gone}
    state = {"tolerance": DEFAULT_TOLERANCE, "time_limit": None, **state}
    if "interactions" not in old:  # 1.0.0, which lacked these arguments
        tuned = {"interaction_cost": "adaptive", "refits": "adaptive", "scoring": None}
        added = tuned if "cv" in old else {"interaction_cost": 1.0, "refits": 0}
        state = {"interactions": None, "bounds": None, **added, **state}
    if "_settings" not in old:
        return state
    settings, audit = vars(old["_settings"]), vars(old.get("_audit", _Bag()))
    loss, penalty = settings["loss"], settings["penalty"]
    # In 1.0.0 only a built-in loss could have a built-in name.
    built_in = loss.name if loss.name in ("squared", "absolute", "logistic", "hinge") else None
    name = settings.get("loss_name", built_in)
    record = {
        "loss": loss.name,
        "named_loss": name,
        "link": "log" if name == "poisson" else "identity",
        "penalty": penalty if isinstance(penalty, str | None) else repr(penalty),
        "relaxation": settings["relaxation"],
        "constraints": [{"text": a, "standing": b} for a, b in audit.get("statements", ())],
        "unseen": sorted(map(list, audit.get("unseen", ()))),
        "measure": audit.get("measure"),
    }
    return {"interactions_": None, **state, "_record": record}


def _scaler(old: _Attributes) -> _Attributes:
    """The same for a scaler. 1.0.0 kept no weights, so each knot counts once in its mean."""
    if "_columns" not in old:
        return old
    state, records = dict(old), []
    columns = {"unordered": (), "with_gaps": ()} | vars(state.pop("_columns"))
    if "_curves" in state:
        utilities = [
            {"curve": curve, "direction": "decreasing" if falls else "increasing", "missing": None}
            for curve, falls in zip(state.pop("_curves"), state.pop("_decreasing"), strict=True)
        ]
    else:
        utilities = [vars(utility) for utility in state["_fitted"]]
    for name, utility in zip(columns["names"], utilities, strict=True):
        curve, labels = utility["curve"], columns["categories"].get(name)
        kind = "unordered" if name in columns["unordered"] else "ordered"
        neutral = utility.get("neutral", curve.utilities.mean())
        missing = neutral if utility["missing"] is None else utility["missing"]
        records.append(
            {
                "name": name,
                "kind": "numbers" if labels is None else kind,
                "categories": labels,
                "direction": utility["direction"],
                "shape": "steps" if hasattr(curve, "increasing") else "lines",
                "knots": curve.knots,
                "utilities": curve.utilities,
                "missing": missing if name in columns["with_gaps"] else None,
                "neutral": neutral,
            }
        )
    return state | {"_fitted": records}


_UPGRADES = {
    "ChoquetClassifier": _estimator,
    "ChoquetClassifierCV": _estimator,
    "ChoquetOrdinalClassifier": _estimator,
    "ChoquetRegressor": _estimator,
    "ChoquetRegressorCV": _estimator,
    "CriteriaScaler": _scaler,
}
"""These classes are still pickled as their attributes, as scikit-learn's own are."""
_DEFINED_LATER = {"ChoquetDistribution", "NotSaved", "Prediction", *_UPGRADES}
"""The classes that importing the package does not load."""


def offer_old_names() -> None:
    """Make the old pickles open, without loading what the package imports on first use."""
    _offer_modules()
    for name in _READERS.keys() - _DEFINED_LATER:
        named(name).__setstate__ = _state_setter(_READERS[name])
    named("SetFunction")._unchecked = classmethod(_measure)  # a measure was pickled as that call
    subclass_hooks.append(_offer_later)


def _offer_later(kind: Any) -> None:
    name = kind.__name__
    if name not in _DEFINED_LATER or not kind.__module__.startswith("fuzzymeasure."):
        return
    _offer_modules()  # a pickle names a class before its parts, whose modules are loaded by now
    if name in _UPGRADES:
        kind.__setstate__ = _upgrading(kind.__setstate__, _UPGRADES[name])
    else:
        kind.__setstate__ = _state_setter(_READERS[name])


def _offer_modules() -> None:
    for package, modules in _OLD_MODULES.items():
        for name in modules.split():
            if module := _module(f"{package}.{name}"):
                vars(module)["__getattr__"] = _old_attribute


def _upgrading(set_state: Any, upgrade: Callable[[_Attributes], _Attributes]) -> Any:
    return lambda self, old: set_state(self, upgrade(old))


def _measure(kind: type, criteria: Any, storage: Any) -> Any:
    return restore(kind, {"criteria": criteria, "numbers": _numbers(storage)})


def _state_setter(reader: Callable[[_Attributes], _Attributes]) -> Any:
    def set_state(self: Any, old: _Attributes) -> None:
        self._restore(**reader(old))
        if type(self).__module__.partition(".")[0] != "fuzzymeasure":  # a user's subclass
            for name in old.keys() - vars(self).keys():
                object.__setattr__(self, name, old[name])

    return set_state


def _old_attribute(name: str) -> Any:
    if name == "_restored":  # a problem was pickled as a call of this
        return partial(restore, "Problem")
    if name.startswith("__"):
        raise AttributeError(name)
    return _Bag if name in _GONE.split() else named(name)


def _module(name: str) -> ModuleType | None:
    """Return today's module of this name if it is loaded, and an empty one if there is none."""
    if name in sys.modules:
        return sys.modules[name]
    path = Path(__file__).parent.joinpath(*name.split(".")[1:])
    if PathFinder.find_spec(name, [str(path.parent)]):
        return import_module(name) if path.is_dir() else None
    _module(name.rpartition(".")[0])
    return sys.modules.setdefault(name, ModuleType(name))
