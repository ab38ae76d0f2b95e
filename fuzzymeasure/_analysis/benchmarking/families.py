"""`benchmark_problems`: one problem for each thing that makes a solver's work differ."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

from fuzzymeasure._analysis.benchmarking.draws import SIZES, Draws, Size
from fuzzymeasure._conic import cp
from fuzzymeasure._inputs.arguments import one_of, read_seed
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._model.losses import HuberLoss, QuantileLoss
from fuzzymeasure._pickling import Picklable, saved_as, saved_function
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.callbacks import CustomConstraint, CustomTerm
from fuzzymeasure._terms.choices import ChoiceRisk
from fuzzymeasure._terms.losses import CustomLoss
from fuzzymeasure._terms.nearness import Nearness
from fuzzymeasure._terms.penalties import GroupPenalty, MobiusPenalty
from fuzzymeasure._terms.quantities import Choquet, Interaction, Margin, Orness, Shapley, Unknown
from fuzzymeasure._terms.ranking import ranking_constraints
from fuzzymeasure._terms.risks import EmpiricalRisk, PairwiseRisk
from fuzzymeasure._terms.selection import Distance, Entropy, Variance
from fuzzymeasure._terms.structure import (
    MarginalGains,
    NoInteraction,
    NonnegativeMobius,
    Submodular,
    Supermodular,
    Symmetric,
)
from fuzzymeasure._terms.term import Term
from fuzzymeasure._terms.variables import LinearVariable, MeasureVariable
from fuzzymeasure._types import FloatArray

Named = Iterator[tuple[str, Problem]]
Draw = Callable[..., Draws]
"""Takes a number of criteria and k, and returns fresh data."""


def benchmark_problems(
    size: Literal["small", "medium", "large"] = "small", *, random_state: Any = 0
) -> dict[str, Problem]:
    """Return synthetic problems by name, for `compare_solvers`.

    A name is a family and a case, as in "loss/hinge". The families are "loss", "order", "penalty",
    "constraint", "statements", "projection", "data", "choices", "members" and "gains_and_losses".
    All sizes have the same names, and every problem has an optimum.

    Args:
        size: "small" has 300 rows and 7 criteria for k = 2, "medium" 2,000 and 16, and "large"
            20,000 and 50.
        random_state: a seed, a NumPy generator, or None for a fresh one.
    """
    chosen = SIZES[one_of("size", size, list(SIZES))]
    seed = int(read_seed(random_state).integers(2**63))
    problems = {}
    for family, cases in _FAMILIES.items():
        # Each family has its own stream, so that a new case in one leaves the others as they were.
        rng = np.random.default_rng([seed, zlib.crc32(family.encode())])
        for case, problem in cases(partial(Draws, rng, chosen.rows), chosen):
            problems[f"{family}/{case}"] = problem
    return problems


def _losses(draw: Draw, size: Size) -> Named:
    cases: dict[str, tuple[Any, Callable[[Draws], FloatArray]]] = {
        "squared": ("squared", Draws.amounts),
        "absolute": ("absolute", Draws.outliers),
        "huber": (HuberLoss(0.05), Draws.outliers),
        "quantile": (QuantileLoss(0.9), Draws.outliers),
        "poisson": ("poisson", Draws.counts),
        "logistic": ("logistic", Draws.labels),
        "hinge": ("hinge", Draws.labels),
        "squared_hinge": ("squared_hinge", Draws.labels),
        "custom_numpy": (_LogCosh(), Draws.outliers),
        "custom_cvxpy": (CustomLoss(_exponential, labels=True), Draws.labels),
    }
    for name, (loss, targets) in cases.items():
        data = draw(size.pairs, 2)
        yield name, _fit(data, EmpiricalRisk(loss, data.X, targets(data)))
    data = draw(size.pairs, 2)
    first, second = np.split(data.X, 2)
    first_wins = np.greater(*np.split(data.amounts(), 2))[:, None]
    better, worse = np.where(first_wins, first, second), np.where(first_wins, second, first)
    yield "pairwise", _fit(data, PairwiseRisk("logistic", better, worse) + _ridge(data))


def _orders(draw: Draw, size: Size) -> Named:
    kinds = {"k1": (size.additive, 1), "k3": (size.triples, 3), "any": (size.unrestricted, None)}
    for name, (count, k) in kinds.items():
        data = draw(count, k)
        yield f"{name}_squared", _fit(data, _squared(data))
        yield f"{name}_logistic", _fit(data, _logistic(data) + _ridge(data))
        yield f"{name}_absolute", _fit(data, EmpiricalRisk("absolute", data.X, data.outliers()))
    data = draw(size.unrestricted, 4)
    yield "k4_squared", _fit(data, _squared(data))
    data = draw(size.chosen, 4)
    sets = [members for members in data.sets if len(members) > 1][: size.chosen // 3]
    yield "chosen_squared", Problem(interactions=sets, objective=_squared(data))
    yield "chosen_logistic", Problem(interactions=sets, objective=_logistic(data) + _ridge(data))
    data = draw(size.triples, 3)
    yield "not_monotone", _fit(data, _squared(data) + _ridge(data), monotone=False)
    data = draw(size.wide, None)
    yield "wide_squared", _fit(data, _squared(data))


def _penalties(draw: Draw, size: Size) -> Named:
    data = draw(size.pairs, 2)
    risk, hinge = _logistic(data), EmpiricalRisk("hinge", data.X, data.labels())
    yield "l1", _fit(data, risk + 1e-3 * MobiusPenalty(norm=1))
    yield "l2", _fit(data, risk + _ridge(data))
    yield "weighted_l1", _fit(data, risk + 1e-3 * MobiusPenalty(norm=1, weights=len))
    yield "group", _fit(data, risk + 1e-3 * GroupPenalty())
    yield "svm", _fit(data, hinge + 10 * _ridge(data))
    yield "variance", _fit(data, _squared(data) + 0.01 * Variance())
    yield "custom", _fit(data, _squared(data) + 0.01 * CustomTerm(_largest_importance))
    data = draw(size.unrestricted, None)
    yield "any_l1", _fit(data, _logistic(data) + 1e-4 * MobiusPenalty(norm=1))
    yield "any_distance", _fit(data, _squared(data) + 0.01 * Distance(_minimum(data.count)))
    data = draw(size.unrestricted - 2, None)
    yield "any_entropy", _fit(data, _squared(data) - 0.01 * Entropy())


def _constraints(draw: Draw, size: Size) -> Named:
    data = draw(size.pairs, 2)
    squared, logistic, ridge = _squared(data), _logistic(data), _ridge(data)
    indices = [
        Shapley(0) >= Shapley(1) + 0.2,
        Interaction(1, 2).between(0.1, 0.2),
        Orness() == 0.45,
    ]
    halves = np.array_split(range(data.count), 2)
    for name, constraints in {
        "indices": indices,
        "supermodular": [Supermodular()],
        "symmetric": [Symmetric()],
        "no_interaction": [NoInteraction([half.tolist() for half in halves])],
        "belief": [NonnegativeMobius()],
        "custom": [CustomConstraint(_even_importances)],
    }.items():
        yield name, _fit(data, squared, constraints=constraints)
    yield "indices_free_scale", _fit(data, logistic + ridge, constraints=indices)
    yield "threshold", _fit(data, logistic + ridge, threshold_bounds=(0.0, 0.3))
    yield "capped_penalty", _fit(data, logistic, constraints=[MobiusPenalty(norm=2) <= 10.0])
    # A tenth of the rows follow the arithmetic mean, which therefore meets this bound.
    group = data.X[: size.rows // 10]
    bound = EmpiricalRisk("squared", group, group.mean(axis=1)) <= 1e-3
    yield "capped_risk", _fit(data, squared, constraints=[bound])
    data = draw(size.unrestricted, None)
    yield "any_indices", _fit(data, _squared(data), constraints=indices)
    data = draw(size.unrestricted - 1, None)
    yield "any_submodular", _fit(data, _squared(data), constraints=[Submodular()])
    gains = MarginalGains(low=0.2 / data.count, high=3 / data.count)
    yield "any_marginal_gains", _fit(data, _squared(data), constraints=[gains])
    data = draw(size.wide, None)
    yield "wide_importance", _fit(data, _logistic(data) + _ridge(data), constraints=indices[:1])


def _statements(draw: Draw, size: Size) -> Named:
    for name, count, k in [("k2", size.pairs, 2), ("any", size.unrestricted, None)]:
        data = draw(count, k)
        rows = data.X[: size.alternatives]
        scores = data.scores(rows)
        best_first, least_lead = np.argsort(-scores).tolist(), np.diff(np.sort(scores)).min()
        ranked = partial(ranking_constraints, rows, best_first)
        stated = partial(_fit, data, constraints=ranked(margin=least_lead / 2))
        yield f"{name}_max_split", _fit(data, -Margin(), constraints=ranked(margin=Margin()))
        yield f"{name}_min_variance", stated(Variance())
        if k is None:
            yield "any_max_entropy", stated(-Entropy())
            continue
        yield "k2_min_distance", stated(Distance(_minimum(count, 2), "global_scores"))
        limit, accepted = Unknown("limit", 0, 1), scores > np.median(scores)
        sides = [
            Choquet(row) >= limit + Margin() if above else Choquet(row) <= limit - Margin()
            for row, above in zip(rows, accepted, strict=True)
        ]
        yield "k2_sorting", _fit(data, -Margin(), constraints=sides)


def _projections(draw: Draw, size: Size) -> Named:
    data = draw(size.unrestricted, None)
    values = data.noisy_values()

    def projection(norm: Any, **more: Any) -> Problem:
        distance = Nearness(values, np.ones(values.size), norm, normalized=True)
        return Problem(data.count, objective=distance, **more)

    yield "l1", projection(1)
    yield "l2", projection(2)
    yield "linf", projection("inf")
    yield "l2_onto_k2", projection(2, k_additive=2)
    yield "l2_constrained", projection(2, constraints=[Shapley(0) >= 0.4])


def _awkward_data(draw: Draw, size: Size) -> Named:
    def redrawn(change: Callable[[FloatArray], FloatArray], count: int, k: int | None) -> Draws:
        data = draw(count, k)
        data.X = change(data.X)
        return data

    data = redrawn(lambda X: 0.75 * X[::-1, :1] + 0.25 * X, size.pairs, 2)
    yield "correlated", _fit(data, _logistic(data) + _ridge(data))
    data = redrawn(lambda X: np.floor(3 * X) / 2, size.unrestricted, None)
    yield "three_levels", _fit(data, _squared(data))
    data = redrawn(lambda X: np.c_[X[:, :1], np.full(len(X), 0.5), X[:, :-2]], size.pairs, 2)
    yield "repeated_and_constant_columns", _fit(data, _squared(data))
    data = redrawn(lambda X: X[: 4 * size.unrestricted], size.unrestricted, None)
    yield "few_rows", _fit(data, _squared(data))
    data = draw(size.pairs, 2)
    for name, labels in [
        ("separable", data.labels(noise=0.0)),
        ("rare_class", data.labels(positive=0.03)),
    ]:
        yield name, _fit(data, EmpiricalRisk("logistic", data.X, labels) + _ridge(data))
    yield "exact_fit", _fit(data, EmpiricalRisk("squared", data.X, data.scores()))
    for name, unit in [("huge_amounts", 1e6), ("tiny_amounts", 1e-6)]:
        yield (
            name,
            _fit(data, EmpiricalRisk("squared", data.X, unit * data.amounts()), scale="free"),
        )
    weights = 10 ** data.rng.uniform(-3, 3, size.rows)
    yield "uneven_weights", _fit(data, EmpiricalRisk("squared", data.X, data.amounts(), weights))


def _choices(draw: Draw, size: Size) -> Named:
    data, fours = draw(size.pairs, 2), np.arange(size.rows) // 4
    ranks = data.ranks(fours)
    yield "one_of_four", _fit(data, ChoiceRisk(data.X, ranks == 1, fours) + _ridge(data))
    yield "rankings", _fit(data, ChoiceRisk.from_ranks(data.X, ranks, fours) + _ridge(data))
    uneven = np.repeat(np.arange(size.rows), 2 + np.arange(size.rows) % 7)[: size.rows]
    counts = np.sum([data.ranks(uneven) == 1 for _ in range(5)], axis=0)
    yield "uneven_counts", _fit(data, ChoiceRisk(data.X, counts, uneven) + _ridge(data))
    measure, brand = MeasureVariable(data.count, 2, scale="free"), LinearVariable(range(3))
    brands = np.eye(4)[np.arange(size.rows) % 4, 1:]
    chosen = data.ranks(fours, brands @ [0.1, 0.0, -0.1]) == 1
    risk = ChoiceRisk(measure.scores(data.X) + brand.scores(brands), chosen, fours)
    yield "brands", Problem(objective=risk + _ridge(data, measure))
    data = draw(size.unrestricted, None)
    yield "any", _fit(data, ChoiceRisk(data.X, data.ranks(fours) == 1, fours) + _ridge(data))


def _members(draw: Draw, size: Size) -> Named:
    data, fours = draw(size.of_a_member, 2), np.arange(size.rows) // 4
    member = fours % size.members
    quirks = data.quirks(member)
    tastes = MeasureVariable(data.count, 2, members=range(size.members))
    risk = EmpiricalRisk("squared", tastes.scores(data.X, member=member), data.amounts() + quirks)
    pull = 0.1 / size.rows * MobiusPenalty(2, of=tastes - tastes.mean())
    yield "squared", Problem(objective=risk + pull)
    yield "importance", Problem(objective=risk + pull, constraints=[Shapley(0, of=tastes) >= 0.3])
    pull = 0.01 / size.rows * MobiusPenalty(1, of=tastes - tastes.mean())
    yield "l1_pull", Problem(objective=risk + pull)
    tastes = MeasureVariable(data.count, 2, scale="free", members=range(size.members))
    chosen = data.ranks(fours, quirks) == 1
    choices = ChoiceRisk(tastes.scores(data.X, member=member), chosen, fours)
    pull = 1 / size.rows * MobiusPenalty(2, of=tastes - tastes.mean())
    yield "choices", Problem(objective=choices + pull + _ridge(data, tastes))


def _gains_and_losses(draw: Draw, size: Size) -> Named:
    up, down = draw(size.pairs, 2), draw(size.pairs, 2)
    change = up.X - down.X
    up.X, down.X = change.clip(0), (-change).clip(0)
    gains, losses = (
        MeasureVariable(up.count, 2, scale="free", name=n) for n in ("gains", "losses")
    )
    scores = gains.scores(up.X) - losses.scores(down.X) + Unknown("level")
    amounts = up.amounts() - 2 * down.amounts()
    squared = EmpiricalRisk("squared", scores, amounts)
    yield "squared", Problem(objective=squared)
    yield "absolute", Problem(objective=EmpiricalRisk("absolute", scores, amounts))
    logistic = EmpiricalRisk("logistic", scores, amounts > np.median(amounts))
    yield "logistic", Problem(objective=logistic + _ridge(up, gains) + _ridge(up, losses))
    alike = squared + 1e-3 * MobiusPenalty(2, of=gains - losses)
    stated = [losses.scale >= 2.5 * gains.scale, Shapley(0, of=gains) >= 0.3]
    yield "coupled", Problem(objective=alike, constraints=stated)


_FAMILIES: dict[str, Callable[[Draw, Size], Named]] = {
    "loss": _losses,
    "order": _orders,
    "penalty": _penalties,
    "constraint": _constraints,
    "statements": _statements,
    "projection": _projections,
    "data": _awkward_data,
    "choices": _choices,
    "members": _members,
    "gains_and_losses": _gains_and_losses,
}


def _fit(data: Draws, objective: Term, **more: Any) -> Problem:
    return Problem(data.count, k_additive=data.k, objective=objective, **more)


def _squared(data: Draws) -> Term:
    return EmpiricalRisk("squared", data.X, data.amounts())


def _logistic(data: Draws) -> Term:
    return EmpiricalRisk("logistic", data.X, data.labels())


def _ridge(data: Draws, of: MeasureVariable | None = None) -> Term:
    """Return the estimators' default penalty."""
    return 0.01 / len(data.X) * MobiusPenalty(norm=2, of=of)


def _minimum(count: int, of: int | None = None) -> FuzzyMeasure:
    """Return the measure whose integral is the least of the first criteria, by default of all."""
    return FuzzyMeasure.from_mobius({tuple(range(of or count)): 1.0}, criteria=count)


# What users would write themselves. These have names so that the problems can be pickled.


@saved_as("_LogCosh")
class _LogCosh(Picklable, Loss):
    name = "log-cosh"

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.logaddexp(20 * (score - y), 20 * (y - score))


@saved_function("_exponential")
def _exponential(score: Any, label: Any) -> Any:
    return cp.exp(-cp.multiply(label, score))


def _importances(mu: Any) -> Any:
    return cp.hstack([mu.shapley(name) for name in mu.criteria])


@saved_function("_largest_importance")
def _largest_importance(mu: Any) -> Any:
    return cp.max(_importances(mu))


@saved_function("_even_importances")
def _even_importances(mu: Any) -> Any:
    return cp.norm2(_importances(mu) - 1 / len(mu.criteria)) <= 0.05
