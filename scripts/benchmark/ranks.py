"""Times training on two ranks of one thread beside one such rank, in turns, and prints the ratios.

The batch is the same, so each of two ranks has half of it. Every rank is confined to one core, with its loader. Two
separate jobs, which exchange nothing, show what the machine allows: its cores may share caches, memory or more.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from convoy_side import Training, prepare
from harness import MPIRUN, median_rate, print_row, ratio_and_range, run, start_table, take_turns, two_cores
from tiny import parse_options

NAMES = ("mlp", "cnn", "resnet18")


def rate_of(*command: object) -> float:
    return float(run(*command)["samples_per_second"])


def compare(training: Training, cores: list[int], options: argparse.Namespace) -> list[str]:
    steps = training.steps_in(options.seconds)
    neighbour = replace(training, run_name="neighbour")
    first, second, separate = (
        ["taskset", "--cpu-list", core, *job.command(steps, "--threads", 1, "--quiet")]
        for core, job in ((cores[0], training), (cores[1], training), (cores[1], neighbour))
    )
    with ThreadPoolExecutor(2) as pool:
        one, two, apart = take_turns(
            options.turns,
            lambda: rate_of(*first),
            lambda: rate_of(*MPIRUN, "-np", 1, *first, ":", "-np", 1, *second),
            lambda: sum(pool.map(lambda command: rate_of(*command), (first, separate))),
        )
    return [median_rate(one), median_rate(two), *ratio_and_range(two, one), ratio_and_range(apart, one)[0]]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench ranks", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=6, help="least length of each run (default: 6)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="--workload mlp --seconds 0.05 --turns 1")

    cores = two_cores()
    start_table("workload", "one rank, samples/s", "two ranks, samples/s", "ratio", "range", "two separate jobs")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            print_row(workload, *compare(prepare(workload, Path(scratch)), cores, options))


if __name__ == "__main__":
    main()
