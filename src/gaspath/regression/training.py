"""From named columns in time order to a virtual sensor."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.regression.envelope import Envelope
from gaspath.regression.estimators import Trial, ValidatedSensor
from gaspath.regression.selection import Selection, select_inputs
from gaspath.regression.sensor import LARGEST, MODELS, Z95, Spread, VirtualSensor
from gaspath.regression.validation import drift_factor, errors

LEAST_ROWS = 20
MOST_INPUTS = 200
_LEVEL_ROWS = 500  # validation rows for each level of the target that has an interval width of its own
_MOST_LEVELS = 5
_LATEST_WEIGHT = 8.0  # of the last validation row against the first
_WILD = 20  # times the range of the bulk of a column


@dataclass(frozen=True)
class Recipe:
    """What to fit."""

    target: str
    inputs: tuple[str, ...] = ()  # exactly these; if empty, they are selected
    also: tuple[str, ...] = ()  # added to those selected
    model: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.model != "auto" and self.model not in MODELS:
            raise InputError(f'There is no model "{self.model}". Choose from: auto, {", ".join(MODELS)}.')
        if self.target in self.named:
            raise InputError(f'"{self.target}" is the target, so it cannot also be an input.')
        if len(self.named) > MOST_INPUTS:
            raise InputError(f"A virtual sensor takes at most {MOST_INPUTS} inputs, not {len(self.named)}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must lie between 0 and {2**32 - 1}.")

    @property
    def named(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.inputs, *self.also)))


@dataclass(frozen=True)
class TrainingSet:
    """Whole rows of the chosen inputs and the target."""

    recipe: Recipe
    selection: Selection
    x: FloatArray
    y: FloatArray
    envelope: Envelope


def prepare(columns: Mapping[str, FloatArray], recipe: Recipe) -> TrainingSet:
    """Check the columns, choose the inputs, and keep the rows that can be learnt from."""
    tamed = {name: without_wild(column) for name, column in columns.items()}
    for name in (recipe.target, *recipe.named):
        _check_varies(name, tamed[name])
    inputs, notes = (recipe.named, ()) if recipe.inputs else select_inputs(tamed, recipe.target, recipe.named)
    used = (recipe.target, *inputs)
    whole = np.logical_and.reduce([np.isfinite(tamed[name]) for name in used])
    if whole.sum() < LEAST_ROWS:
        raise InputError(
            f'Only {whole.sum()} rows have a number for "{recipe.target}" and for every input '
            f"({', '.join(inputs)}). At least {LEAST_ROWS} are needed: give more rows or fewer inputs."
        )
    for name in used:
        if wild := int((np.isfinite(columns[name]) & np.isnan(tamed[name])).sum()):
            notes += (f'Values of "{name}" left out as far beyond all its others: {wild:,}.',)
    if not whole.all():
        notes += (f"Rows left out for a missing value: {(~whole).sum():,} of {len(whole):,}.",)
    x, y = np.column_stack([tamed[name][whole] for name in inputs]), tamed[recipe.target][whole]
    _check_varies(recipe.target, y)
    return TrainingSet(recipe, Selection(inputs, notes), x, y, Envelope.of(x))


def train(data: TrainingSet, model: str) -> VirtualSensor:
    """Fit one of MODELS, or with "auto" the best of them, or the mean of several."""
    fit = ValidatedSensor(tuple(MODELS) if model == "auto" else (model,), random_state=data.recipe.seed)
    fit.fit(data.x, data.y)
    inputs, notes = data.selection
    if not errors(fit.trial_.actual, fit.trial_.estimate).r2 > 0.1:
        notes += (f"In validation, {MODELS[fit.model_]} was little better than a constant, or worse.",)
    return VirtualSensor(
        data.recipe.target,
        inputs,
        fit.model_,
        fit.models_,
        fit.surface_,
        data.envelope,
        _spread(fit.trial_),
        len(data.y),
        fit.scores_,
        notes,
    )


def without_wild(column: FloatArray) -> FloatArray:
    """Without the likes of -9999, one of which would bend any fit."""
    present = np.abs(column) < LARGEST
    if present.any():
        low, high = np.quantile(column[present], [0.02, 0.98], method="nearest")
        wild = present & ((column < low - _WILD * (high - low)) | (column > high + _WILD * (high - low)))
        # Many different values out there are a rare mode, such as the running hours of a peaking unit.
        if high > low and len(np.unique(column[wild])) < LEAST_ROWS:
            present &= ~wild
    return column if present.all() else np.where(present, column, np.nan)


def _check_varies(name: str, column: FloatArray) -> None:
    numbers = column[np.isfinite(column)]
    if len(numbers) < LEAST_ROWS:
        raise InputError(f'Column "{name}" has {len(numbers)} numbers to learn from. At least {LEAST_ROWS} are needed.')
    if np.ptp(numbers) == 0:
        raise InputError(
            f'Column "{name}" is constant ({numbers[0]:g}) in the rows to learn from. '
            "Choose another column, or a period in which it varies."
        )


def _spread(trial: Trial) -> Spread:
    """The size of the validation errors, by level of the target: a stopped unit's are not those of a running one.

    Later errors count for more. They come from fits that had nearly all the rows, and from the plant as it is now.
    The result is widened for the drift that is still to come.
    """
    count = len(trial.actual)
    squares = trial.misses**2 / trial.variance
    weights = _LATEST_WEIGHT ** np.linspace(0, 1, count)
    groups = np.array_split(np.argsort(trial.estimate), np.clip(count // _LEVEL_ROWS, 1, _MOST_LEVELS))
    factors = np.sqrt([np.average(squares[group], weights=weights[group]) for group in groups])
    factors *= stdtrit(len(groups[0]), 0.975) / Z95  # few errors tell their own size only roughly
    levels, factors = np.array([np.median(trial.estimate[group]) for group in groups]), np.maximum(factors, 1e-12)
    scaled_misses = trial.misses / (np.sqrt(trial.variance) * np.interp(trial.estimate, levels, factors))
    return Spread(levels, factors * drift_factor(scaled_misses))
