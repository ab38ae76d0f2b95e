"""An objective read as the likelihood of its answers, for many measures at once.

Each answer is a choice: a comparison or a label is one between two rows. With the margins m of a
choice's first row over its others, and their shares y of being chosen, its negative log-likelihood
is log(1 + Σ exp(−m)) + Σ y·m. The margins are linear in (γ·μ, γ·β, 1).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._model.choice_loss import Softmax
from fuzzymeasure._model.losses import Logistic
from fuzzymeasure._model.units import Units
from fuzzymeasure._problem.description import Description
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import One, net_atoms
from fuzzymeasure._types import FloatArray

_MOST_ROWS, _MOST_ANSWERS = 10_000, 10**7
"""Each leg of each chain reads all distinct rows, and the warm-up lengthens with their weight."""


class Choices(NamedTuple):
    """Choices among equally many rows."""

    margins: FloatArray
    """The slopes in (γ·μ, γ·β, 1), indexed by the other row, the choice and the variable."""
    counts: FloatArray
    linear: FloatArray
    """The slopes of Σ counts·y·m."""

    def energy(self, variables: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the negative log-likelihood of each row of `variables`, and its gradient."""
        energies, gradients = variables @ self.linear, np.tile(self.linear, (len(variables), 1))
        flat = self.margins.reshape(-1, self.linear.size)
        for some in chunks(len(variables), 4 * len(flat), at_least=16):
            odds = (-variables[some] @ flat.T).reshape(-1, *self.margins.shape[:2])
            lead = odds.max(axis=1, keepdims=True, initial=0.0)  # so that nothing overflows
            np.exp(odds - lead, out=odds)
            sums = odds.sum(axis=1, keepdims=True) + np.exp(-lead)
            energies[some] += (lead + np.log(sums))[:, 0] @ self.counts
            gradients[some] -= (odds * (self.counts / sums)).reshape(-1, len(flat)) @ flat
        return energies, gradients


def read_risks(description: Description) -> list[Risk]:
    """Return the objective's risks, if it is their likelihood and nothing else."""
    factors, risks = [], []
    for factor, atom in net_atoms(description.objective):
        if isinstance(atom, One):
            continue
        if not isinstance(atom, Risk):
            raise InputError(
                f"posterior has a uniform prior, so it would ignore the objective's {atom!r}. Keep "
                "only the risks, with problem.replace(objective=...)."
            )
        if type(atom._loss) not in (Logistic, Softmax):
            raise InputError(
                f"posterior needs the probability of each answer, which {atom!r} does not give. "
                'Use the loss "logistic", or "softmax" in a ChoiceRisk.'
            )
        if atom._remote or not atom._total:
            raise InputError(
                f"The rows of {atom!r} are on a Dask cluster, or were saved by an earlier release "
                "without their number. Make the risk anew, from rows in memory."
            )
        others = [at.variable for at in atom._references() if at.variable is not None]
        if others := [each for each in others if not each._is_measure] + atom._inner_atoms():
            raise InputError(
                f"posterior has no prior for {others[0]!r} in the scores. Put numbers in its "
                "place. For a threshold, give EmpiricalRisk a table."
            )
        factors.append(factor)
        risks.append(atom)
    if not risks:
        raise InputError(
            "posterior needs answers in the objective, as in PairwiseRisk('logistic', better, "
            "worse). Without any, use problem.sample."
        )
    totals, rows = np.array([risk._total for risk in risks]), sum(r._weights.size for r in risks)
    if rows > _MOST_ROWS or totals.sum() > _MOST_ANSWERS:
        raise SizeLimitError(
            f"posterior takes up to {_MOST_ROWS:,} distinct rows with a total weight of "
            f"{_MOST_ANSWERS:,}, and these are {rows:,} with {totals.sum():,.0f}. So many answers "
            "leave little doubt: use problem.solve() and bootstrap."
        )
    if not any(np.allclose(each / each[0], 1) for each in (np.array(factors), factors / totals)):
        raise InputError(
            "posterior counts each answer once, so it would ignore the unequal factors of the "
            "objective's risks. Add the risks as they are, and weigh answers by sample_weight."
        )
    return risks


def choices_of(risk: Risk, description: Description) -> Iterator[Choices]:
    """Yield the answers of a risk, in the user's units."""
    blocks = replace(description.model().blocks, units=Units())
    fit: Any = risk._bind(blocks)
    matrix, counts = fit.map.columns(np.ones(blocks.size, dtype=bool)), risk._total * fit.weights
    threshold, shift = matrix[:, blocks.offsets].sum(axis=1), np.full(counts.size, fit.shift)
    scores = np.column_stack([matrix[:, blocks.measure], threshold, shift])
    if fit.starts is None:
        margins = fit.losses.targets[:, np.newaxis] * scores
        yield Choices(margins[np.newaxis], counts, np.zeros(scores.shape[1]))
        return
    for size in np.unique(sizes := fit.losses.sizes[:]):
        starts = fit.starts[sizes == size]
        others = starts + np.arange(1, size)[:, np.newaxis]
        if others.size:
            margins, chosen = scores[starts] - scores[others], (counts * fit.losses.chosen)[others]
            yield Choices(margins, counts[starts], np.tensordot(chosen, margins))
