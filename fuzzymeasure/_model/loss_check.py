"""`check_loss`: whether a loss is convex, and its optional methods agree with its values."""

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.tables import read_columns, read_table
from fuzzymeasure._model.choice_loss import ChoiceLoss
from fuzzymeasure._model.choice_shape import ChoiceShape
from fuzzymeasure._model.loss import Loss, gives, stated
from fuzzymeasure._model.loss_shape import TARGETS_AT_ONCE, best_scores, distinct_rows, values_at
from fuzzymeasure._model.row_losses import RowLosses, Secants
from fuzzymeasure._model.situation_losses import SituationLosses
from fuzzymeasure._types import EPSILON, BoolArray, Data, FloatArray

# Distances from where a loss is least, in its unit, and off the round numbers where kinks lie.
_NEAR = np.sort(
    np.append(np.sinh(np.linspace(-8, 8, 129) + 0.0137) / 100, np.linspace(-4, 4, 257) + 0.00137)
)
_FAR = 2 * np.sinh(np.linspace(-8.0, 8.0, 33) + 0.0137)
_FOR_EVERY_TARGET = np.sinh(np.linspace(-4.0, 4.0, 13) + 0.0137) / 8
_USUAL_TARGETS = np.array([0.05, 0.5, 1.0, 3.0, 10.0])
_USUAL_SIZES = (2, 3, 5)

_DENT = 1e-8
"""A value this share of the loss's size above the chord of its neighbours is not rounding."""
_FAR_DENT = 0.02
"""The same far out, as a share of the value: formulas such as log(1 − σ(s)) lose their digits."""
_AGREEMENT = 1e-6
_BENEFIT_OF_DOUBT = 128
"""A derivative is refused only if it is off by this many times the secants' likely error."""
_SLOPE_STEP, _CURVATURE_STEP = 1e-4, 0.05
"""As shares of the distance between two scores that are tried."""
_MOST_MISSED_CURVATURES = 0.2
"""A curvature may jump, as Huber's does, so a few differences of the slope can miss it."""


def check_loss(loss: Loss, y: Data = None) -> None:
    """Test that a loss is convex, and that its other methods agree with `value`.

    Every solve does the same on its own targets, so a faulty loss never gives an answer. The test
    tries some hundreds of scores: a dent between two of them can escape it.

    Args:
        loss: an instance of a subclass of `Loss`.
        y: the targets to try, in one column or several. By default -1 and +1 for labels, and
            otherwise some from 0.05 to 10. For a `ChoiceLoss` it is a matrix with a column per
            alternative; by default situations of 2, 3 and 5 are tried.

    Raises:
        InputError: with a score and a target that show the fault.
    """
    if not isinstance(loss, Loss):
        raise InputError(f"loss must be an instance of a subclass of Loss; got {loss!r}.")
    if isinstance(loss, ChoiceLoss):
        sizes = _USUAL_SIZES if y is None else read_table(y, "y").values.shape[1:]
        for shape in (ChoiceShape(loss, size) for size in sizes):
            _require_sound_choices(shape)
            _compare_expression(shape.on_lines)
        return
    usual = np.array([-1.0, 1.0]) if loss.labels else _USUAL_TARGETS
    targets = usual if y is None else read_columns(y, "y")
    if not targets.size:
        raise InputError("y is empty; give at least one target, or leave it out.")
    best = best_scores(loss, targets)
    unit = 1.0 if y is None or best is None else float(best.std()) or 1.0
    losses = RowLosses(loss, targets, unit, np.zeros(len(targets)) if best is None else best)
    require_sound(losses)
    _compare_expression(losses)


def _compare_expression(losses: RowLosses) -> None:
    if gives(losses.loss, "expression"):
        _Probe(losses, losses.shape.targets, losses.shape.origins, _NEAR[::4]).compare_expression()


def require_sound_choices(losses: SituationLosses) -> None:
    """Refuse a loss that is faulty on situations of the least, a middle or the largest size."""
    sizes = np.unique(losses.sizes.clip(2))  # on one alternative, a loss may be all rounding
    for size in sorted({sizes[0], sizes[sizes.size // 2], sizes[-1]}):
        _require_sound_choices(losses.shape_of(size))


def _require_sound_choices(shape: ChoiceShape) -> None:
    require_sound(shape.on_lines)
    shape.require_symmetry()


@np.errstate(all="ignore")
def require_sound(losses: RowLosses) -> None:
    """Refuse a loss that is faulty on its targets: a few are tried closely, and all coarsely."""
    few = losses.shape.targets, losses.shape.origins
    near = _Probe(losses, *few, _NEAR)
    near.require_separate_rows()
    near.require_finite()
    near.require_convex(_DENT)
    _Probe(losses, *few, _FAR).require_convex(_FAR_DENT)
    if gives(losses.loss, "slope"):
        near.compare_slopes()
    if gives(losses.loss, "curvature"):
        near.compare_curvatures()
    distinct = distinct_rows(losses.targets)
    for start in range(0, distinct.size, TARGETS_AT_ONCE):
        rows = distinct[start : start + TARGETS_AT_ONCE]
        coarse = _Probe(losses, losses.targets[rows], losses.origins[rows], _FOR_EVERY_TARGET)
        coarse.require_convex(_DENT)


class _Probe:
    """A loss on columns of increasing scores, with one target a column."""

    def __init__(
        self, losses: RowLosses, targets: FloatArray, origins: FloatArray, distances: FloatArray
    ) -> None:
        self._losses, self._loss, self._targets = losses, losses.loss, targets
        self._size, self._noise = losses.size, 8 * losses.shape.rounding
        self._distances = distances[:, np.newaxis]
        self._scores = origins + losses.unit * self._distances
        self._values = values_at(self._loss, self._scores, targets)

    def require_separate_rows(self) -> None:
        values, scores, targets = self._values, self._scores, self._targets
        backwards = np.flip(values_at(self._loss, np.flip(scores), targets[::-1]))
        alone = values_at(self._loss, scores[::2, 0], targets[:1])
        apart = ~np.isclose(backwards, values, _AGREEMENT, self._noise)
        apart[::2, 0] |= ~np.isclose(alone, values[::2, 0], _AGREEMENT, self._noise)
        self._refuse_any(apart, f"depends on other {self._loss._subject}s than its own")

    def require_finite(self) -> None:
        """A convex function is finite on one interval."""
        finite = np.isfinite(self._values)
        before, after = (np.maximum.accumulate(side) for side in (finite, finite[::-1]))
        inside = (before & after[::-1]) | ~finite.any()
        self._refuse_any((inside & ~finite) | (self._values == -np.inf), "is not finite")

    def require_convex(self, dent: float) -> None:
        values, widths = self._values, np.diff(self._scores, axis=0)
        secants, left, right = np.diff(values, axis=0) / widths, widths[:-1], widths[1:]
        above_chord = -np.diff(secants, axis=0) * left * right / (left + right)
        # A value has an error of its own, and that of the score that it came from.
        error = self._noise + 16 * EPSILON * np.abs(secants[1:] * self._scores[1:-1])
        wrong = above_chord > dent * (self._size + np.abs(values[1:-1])) + error
        self._refuse_any(np.pad(wrong, [(1, 1), (0, 0)]), "is not convex: it bends downwards")

    def compare_slopes(self) -> None:
        """A slope lies between the secants to its left and to its right, however near."""
        slopes = values_at(self._loss, self._scores, self._targets, "slope")
        left, right, _, noise = self._secants(_SLOPE_STEP)
        slack = noise + _AGREEMENT * np.abs(slopes)
        wrong = ~((left - slack <= slopes) & (slopes <= right + slack)) & np.isfinite(left + right)
        fault = "has a slope that is not that of its values"
        self._refuse_any(wrong & (np.abs(self._distances) < 8), fault, slopes, (left + right) / 2)

    def compare_curvatures(self) -> None:
        given = values_at(self._loss, self._scores, self._targets, "curvature")
        left, right, steps, noise = self._secants(_CURVATURE_STEP)
        measured, error = (right - left) / steps, 2 * noise / steps
        judged = np.isfinite(measured) & (np.maximum(measured, np.abs(given)) > 10 * error)
        wrong = judged & ~(np.abs(given - measured) <= _CURVATURE_STEP * measured + error)
        if wrong.sum() > max(_MOST_MISSED_CURVATURES * judged.sum(), 2 * len(self._targets)):
            fault = "has a curvature that is not that of its values"
            self._refuse_any(wrong, fault, given, measured)

    @np.errstate(all="ignore")
    def compare_expression(self) -> None:
        scores, targets = self._scores.ravel(), np.concatenate([self._targets] * len(self._scores))
        if not stated(self._loss, cp.Variable(scores.size), targets).is_convex():
            raise InputError(f"{self._loss.name}.expression is not convex by CVXPY's rules (DCP).")
        theirs = stated(self._loss, cp.Constant(scores), targets).value
        if theirs is not None:  # it has none if it brings variables of its own
            theirs = theirs.reshape(self._scores.shape)
            same = np.isclose(theirs, self._values, _AGREEMENT, _DENT * self._size + self._noise)
            fault = "has an expression that differs from its values"
            self._refuse_any(np.isfinite(self._values) & ~same, fault, theirs, self._values)

    def _secants(self, share: float) -> Secants:
        steps = share * np.gradient(self._scores, axis=0)
        found = self._losses.secants(self._scores, self._targets, steps)
        noise = _BENEFIT_OF_DOUBT * found.noise + 16 * EPSILON * self._size / found.steps
        return found._replace(noise=noise)

    def _refuse_any(self, wrong: BoolArray, fault: str, *figures: FloatArray) -> None:
        """Show the fault at the most ordinary score that has it: about one unit from the best."""
        if not wrong.any():
            return
        oddness = np.where(wrong, np.abs(np.abs(self._distances) - 1), np.inf)
        place = np.unravel_index(oddness.argmin(), wrong.shape)
        shown = self._loss._place(self._scores[place], self._targets[place[1]])
        if figures:
            shown += f": {figures[0][place]:.6g}, where they give {figures[1][place]:.6g}"
        raise InputError(
            f"The loss {self._loss.name} {fault} at {shown}. Correct it: only a convex function of "
            f"each {self._loss._subject} by itself has an optimum that can be found and proven."
        )
