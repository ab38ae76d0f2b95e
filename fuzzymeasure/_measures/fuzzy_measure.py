"""`FuzzyMeasure`: a monotone set function that runs from 0 to 1."""

from typing import Any, Self

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._measures import dispersion, families, information, integrals, sampling, validity
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import TOLERANCE, Storage
from fuzzymeasure._types import Data, FloatArray, Name


class FuzzyMeasure(SetFunction):
    """A set function μ that is monotone, 0 on the empty set and 1 on the full set: a capacity.

    The constructors refuse anything else, but correct errors of up to about 1e-6, such as those of
    float32 or of typed thirds. Numbers that are right to 5e-10 are stored as given.

    A table of values is corrected by raising each value to the largest among its subsets. Of Möbius
    coefficients, those of single criteria are raised and all are divided by their total, which adds
    no interaction.
    """

    __slots__ = ()

    @classmethod
    def from_weights(cls, weights: Data, *, criteria: Any = None) -> Self:
        """Build the additive measure, whose Choquet integral is the weighted mean.

        Args:
            weights: One for each criterion, summing to 1: a sequence, a series or a mapping.
            criteria: The names; by default those of `weights`.
        """
        return cls._checked(*families.additive(weights, criteria))

    @classmethod
    def from_owa(cls, weights: Data, *, criteria: Any = None) -> Self:
        """Build the symmetric measure, whose Choquet integral is an ordered weighted average.

        Args:
            weights: One for each rank, summing to 1. The first goes to the highest score.
            criteria: The names; by default 0 .. m-1.
        """
        return cls._checked(*families.owa(weights, criteria))

    @classmethod
    def from_sugeno_lambda(
        cls, densities: Data, *, lambda_: float | None = None, criteria: Any = None
    ) -> Self:
        """Build Sugeno's λ-measure: μ(S ∪ T) = μ(S) + μ(T) + λ·μ(S)·μ(T) for disjoint S and T.

        Args:
            densities: The value of each criterion alone: a sequence, a series or a mapping.
            lambda_: By default λ is the one that gives the full set the value 1. If it is given,
                from −1 up, all densities are multiplied by the one factor that does so.
            criteria: The names; by default those of `densities`.
        """
        return cls._checked(*families.sugeno_lambda(densities, lambda_, criteria))

    @classmethod
    def from_entropy(
        cls, X: Data, *, bins: Any = None, entropy: str = "renyi", alpha: float = 1.0
    ) -> Self:
        """Identify a measure from rows without targets: μ(S) = H(columns in S) / H(all columns).

        This is Kojadinovic's method. Criteria that tell the same about a row replace each other.

        Args:
            X: A table of numbers, text or categories, without gaps. Each distinct value of a
                column is a level. A column with more than 10 levels, and more than one for every
                two rows, is refused unless it is categorical or `bins` cuts it.
            bins: For the numeric columns: a count of equal intervals, into which the range of each
                column with more values than that is cut; or increasing edges that all share. A
                value on an edge belongs to the interval below it.
            entropy: "renyi" is ln(Σ p^α) / (1 − α), and "havrda_charvat" is (Σ p^α − 1) / (1 − α).
            alpha: α, above 0. At 1 both are Shannon's entropy.
        """
        return cls._from_storage(*information.from_entropy(X, bins, entropy, alpha))

    @classmethod
    def random(
        cls,
        criteria: Any,
        *,
        k_additive: int | None = None,
        shape: str | None = None,
        k: int | None = None,
        random_state: Any = None,
    ) -> Self:
        """Draw a random measure.

        With `k_additive` 1 or 2 the draw is exactly uniform over such measures. Unrestricted, it
        is close to uniform over all measures: the state of a Gibbs sampler after 50 sweeps. For
        other k it is not uniform: each subset T of up to k criteria takes, by a fair coin, min_T
        or (Σ_{i∈T} x_i − min_T) / (|T| − 1), and these are mixed with flat Dirichlet weights.

        Each `shape` has a law of its own:

        - "symmetric", "balanced" and "belief" are exactly uniform, and "k_tolerant" is close to it.
        - "k_interactive" has a uniform value on the sets of k + 1, and is close to uniform below.
        - "k_maxitive" is close to uniform on the sets of up to k, given that one of them is 1.
        - "supermodular" mixes a belief function with m ramps max(0, a(S) − t) / (1 − t) of random
          additive measures a. With `k_additive` it mixes, for each T, min_T or the mean of T
          without its highest score; that is uniform only up to 2.
        - "antibuoyant", whose gains never fall along a chain of subsets, adds to a supermodular
          draw the least symmetric function that makes it so, and mixes that with a random OWA.
        - "plausibility", "submodular" and "buoyant" are the conjugates of "belief", "supermodular"
          and "antibuoyant".

        A uniform law on many criteria is concentrated: its Shapley values are nearly equal.

        Args:
            criteria: The names, or a count.
            k_additive: The size of the largest subsets that interact; None for no limit. Of the
                shapes, belief, plausibility and the sub- and supermodular ones take it.
            shape: One of the names above; None for any.
            k: The k of "k_tolerant", "k_interactive" and "k_maxitive".
            random_state: A seed or a NumPy Generator; None draws afresh.
        """
        names = read_criteria(criteria)
        storage = sampling.random_measure(len(names), k_additive, shape, k, random_state)
        return cls._from_storage(names, storage)

    def sugeno(self, X: Data) -> FloatArray:
        """Return the Sugeno integral max_S min(μ(S), min_{i∈S} x_i) of each row of `X`.

        It compares scores with values of the measure, so the scores must lie in [0, 1].
        """
        rows = self._rows(X)
        if max(-rows.min(initial=0), rows.max(initial=1) - 1) > TOLERANCE:
            raise InputError(
                f"X runs from {rows.min():g} to {rows.max():g}, but the Sugeno integral compares "
                "scores with values of the measure. Rescale X to [0, 1]."
            )
        return integrals.sugeno(self._storage, rows)

    def choquet_distribution(self) -> Any:
        """Return the law of the Choquet integral of independent scores, uniform on [0, 1].

        It is a frozen distribution of `scipy.stats`, with `mean`, `std`, `cdf`, `pdf`, `ppf`, `rvs`
        and the rest. The mean and the deviation are closed forms. The cdf and the density
        are exact, and take up to 12 criteria.
        """
        from fuzzymeasure._measures.distribution import ChoquetDistribution  # loads scipy.stats

        return ChoquetDistribution(self._storage).freeze()

    def entropy(self) -> float:
        """Return how even the gains are: 1 for the mean, and 0 for the minimum or maximum."""
        return dispersion.entropy(self._of_several("entropy"))

    @classmethod
    def _checked(
        cls, criteria: tuple[Name, ...], storage: Storage, kept: float = validity.KEPT_ERROR
    ) -> Self:
        validity.require_in_range(storage)
        return cls._from_storage(criteria, validity.as_measure(criteria, storage, kept))
