"""`gaspath sensor`: virtual sensors, which estimate one column from others."""

from pathlib import Path
from typing import Annotated

import typer

from gaspath.cli.export_options import Decimal, Encoding, GoodQuality, Sheet, TimeFormat, Where, export_options
from gaspath.cli.terminal import say, table, wrote

app = typer.Typer()
sensor = typer.Typer(help="Estimate one logged signal from others.", no_args_is_help=True)
app.add_typer(sensor, name="sensor")

Data = Annotated[list[Path], typer.Argument(help="Tables of logged rows, with or without a time column.")]
Target = Annotated[str, typer.Option(help="The column to estimate.")]
Inputs = Annotated[str, typer.Option(help="Use exactly these columns, as A,B. By default they are selected.")]
Also = Annotated[str, typer.Option(help="Use these columns, as A,B, beside those that are selected.")]
Seed = Annotated[int, typer.Option(help="For the samples of rows that are drawn.")]
_MODELS = "linear, quadratic-svm, cubic-svm, gaussian-svm or gaussian-process. auto picks by validation."


@sensor.command()
def fit(
    context: typer.Context,
    data: Data,
    target: Target,
    out: Annotated[Path, typer.Option(help="The file to save the sensor in, such as nox.npz.")],
    inputs: Inputs = "",
    also: Also = "",
    model: Annotated[str, typer.Option(help=_MODELS)] = "auto",
    seed: Seed = 0,
    sheet: Sheet = None,
    where: Where = None,
    good_quality: GoodQuality = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
) -> None:
    """Learn a virtual sensor, and save it."""
    from gaspath.regression.sensor import MODELS
    from gaspath.runner.sensors import fit_sensor

    with export_options(context) as options:
        result = fit_sensor(
            data, target, _split(inputs), also=_split(also), model=model, seed=seed, out=out, options=options
        )
    fitted = ("the mean of " if len(result.models) > 1 else "") + ", ".join(MODELS[name] for name in result.models)
    say(f"{target} from {', '.join(result.inputs)}: {fitted}, on {result.rows:,} rows", "bold")
    table(
        ["Model", "Validation RMSE", ""],
        [(name, f"{score:.4g}", "chosen" * (name in result.models)) for name, score in result.scores.items()],
    )
    wrote(out, result.notes)


@sensor.command()
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A sensor that `gaspath sensor fit` saved.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    sheet: Sheet = None,
    where: Where = None,
    good_quality: GoodQuality = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
) -> None:
    """Estimate each row, with a 95 % interval."""
    from gaspath.runner.sensors import predict_sensor

    with export_options(context) as options:
        result = predict_sensor(model, data, out=out, options=options)
    say(f"Estimated {result.frame['estimate'].count():,} of {result.frame.height:,} rows", "bold")
    wrote(out, result.notes)


@sensor.command()
def compare(
    context: typer.Context,
    data: Data,
    target: Target,
    out: Annotated[Path, typer.Option(help="The folder for report.html, scores.csv and estimates.csv.")],
    inputs: Inputs = "",
    also: Also = "",
    running: Annotated[str | None, typer.Option(help="A flag, speed or load that says when the unit runs.")] = None,
    seed: Seed = 0,
    sheet: Sheet = None,
    where: Where = None,
    good_quality: GoodQuality = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    time_format: TimeFormat = None,
) -> None:
    """Fit five models on the first 70 % of the rows, and score them on the rest."""
    from gaspath.report.sensors import SCORE_HEADER, score_cells
    from gaspath.runner.sensors import compare_sensors

    with export_options(context) as options:
        result = compare_sensors(
            data, target, _split(inputs), also=_split(also), running=running, seed=seed, out=out, options=options
        )
    say(f"{target} from {', '.join(result.inputs)}: validation chooses {result.best}", "bold")
    table(["Regime", "Model", *SCORE_HEADER], [(row.regime, row.model, *score_cells(row)) for row in result.scores])
    wrote(out / "report.html", result.notes)


def _split(names: str) -> list[str]:
    """As a line of CSV, so that a name with a comma in it can be quoted."""
    import csv

    return [name.strip() for line in csv.reader(names.splitlines(), skipinitialspace=True) for name in line if name]
