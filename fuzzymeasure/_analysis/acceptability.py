"""How often each alternative takes each rank, over a sample of measures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._analysis.alternatives import Alternatives, leads
from fuzzymeasure._chunks import chunks
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._measures.integrals import choquet
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.polytope import read_request, uniform_vectors
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._types import BoolArray, Data, FloatArray
from fuzzymeasure._walk.sampler import CHAINS

_MOST_ALTERNATIVES = 1000
"""Each measure compares all pairs of them."""
_SAMPLES = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class RankAcceptability(Picklable):
    """Shares of `n_samples` measures.

    Attributes:
        question: the two alternatives to ask about next, with the higher mean score first. Their
            comparison raises the expected score of the best choice the most. It is None if one
            alternative is best under every measure, and in a result that 1.1.0 or 1.0.0 saved.
    """

    _shares: pd.DataFrame
    _standard_errors: pd.DataFrame
    _wins: pd.DataFrame
    n_samples: int
    question: tuple[Any, Any] | None = None

    @property
    def shares(self) -> pd.DataFrame:
        """The share under which each alternative has the rank 1, 2, …. Each row sums to 1."""
        return self._shares.copy()

    @property
    def standard_errors(self) -> pd.DataFrame:
        """The standard error of each share, from how much the sampler's chains disagree."""
        return self._standard_errors.copy()

    @property
    def wins(self) -> pd.DataFrame:
        """The share under which the row scores strictly more than the column."""
        return self._wins.copy()

    def __repr__(self) -> str:
        first = self._shares[1].nlargest(3)
        leaders = ", ".join(f"{name!r} {share:.0%}" for name, share in first.items() if share)
        return f"RankAcceptability({len(self._shares)} alternatives; first: {leaders})"


def rank_acceptability(
    problem: Problem | Iterable[SetFunction],
    alternatives: Data,
    n_samples: int = _SAMPLES,
    *,
    random_state: Any = 0,
    verbose: bool = False,
) -> RankAcceptability:
    """Return how often each alternative takes each rank, and beats each other one (SMAA-Choquet).

    A rank is 1 plus the number of alternatives that score strictly more. Scores within 1e-7 of the
    range of all scores are tied.

    Args:
        problem: a problem whose objective holds no data, which stands for `problem.sample` with
            the same seed. Or a list of measures, such as `problem.posterior` returns. The standard
            errors take those to be independent, or else in the order of `posterior` or `sample`.
        alternatives: as for `preference_relations`.
        n_samples: how many measures to draw from a problem.
        random_state: a seed, a NumPy generator, or None for a fresh one.
        verbose: whether to show progress.
    """
    if isinstance(problem, Problem):
        compared = Alternatives.of(problem, alternatives)
        compared.require_at_most(_MOST_ALTERNATIVES, "rank_acceptability")
        n_samples = read_request(problem._description, n_samples, "rank_acceptability")
        extremes = problem._fresh_extremes()
        points = uniform_vectors(extremes, n_samples, random_state, verbose).points
        integrals = compared.integrals(extremes)
        return _counted(compared, (chain @ integrals.T for chain in _by_chain(points)))
    measures = _read_measures(problem)
    if not isinstance(n_samples, int | np.integer) or n_samples not in (_SAMPLES, len(measures)):
        raise InputError(f"n_samples is {n_samples!r}, but all given measures count. Leave it out.")
    compared = Alternatives.on(measures[0].criteria, alternatives)
    compared.require_at_most(_MOST_ALTERNATIVES, "rank_acceptability")
    # The method `choquet` would read the table anew for each measure, which takes most of its time.
    scores = ([choquet(mu._storage, compared.rows) for mu in own] for own in _by_chain(measures))
    return _counted(compared, map(np.array, scores))


def _read_measures(given: Any) -> list[SetFunction]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping | pd.DataFrame)
    expected = "problem must be a Problem, or a list of measures such as problem.posterior returns"
    if not is_list or not (measures := list(given)):
        raise InputError(f"{expected}; got {'none' if is_list else type(given).__name__}.")
    for place, each in enumerate(measures):
        if not isinstance(each, SetFunction):
            raise InputError(f"{expected}; its item {place} is of the type {type(each).__name__}.")
        if set(each.criteria) != set(measures[0].criteria):
            raise InputError(
                f"The measures must have the same criteria, but the first has "
                f"{list_names(measures[0].criteria)}, and item {place} {list_names(each.criteria)}."
            )
    return [each._reordered(measures[0].criteria) for each in measures]


def _by_chain(draws: Any) -> Iterator[Any]:
    return (draws[chain::CHAINS] for chain in range(min(CHAINS, len(draws))))


def _counted(compared: Alternatives, chains: Iterable[FloatArray]) -> RankAcceptability:
    """Return the shares, given for each chain the scores under each of its measures."""
    count, lengths = len(compared), []
    wins, maxima, totals, squares, crossed = np.zeros((5, count, count))
    for scores in chains:
        size, taken, sums = len(scores), np.zeros((count, count)), scores.sum(axis=0)
        for chunk in chunks(size, count**2):
            beats = leads(scores[chunk]) > compared.tie
            wins += beats.sum(axis=0)
            cells = count * np.arange(count) + beats.sum(axis=1)
            taken += np.bincount(cells.ravel(), minlength=taken.size).reshape(taken.shape)
        distances = scipy.spatial.distance.cdist(scores.T, scores.T, "cityblock")
        maxima += (np.add.outer(sums, sums) + distances) / 2
        totals, squares, crossed = totals + taken, squares + taken**2, crossed + size * taken
        lengths.append(size)
    sizes, n_samples = np.array(lengths), sum(lengths)
    shares = totals / n_samples
    # Σ (a chain's count − its size·share)², as each chain is one independent observation.
    scatter = np.maximum(squares - 2 * shares * crossed + shares**2 * (sizes @ sizes), 0)
    correction = len(sizes) / (len(sizes) - 1) if len(sizes) > 1 else np.nan
    labels = {"index": compared.names, "columns": pd.RangeIndex(1, count + 1, name="rank")}
    return RankAcceptability(
        pd.DataFrame(shares, **labels),
        pd.DataFrame(np.sqrt(correction * scatter) / n_samples, **labels),
        compared.by_pair(wins / n_samples),
        n_samples,
        _question(compared.names, maxima, wins > 0),
    )


def _question(names: pd.Index, maxima: FloatArray, can_win: BoolArray) -> tuple[Any, Any] | None:
    """Return the pair whose better one has the highest mean score, unless the best is certain.

    No other comparison has a higher expected value of information (Viappiani and Boutilier 2010).
    """
    means = maxima.diagonal()
    is_open = can_win.T & (leads(means) >= 0)
    pair = np.unravel_index(np.where(is_open, maxima, -np.inf).argmax(), maxima.shape)
    return tuple(names[list(pair)].tolist()) if is_open[means.argmax()].any() else None
