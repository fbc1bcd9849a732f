"""Times training with and without --reproducible, in turns, and prints what the flag costs."""

import argparse
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from convoy_side import Training, prepare
from harness import TEAMS, Team, median_rate, print_row, start_table, take_turns
from tiny import parse_options, sized

IMAGES = "cnn"  # the workload whose data all the models take
MODELS = sized(("cnn", "resnet20"), tiny=("cnn",))
BATCH_SIZE = 64


def compare(training: Training, team: Team, options: argparse.Namespace) -> list[str]:
    steps = training.steps_in(options.seconds)
    sides = take_turns(
        options.turns, lambda: training.rate(team, steps), lambda: training.rate(team, steps, "--reproducible")
    )
    costs = [plain / reproducible - 1 for plain, reproducible in zip(*sides)]
    return [*map(median_rate, sides), f"{statistics.median(costs):+.0%}", f"{min(costs):+.0%} to {max(costs):+.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench reproducible", description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="length of each run (default: 2)")
    parser.add_argument("--turns", type=int, default=7, help="runs of each side (default: 7)")
    options = parse_options(parser, tiny="--seconds 0.01 --turns 1")

    start_table("model", "ranks x threads", "samples/s", "with the flag", "extra time", "range")
    with tempfile.TemporaryDirectory() as scratch:
        on_images = prepare(IMAGES, Path(scratch))
        for model in MODELS:
            training = replace(on_images, options=("--model", model, "--batch-size", BATCH_SIZE))
            for team in TEAMS:
                print_row(model, team, *compare(training, team, options))


if __name__ == "__main__":
    main()
