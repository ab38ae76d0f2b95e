"""Identify fuzzy measures (capacities), the set functions behind the Choquet integral."""

import importlib as _importlib
import typing as _typing

from fuzzymeasure import _old_pickles
from fuzzymeasure._analysis.acceptability import RankAcceptability, rank_acceptability
from fuzzymeasure._analysis.benchmarking.comparison import compare_solvers
from fuzzymeasure._analysis.benchmarking.families import benchmark_problems
from fuzzymeasure._analysis.extreme_ranks import extreme_ranks
from fuzzymeasure._analysis.preferences import PreferenceRelations, preference_relations
from fuzzymeasure._analysis.regret import MinimaxRegret, minimax_regret
from fuzzymeasure._analysis.resampling.intervals import BootstrapIntervals
from fuzzymeasure._errors import (
    DegenerateScaleError,
    FuzzyMeasureError,
    FuzzyMeasureWarning,
    InfeasibleError,
    InputError,
    SizeLimitError,
    SolverError,
    UnboundedError,
)
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.choice_loss import ChoiceLoss
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._model.loss_check import check_loss
from fuzzymeasure._model.losses import HuberLoss, QuantileLoss
from fuzzymeasure._problem.exported import CvxpyProgram
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Report, Solution
from fuzzymeasure._projection.project import project
from fuzzymeasure._projection.repair import repair
from fuzzymeasure._projection.target import Projection
from fuzzymeasure._search.find import find_interactions
from fuzzymeasure._solvers.heuristic import HeuristicLeastSquares
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._sugeno.fit import SugenoFit, fit_sugeno_integral
from fuzzymeasure._terms.callbacks import CustomConstraint, CustomTerm
from fuzzymeasure._terms.choices import ChoiceRisk
from fuzzymeasure._terms.losses import CustomLoss
from fuzzymeasure._terms.penalties import GroupPenalty, MobiusPenalty
from fuzzymeasure._terms.quantities import (
    Choquet,
    Interaction,
    Margin,
    Mobius,
    Orness,
    Quantity,
    Shapley,
    Unknown,
    Value,
)
from fuzzymeasure._terms.ranking import ranking_constraints
from fuzzymeasure._terms.risks import EmpiricalRisk, PairwiseRisk
from fuzzymeasure._terms.selection import Distance, Entropy, Variance
from fuzzymeasure._terms.structure import (
    KInteractive,
    KTolerant,
    MarginalGains,
    NoInteraction,
    NonnegativeMobius,
    Submodular,
    Supermodular,
    Symmetric,
)
from fuzzymeasure._terms.term import Constraint, Term
from fuzzymeasure._terms.variables import LinearVariable, MeasureVariable

# `_learning` and `plot` load scikit-learn, which a `Problem` does not need. So a name of theirs is
# imported on first use. List it in three places: in this table, under TYPE_CHECKING and in __all__.
_ON_FIRST_USE = {
    "ChoquetChoiceModel": "_learning.choices.estimator",
    "ChoquetClassifier": "_learning.estimators.classifier",
    "ChoquetClassifierCV": "_learning.selection.cross_validated",
    "ChoquetFusionClassifier": "_learning.fusion.classifier",
    "ChoquetOrdinalClassifier": "_learning.estimators.ordinal",
    "ChoquetRegressor": "_learning.estimators.regressor",
    "ChoquetRegressorCV": "_learning.selection.cross_validated",
    "CriteriaScaler": "_learning.estimators.scaler",
    "Prediction": "_learning.fitting.predictions",
    "bootstrap": "_learning.selection.bootstrap",
    "choquet_kernel": "_learning.kernel",
    "covering_k": "_learning.complexity",
    "learn_utilities": "_learning.ranking.utilities",
    "vc_bounds": "_learning.complexity",
}

if _typing.TYPE_CHECKING:
    from fuzzymeasure import plot
    from fuzzymeasure._learning.choices.estimator import ChoquetChoiceModel
    from fuzzymeasure._learning.complexity import covering_k, vc_bounds
    from fuzzymeasure._learning.estimators.classifier import ChoquetClassifier
    from fuzzymeasure._learning.estimators.ordinal import ChoquetOrdinalClassifier
    from fuzzymeasure._learning.estimators.regressor import ChoquetRegressor
    from fuzzymeasure._learning.estimators.scaler import CriteriaScaler
    from fuzzymeasure._learning.fitting.predictions import Prediction
    from fuzzymeasure._learning.fusion.classifier import ChoquetFusionClassifier
    from fuzzymeasure._learning.kernel import choquet_kernel
    from fuzzymeasure._learning.ranking.utilities import learn_utilities
    from fuzzymeasure._learning.selection.bootstrap import bootstrap
    from fuzzymeasure._learning.selection.cross_validated import (
        ChoquetClassifierCV,
        ChoquetRegressorCV,
    )
else:  # hidden from type checkers, which would else accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "plot":
            return _importlib.import_module("fuzzymeasure.plot")
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'fuzzymeasure' has no attribute {name!r}")
        module = _importlib.import_module(f"fuzzymeasure.{_ON_FIRST_USE[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "1.2.0"

_old_pickles.offer_old_names()

__all__ = [
    "BootstrapIntervals",
    "ChoiceLoss",
    "ChoiceRisk",
    "Choquet",
    "ChoquetChoiceModel",
    "ChoquetClassifier",
    "ChoquetClassifierCV",
    "ChoquetFusionClassifier",
    "ChoquetOrdinalClassifier",
    "ChoquetRegressor",
    "ChoquetRegressorCV",
    "Constraint",
    "CriteriaScaler",
    "CustomConstraint",
    "CustomLoss",
    "CustomTerm",
    "CvxpyProgram",
    "DegenerateScaleError",
    "Distance",
    "EmpiricalRisk",
    "Entropy",
    "FuzzyMeasure",
    "FuzzyMeasureError",
    "FuzzyMeasureWarning",
    "GroupPenalty",
    "HeuristicLeastSquares",
    "HuberLoss",
    "InfeasibleError",
    "InputError",
    "Interaction",
    "KInteractive",
    "KTolerant",
    "LinearVariable",
    "Loss",
    "Margin",
    "MarginalGains",
    "MeasureVariable",
    "MinimaxRegret",
    "Mobius",
    "MobiusPenalty",
    "NoInteraction",
    "NonnegativeMobius",
    "Orness",
    "PairwiseRisk",
    "Prediction",
    "PreferenceRelations",
    "Problem",
    "Projection",
    "QuantileLoss",
    "Quantity",
    "RankAcceptability",
    "Report",
    "SetFunction",
    "Shapley",
    "SizeLimitError",
    "Solution",
    "Solver",
    "SolverError",
    "Submodular",
    "SugenoFit",
    "Supermodular",
    "Symmetric",
    "Term",
    "UnboundedError",
    "Unknown",
    "Value",
    "Variance",
    "benchmark_problems",
    "bootstrap",
    "check_loss",
    "choquet_kernel",
    "compare_solvers",
    "covering_k",
    "extreme_ranks",
    "find_interactions",
    "fit_sugeno_integral",
    "learn_utilities",
    "minimax_regret",
    "plot",
    "preference_relations",
    "project",
    "rank_acceptability",
    "ranking_constraints",
    "repair",
    "vc_bounds",
]
