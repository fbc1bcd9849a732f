"""Times a run of very short epochs, and the share of it that goes on logging and saving.

That share is all that is neither steps nor start-up, for which the same command's --dry-run is timed. The table has
275 rows, so an epoch is five steps. The disk that is timed is that of TMPDIR.
"""

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path

from harness import convoy, cost_of, median_and_range, print_row, start_table
from tiny import parse_options, sized

CASES = sized(((1000, 5), (10_000, 5), (1000, 10_000), (10_000, 10_000)), tiny=((10, 5),))


def write_table(path: Path) -> None:
    draw = random.Random(0)
    rows = ([f"{draw.gauss(row % 3, 1):.3f}" for _ in range(7)] + ["abc"[row % 3]] for row in range(275))
    path.write_text("\n".join(map(",".join, [[*"stuvwxy", "label"], *rows])))


def time_run(data: Path, epochs: int, keep: int) -> tuple[float, float, float]:
    """The seconds of the whole command, of its steps, and of its start-up."""
    options = ["--model", "mlp:64,64", "--epochs", epochs, "--keep", keep, "--threads", 1, "--json", "--quiet"]
    start_up = cost_of("convoy", "train", "--data", data, *options, "--dry-run")
    with tempfile.TemporaryDirectory() as run:
        whole = cost_of("convoy", "train", "--data", data, *options, "-o", run)
    result = json.loads(whole.output)
    return whole.seconds, result["samples"] / result["samples_per_second"], start_up.seconds


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench bookkeeping", description=__doc__)
    parser.add_argument("--turns", type=int, default=5, help="runs of each case (default: 5)")
    turns = parse_options(parser, tiny="--turns 1").turns

    with tempfile.TemporaryDirectory() as scratch:
        table, data = Path(scratch, "table.csv"), Path(scratch, "data")
        write_table(table)
        convoy("shard", table, "--label", "label", "-o", data)
        start_table("epochs", "--keep", "run, s", "steps, s", "start-up, s", "share of bookkeeping", "range")
        for epochs, keep in CASES:
            times = [time_run(data, epochs, keep) for _ in range(turns)]
            shares = [1 - (steps + start_up) / whole for whole, steps, start_up in times]
            medians = (f"{statistics.median(seconds):.2f}" for seconds in zip(*times))
            print_row(f"{epochs:,}", f"{keep:,}", *medians, *median_and_range(shares))


if __name__ == "__main__":
    main()
