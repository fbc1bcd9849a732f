"""How well daily sales are predicted for the 30 days after the data: from a column of dates, and from features of the
dates that pandas made. The sales have a trend, a weekly cycle, and noise with a deviation of 5.

    dates.py [--seeds N] [--season AMPLITUDE]
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from harness import convoy, print_row, start_table
from tiny import parse_options, sized

LENGTHS = sized((91, 365, 1095), tiny=(91,))
MODELS = ("linear", "mlp")
FORECAST_DAYS = 30
WEEK = np.array([-30, -20, -10, 0, 20, 60, -20])


def daily_sales(days: int, season: float, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    dates = pd.date_range(pd.Timestamp("2021-01-01") + pd.Timedelta(days=int(random.integers(365))), periods=days)
    cycles = WEEK[dates.dayofweek] + season * np.sin(2 * np.pi * dates.dayofyear.to_numpy() / 365.25)
    return pd.DataFrame({"date": dates, "sales": 200 + 0.3 * np.arange(days) + cycles + random.normal(0, 5, days)})


def trend_and_weekday(sales: pd.DataFrame) -> pd.DataFrame:
    dates = sales["date"]
    return sales.drop(columns="date").assign(days=(dates - dates[0]).dt.days, weekday=dates.dt.day_name())


def with_month(sales: pd.DataFrame) -> pd.DataFrame:
    return trend_and_weekday(sales).assign(month=sales["date"].dt.month_name())


SIDES: dict[str, tuple[Callable[[pd.DataFrame], pd.DataFrame], list[str]]] = {
    "the dates": (pd.DataFrame.copy, []),
    "days and weekday": (trend_and_weekday, ["--numeric", "days"]),
    "days, weekday and month": (with_month, ["--numeric", "days"]),
}


def forecast_error(table: pd.DataFrame, options: list[str], model: str, seed: int, folder: Path) -> float:
    table.iloc[:-FORECAST_DAYS].to_csv(folder / "past.csv", index=False)
    table.iloc[-FORECAST_DAYS:].to_csv(folder / "next.csv", index=False)
    convoy("shard", folder / "past.csv", "--regress", "sales", *options, "-o", folder / "past", "--force")
    convoy(
        "train",
        "--data",
        folder / "past",
        "--model",
        model,
        "--seed",
        seed,
        "--threads",
        1,
        "-o",
        folder / "run",
        "--force",
    )
    convoy("shard", folder / "next.csv", "--like", folder / "run", "-o", folder / "next", "--force")
    return float(convoy("eval", folder / "run", "--data", folder / "next")["rmse"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--season", type=float, default=0, help="of a yearly cycle to add")
    arguments = parse_options(parser, tiny="--seeds 1")
    start_table("days", "model", *(f"mean RMSE from {side}" for side in SIDES), peer=f"pandas {pd.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for days in LENGTHS:
            tables = [daily_sales(days + FORECAST_DAYS, arguments.season, seed) for seed in range(arguments.seeds)]
            for model in MODELS:
                errors = (
                    statistics.mean(
                        forecast_error(features(table), options, model, seed, Path(folder))
                        for seed, table in enumerate(tables)
                    )
                    for features, options in SIDES.values()
                )
                print_row(days, model, *(f"{error:.1f}" for error in errors))


if __name__ == "__main__":
    main()
