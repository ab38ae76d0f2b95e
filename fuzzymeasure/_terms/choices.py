"""`ChoiceRisk`: a loss on the alternatives that were offered together."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.choices import Origins, Reading, has_repeats, require_weight
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.row_order import is_dask
from fuzzymeasure._inputs.situations import Situations, read_situations, weights_of_situations
from fuzzymeasure._inputs.tables import match_rows, read_only
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.choice_fit import ChoiceData
from fuzzymeasure._model.choice_loss import ChoiceLoss, Softmax
from fuzzymeasure._model.closed_forms import is_known
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._terms.given_rows import GivenRows
from fuzzymeasure._terms.remote_choices import read_remote_choices
from fuzzymeasure._terms.risks import Risk, labelled_rows, read_scores
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._types import Data, FloatArray, IntArray, Name


class ChoiceRisk(Risk):
    """The weighted mean over some situations of −log softmax of the chosen alternative's score.

    Args:
        X: one row per alternative. It is a table, whose scores are γ·C(x) with a free scale by
            default, or scores that are built from `variable.scores(X)`. The rows of a Dask array or
            frame stay on its cluster.
        chosen: for each row, whether it was chosen, which holds for one row of each situation. If
            any entry is neither 0 nor 1, all are counts, which stand for repeated situations.
        situation: for each row, a label that the rows which were offered together share. It may be
            anything hashable, or a line of a table. The rows may come in any order.
        sample_weight: one non-negative weight per situation: repeated on each of its rows, or in a
            mapping or series by its label. A weight of 2 equals a repeated situation.
        loss: "softmax", or a `ChoiceLoss` of your own.
    """

    _thresholds = 0
    _origins: Origins | None = None
    """None if the rows are on a Dask cluster."""
    _counted: Scores | None = None
    """The scores as given, if situations repeat: other counts arrange them in another way."""

    def __init__(
        self,
        X: Data,
        chosen: Data,
        situation: Data,
        sample_weight: Data = None,
        *,
        loss: "str | ChoiceLoss" = "softmax",
    ) -> None:
        self._read(X, chosen, situation, sample_weight, loss, ranked=False)

    @classmethod
    def from_ranks(
        cls,
        X: Data,
        ranks: Data,
        situation: Data,
        sample_weight: Data = None,
        *,
        loss: "str | ChoiceLoss" = "softmax",
    ) -> Self:
        """Return the mean negative log-likelihood of whole rankings, by Plackett and Luce.

        A ranking is read as the choice of the best row, then of the best that is left, and so on.
        Its loss is the sum over those choices.

        Args:
            X: as for `ChoiceRisk`.
            ranks: for each row, its rank in its situation; 1 is the best. Rows whose rank is
                missing, or that tie for the last place, come after the others in no known order.
                Any other tie is refused.
            situation: as for `ChoiceRisk`.
            sample_weight: as for `ChoiceRisk`.
            loss: the loss of each choice.
        """
        risk = cls.__new__(cls)
        risk._read(X, ranks, situation, sample_weight, loss, ranked=True)
        return risk

    def _read(
        self, X: Data, outcomes: Data, situation: Data, weights: Data, loss: Any, *, ranked: bool
    ) -> None:
        self._loss, self._ranked = _read_loss(loss), ranked
        reading = Reading(ranked, one_hot=not is_known(self._loss))
        if is_dask(X):
            self._remote, few, self._count = read_remote_choices(
                X, outcomes, situation, weights, reading
            )
            self._scores, self._targets = Scores._of_table(few.table), few.targets
            self._weights, self._given_rows = few.weights, self._remote.row_count
            additive = Blocks(Family(few.table.names, 1).coordinates())
            if isinstance(self._bind(additive), Call):
                raise InputError(
                    f"X is a Dask collection, but the loss {loss!r} has a kink, so a solver would "
                    "need every row at hand. Use a smooth loss, or pass X.compute()."
                )
            return
        names = ("X", reading.argument, "situation", "sample_weight")
        X, outcomes, situation, weights = computed_together(
            X, outcomes, situation, weights, names=names
        )
        scores, X = read_scores(X, "X"), labelled_rows(X)
        outcomes = reading.outcomes(match_rows(outcomes, X, reading.argument), count := len(scores))
        situations = read_situations(match_rows(situation, X, "situation"), count)
        weights = weights_of_situations(weights, situations, X)
        relative = weights / weights.max()  # so that no sum overflows
        rows, targets, origins = reading.arranged(
            scores._columns(), situations, outcomes, relative, has_repeats(outcomes)
        )
        self._given_rows, self._count = count, weights.size
        self._total = float(weights.max()) * float(origins.weights.sum())
        counts = outcomes if has_repeats(outcomes) and not ranked else None
        of_rows = relative[situations.of_row] * (1.0 if counts is None else counts)
        given = GivenRows.of(scores, outcomes, of_rows)
        self._given = given._replace(situations=situations.of_row, counts=counts)
        self._counted = None if counts is None else scores
        self._keep_choices(scores._take(rows), targets, origins)

    def _keep_choices(self, scores: Scores, targets: FloatArray, origins: Origins) -> None:
        require_weight(total := float(origins.weights.sum()))
        self._scores, self._targets = scores, read_only(targets)
        self._origins = origins._replace(weights=origins.weights / total)
        self._weights = read_only(self._origins.of_rows(targets))

    def _reweighted(self, factors: FloatArray) -> Self:
        """Return the risk with each weight multiplied by the factor of its given rows.

        The rows of a situation share their factor, unless it multiplies their counts.
        """
        if self._origins is None or self._given is None:
            raise InputError(f"The rows of {self!r} are on a Dask cluster. Pass X.compute().")
        risk, weights = copy(self), self._given.weights * factors
        risk._given = self._given._replace(weights=weights)
        if self._counted is not None:
            situations = Situations(self._origins.of_row, pd.DataFrame(index=range(self._count)))
            reading = Reading(ranked=False, one_hot=not is_known(self._loss))
            rows, targets, origins = reading.arranged(
                self._counted._columns(), situations, weights, np.ones(self._count), counted=True
            )
            risk._keep_choices(self._counted._take(rows), targets, origins)
            return risk
        origins = self._origins.times(factors)
        rows = np.flatnonzero(origins.of_rows(self._targets))
        risk._keep_choices(self._scores._take(rows), self._targets[rows], origins.with_weight())
        return risk

    def _row_sets(self) -> IntArray:
        return np.cumsum(self._targets[:, 1], dtype=np.int64)

    def _data(self, criteria: tuple[Name, ...]) -> RiskData:
        return ChoiceData(*super()._data(criteria))

    def _saved(self) -> dict[str, Any]:
        origins = self._origins and self._origins._asdict()
        own = {"count": self._count, "ranked": self._ranked, "counted": self._counted}
        return super()._saved() | own | {"origins": origins}

    def _restore(self, **attributes: Any) -> None:
        origins = attributes.pop("origins")
        super()._restore(origins=origins and Origins(**origins), **attributes)

    def __repr__(self) -> str:
        name = type(self).__name__ + ".from_ranks" * self._ranked
        return f"{name}(<{self._count} situations in {self._shown_rows()}>, loss={self._loss!r})"


def _read_loss(loss: Any) -> ChoiceLoss:
    if isinstance(loss, ChoiceLoss):
        return loss
    if isinstance(loss, str) and loss == Softmax.name:
        return Softmax()
    hint = f" Call it: {loss.__name__}()." if isinstance(loss, type) else ""
    raise InputError(
        f"loss must be 'softmax' or an instance of a subclass of ChoiceLoss; got {loss!r}.{hint}"
    )
