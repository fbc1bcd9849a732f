"""Times a run of very short epochs, and the share of it that is outside its steps: starting, logging and saving.

The table has 275 rows, so an epoch is five steps. The disk that is timed is that of TMPDIR.
"""

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path

from harness import convoy, cost_of, median_and_range, print_row, start_table

CASES = ((1000, 5), (10_000, 5), (1000, 10_000), (10_000, 10_000))


def write_table(path: Path) -> None:
    draw = random.Random(0)
    rows = ([f"{draw.gauss(row % 3, 1):.3f}" for _ in range(7)] + ["abc"[row % 3]] for row in range(275))
    path.write_text("\n".join(map(",".join, [[*"stuvwxy", "label"], *rows])))


def time_run(data: Path, epochs: int, keep: int) -> tuple[float, float]:
    """The seconds of the whole command, and of its steps."""
    with tempfile.TemporaryDirectory() as run:
        options = ["--model", "mlp:64,64", "--epochs", epochs, "--keep", keep, "--threads", 1, "--json", "--quiet"]
        cost = cost_of("convoy", "train", "--data", data, *options, "-o", run)
    result = json.loads(cost.output)
    return cost.seconds, result["samples"] / result["samples_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench bookkeeping", description=__doc__)
    parser.add_argument("--turns", type=int, default=5, help="runs of each case (default: 5)")
    turns = parser.parse_args().turns

    with tempfile.TemporaryDirectory() as scratch:
        table, data = Path(scratch, "table.csv"), Path(scratch, "data")
        write_table(table)
        convoy("shard", table, "--label", "label", "-o", data)
        start_table("epochs", "--keep", "run, s", "steps, s", "share outside the steps", "range")
        for epochs, keep in CASES:
            wholes, steps = zip(*(time_run(data, epochs, keep) for _ in range(turns)))
            shares = [1 - step / whole for whole, step in zip(wholes, steps)]
            medians = (f"{statistics.median(seconds):.2f}" for seconds in (wholes, steps))
            print_row(f"{epochs:,}", f"{keep:,}", *medians, *median_and_range(shares))


if __name__ == "__main__":
    main()
