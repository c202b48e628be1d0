"""Virtual sensors: accuracy on a real plant's data, and speed beside scikit-learn's exact process.

Without the plant's data, the speed is measured on a generated table of the same size.
"""

import polars as pl
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits

from benchmarks.inputs import emissions_table
from benchmarks.measuring import DATA, NO_DATA, cpu_seconds, parser_for, print_table, timed
from gaspath.regression.estimators import GaussianProcessSensor
from gaspath.regression.surfaces import Scaling
from gaspath.regression.validation import errors
from gaspath.runner.sensors import fit_sensor, predict_sensor

PROCESS = ["AT", "AP", "AH", "AFDP", "GTEP", "TIT", "TAT", "TEY", "CDP"]
OPERATION = ["AT", "AP", "AH", "TIT", "TAT", "TEY"]
TASKS = {"CDP": OPERATION, "NOX": PROCESS}
OTHER_TASKS = {"CO": PROCESS, "GTEP": OPERATION, "AFDP": OPERATION, "TEY": [*OPERATION[:-1], "CDP"]}
ACCURACY = ("Models", "RMSE", "Mean error", "Half-width", "In the 95 % interval")


def accuracy(train, test, target, inputs, seed=0):
    sensor, actual = fit_sensor(train, target, inputs, seed=seed), test[target]
    frame = predict_sensor(sensor, test).frame
    miss, covered = actual - frame["estimate"], ((frame["low"] <= actual) & (actual <= frame["high"])).mean()
    rmse, half_width = (miss**2).mean() ** 0.5, (frame["high"] - frame["estimate"]).mean()
    return ", ".join(sensor.models), f"{rmse:.4g}", miss.mean(), f"{half_width:.4g}", f"{covered:.1%}"


def every_signal_and_year(years):
    for fitted, tested in (((2011,), 2012), ((2012,), 2013), ((2011, 2012), 2013)):
        train = pl.concat(years[year] for year in fitted)
        for target, inputs in (TASKS | OTHER_TASKS).items():
            yield target, " and ".join(map(str, fitted)), tested, *accuracy(train, years[tested], target, inputs)


def speed(train, test, target, inputs):
    x, y, later = train[inputs].to_numpy(), train[target].to_numpy(), test[inputs].to_numpy()
    ours, our_fit = timed(lambda: GaussianProcessSensor().fit(x, y), 2)
    our_default = cpu_seconds(lambda: fit_sensor(train, target, inputs), 2)
    lengths, signal, noise = ours.hyperparameters_
    scaling, kernel = Scaling.of(x), ConstantKernel(signal) * RBF(lengths) + WhiteKernel(noise)
    peer = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
    peer_fit = cpu_seconds(lambda: peer.fit(scaling.apply(x), y))
    our_mean, our_predict = timed(lambda: ours.predict(later), 5)
    peer_mean, peer_predict = timed(lambda: peer.predict(scaling.apply(later)))
    seconds = {
        "Fit: our process with its search; theirs with none": (our_fit, peer_fit),
        "Fit: our default, all five models validated": (our_default, peer_fit),
        "Predict the mean": (our_predict, peer_predict),
        "Predict the mean and its interval": (
            cpu_seconds(lambda: ours.predict(later, return_std=True), 5),
            cpu_seconds(lambda: peer.predict(scaling.apply(later), return_std=True)),
        ),
    }
    print_table(
        f"CPU seconds for {target}, with {len(y):,} rows to fit and {len(later):,} to predict",
        ("Job", "gaspath", "scikit-learn", "Ratio"),
        ((name, own, theirs, theirs / own) for name, (own, theirs) in seconds.items()),
    )
    own, theirs = (errors(test[target].to_numpy(), mean).rmse for mean in (our_mean, peer_mean))
    print(f"\nRMSE: {own:.3f}, against the exact process's {theirs:.3f}.")


@threadpool_limits.wrap(1)  # as the command does; idle threads spin, and would be counted
def main():
    quick = parser_for(__doc__, "a quarter of the rows: on all, the peer needs minutes and 8 GB").parse_args().quick
    if DATA.is_dir():
        years = {year: pl.read_csv(DATA / "plant" / f"gt_{year}.csv") for year in (2011, 2012, 2013)}
        train, test, target, inputs = pl.concat([years[2011], years[2012]]), years[2013], "NOX", PROCESS
        seeds = range(1 if quick else 5)
        rows = ((name, seed, *accuracy(train, test, name, TASKS[name], seed)) for name in TASKS for seed in seeds)
        print_table("Fitted on 2011 and 2012, tested on 2013", ("Target", "Seed", *ACCURACY), rows)
        if not quick:
            print_table(
                "Other signals and years", ("Target", "Fitted", "Tested", *ACCURACY), every_signal_and_year(years)
            )
    else:
        print(f"Accuracy is skipped: {NO_DATA}.")
        table = emissions_table(22_000)
        train, test, target, inputs = table[:15_000], table[15_000:], "target", table.columns[:-1]
    speed(train.gather_every(4) if quick else train, test, target, inputs)


if __name__ == "__main__":
    main()
