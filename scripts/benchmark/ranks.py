"""Times training on two ranks of one thread beside one such rank, in turns, and prints the ratios.

The batch is the same, so each of two ranks has half of it. Every rank is confined to one core, with its loader.
"""

import argparse
import tempfile
from pathlib import Path

from convoy_side import Training, prepare
from harness import CORES, MPIRUN, median_rate, print_row, ratio_and_range, run, start_table, take_turns

NAMES = ("mlp", "cnn", "resnet18")


def two_cores() -> list[int]:
    """Not two hardware threads of one core."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = list({Path(topology.format(core)).read_text(): core for core in CORES}.values())
    if len(cores) < 2:
        raise SystemExit("this benchmark needs two cores, and has one")
    return cores[:2]


def compare(training: Training, cores: list[int], options: argparse.Namespace) -> list[str]:
    command = training.command(training.steps_in(options.seconds), "--threads", 1, "--quiet")
    first, second = (["taskset", "--cpu-list", core, *command] for core in cores)
    one, two = take_turns(
        options.turns,
        lambda: float(run(*first)["samples_per_second"]),
        lambda: float(run(*MPIRUN, "-np", 1, *first, ":", "-np", 1, *second)["samples_per_second"]),
    )
    return [median_rate(one), median_rate(two), *ratio_and_range(two, one)]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench ranks", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=3, help="least length of each run (default: 3)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parser.parse_args()

    cores = two_cores()
    start_table("workload", "one rank, samples/s", "two ranks, samples/s", "ratio", "range")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            print_row(workload, *compare(prepare(workload, Path(scratch)), cores, options))


if __name__ == "__main__":
    main()
