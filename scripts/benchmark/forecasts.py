"""Holds `train --forecast 2` to the measured step on two test hosts of one core each, in turns.

The forecast is made in one process on one core, as a user would make it beforehand. It is given a shaped link by its
rate, and the unshaped one by a file from allreduce-bench.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from convoy_side import Training, prepare
from harness import print_row, ratio_and_range, start_table, take_turns
from hosts import LINKS, link_name, on_one_host, on_two_hosts
from tiny import parse_options

NAMES = ("mlp", "cnn", "resnet18")
LEAST_STEPS = 4


def predict(training: Training, link: str) -> float:
    file = training.data.with_name("link.json")
    if link == "none":
        file.write_text(json.dumps(on_two_hosts(link, "convoy", "allreduce-bench", "-e", "8M", "--json", "--quiet")))
    command = training.command(1, "--threads", 1, "--quiet", "--forecast", 2, "--link", link.replace("none", str(file)))
    (forecast,) = on_one_host(*command)["forecast"]
    return float(forecast["compute_seconds"] + forecast["sync_seconds"])


def measure(training: Training, link: str, steps: int) -> float:
    result = on_two_hosts(link, *training.command(steps, "--threads", 1, "--quiet"))
    return float(result["samples"] / result["samples_per_second"] / result["steps"])


def compare(training: Training, link: str, options: argparse.Namespace) -> list[str]:
    steps = max(LEAST_STEPS, round(options.seconds / predict(training, link)))
    sides = take_turns(options.turns, lambda: predict(training, link), lambda: measure(training, link, steps))
    return [*(f"{1e3 * statistics.median(side):,.2f}" for side in sides), *ratio_and_range(*sides)]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench forecasts", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--link", action="append", choices=LINKS, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=3, help="least length of each run (default: 3)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    options = parse_options(parser, tiny="--workload mlp --link none --seconds 0.05 --turns 1")

    start_table("workload", "link", "forecast, ms", "measured", "ratio", "range")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            training = prepare(workload, Path(scratch))
            for link in options.link or LINKS:
                print_row(workload, link_name(link), *compare(training, link, options))


if __name__ == "__main__":
    main()
