"""Times how soon `convoy train` reaches its first step, in seconds from starting the command.

Each run takes one step, and its stderr is watched. The step *begins* when `train` announces the run, which it does once
all is set up. It *ends* at that time plus the step's own, from the JSON. It is *logged* when its line appears; that is
a bound on the end which needs no clock of convoy's. The files are in the page cache.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from convoy_side import Training, prepare
from harness import print_row, start_table
from tiny import parse_options

NAMES = ("mlp", "resnet50")
ANNOUNCEMENT = re.compile(r"\bparameters\b")
FIRST_STEP = re.compile(r"\bepoch 1/1, step 1\b")


def watch_first_step(training: Training) -> tuple[float, float, float]:
    """When it begins, ends and is logged."""
    command = [str(word) for word in training.command(1)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as train:
        assert train.stdout and train.stderr
        lines = [(time.perf_counter() - start, line) for line in train.stderr]
        output = train.stdout.read()
    begins, logged = ([when for when, line in lines if sign.search(line)] for sign in (ANNOUNCEMENT, FIRST_STEP))
    if train.returncode != 0 or not begins or not logged:
        raise SystemExit("convoy train did not announce and log a step:\n" + "".join(line for _, line in lines))
    result = json.loads(output)
    return begins[0], begins[0] + result["samples"] / result["samples_per_second"], logged[0]


def seconds_cell(times: tuple[float, ...]) -> str:
    return f"{statistics.median(times):.3f} ({min(times):.3f} to {max(times):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench startup", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each workload (default: 5)")
    options = parse_options(parser, tiny="--workload mlp --turns 1")

    start_table("workload", "first step begins, s", "ends, s", "is logged, s")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            training = prepare(workload, Path(scratch))
            turns = [watch_first_step(training) for _ in range(options.turns)]
        print_row(workload, *map(seconds_cell, zip(*turns)))


if __name__ == "__main__":
    main()
