"""The page that compares the five regression models."""

from collections.abc import Mapping

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.regression.comparison import Score, SensorComparison
from gaspath.regression.selection import STRONG
from gaspath.regression.sensor import MODELS
from gaspath.report.page import number, render
from gaspath.report.plots import BLUE, GREY, PALETTE, Plot

SCORE_HEADER = ("Rows", "MAE", "RMSE", "R²", "In interval")
_MOST_BARS = 25
_SCATTER_POINTS = 1500
_INK = "#18222e"


def score_cells(score: Score) -> tuple[str, ...]:
    return f"{score.rows:,}", f"{score.mae:.4g}", f"{score.rmse:.4g}", number(score.r2, 4), f"{score.coverage:.1%}"


def comparison_page(result: SensorComparison, columns: Mapping[str, FloatArray], time: IntArray | None) -> str:
    colours = dict(zip(MODELS, PALETTE, strict=False))
    at = np.arange(result.split, result.split + len(result.actual)) + 1 if time is None else time[result.split :]

    def over_time(title: str, y_title: str) -> Plot:
        return Plot(title, y_title, "Row", linked=True) if time is None else Plot(title, y_title, zone="UTC")

    best = result.estimates[result.best]
    response = over_time("Measured and estimated, in the test rows", result.target)
    response.height, response.note = 380, "Drag to zoom. Click a model in the legend to show it."
    response.band(at, best.low, best.high, "95 % interval", colours[result.best])
    response.line(at, result.actual, "Measured", _INK, width=1)
    pairs = []
    for model, estimate in result.estimates.items():
        response.line(at, estimate.value, MODELS[model], colours[model], width=1)
        response.traces[-1]["visible"] = model == result.best or "legendonly"
        residual = over_time(f"{MODELS[model]}: residual", "Measured less estimated").level(0)
        misses = result.actual - estimate.value
        residual.points(at, misses, "", colours[model])
        # An even spread of the rows, and the worst misses too. Extremes alone would draw two bands.
        shown = np.union1d(_spread_rows(len(misses)), np.argsort(-np.abs(misses))[: _SCATTER_POINTS // 30])
        pairs.append((_prediction_plot(result, model, shown, colours[model]), residual))
    return render(
        "sensors.html",
        result=result,
        labels=MODELS,
        chosen=next(score for score in result.scores if score.model == result.best),
        header=SCORE_HEADER,
        cells=score_cells,
        regimes=list(dict.fromkeys(score.regime for score in result.scores)),
        response=response,
        pairs=pairs,
        ranking=_ranking(result),
        scatters=[_scatter(result, name, columns) for name in result.inputs[:_MOST_BARS]],
    )


def _prediction_plot(result: SensorComparison, model: str, shown: IntArray, colour: str) -> Plot:
    value = result.estimates[model].value
    ends = [np.nanmin(result.actual), np.nanmax(result.actual)]
    plot = Plot(f"{MODELS[model]}: estimated against measured", "Estimated", f"Measured {result.target}")
    return plot.points(result.actual[shown], value[shown], "", colour).line(ends, ends, "", _INK, width=1)


def _ranking(result: SensorComparison) -> Plot:
    known = {name: r for name, r in result.correlations.items() if np.isfinite(r)}
    names = sorted(known, key=lambda name: (name not in result.inputs, -abs(known[name])))[:_MOST_BARS]
    plot = Plot(f"Correlation with {result.target}", x_title="Pearson's r", height=90 + 22 * len(names))
    plot.note, plot.layout = "Blue columns are the inputs. The dashed lines are at ±0.9.", {"xaxis": {"range": [-1, 1]}}
    plot.ranking(names, [known[name] for name in names]).mark(STRONG).mark(-STRONG)
    plot.traces[-1]["marker"]["color"] = [BLUE if name in result.inputs else GREY for name in names]
    return plot


def _scatter(result: SensorComparison, name: str, columns: Mapping[str, FloatArray]) -> Plot:
    shown = _spread_rows(result.split)
    plot = Plot(f"{name}: r = {number(result.correlations[name], 2)}", result.target, name, height=230)
    return plot.points(columns[name][shown], columns[result.target][shown], "", BLUE)


def _spread_rows(count: int) -> IntArray:
    return np.random.default_rng(0).choice(count, min(count, _SCATTER_POINTS), replace=False)
