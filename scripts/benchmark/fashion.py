"""Times Fashion-MNIST from its IDX files to a test accuracy of 0.90, in convoy and in PyTorch, and prints the ratio.

convoy's time is that of four whole commands: shard twice, train and eval. PyTorch's is that of fashion_peer.py, with
starting Python. Both train the cnn by convoy's defaults: Adam at 0.001 on a cosine schedule, in batches of 64. Two
epochs are the fewest that reach about 0.90. Each side first finds its best way as in training.py, and then they
take turns. Compiled PyTorch is timed with its cache warm.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import (
    TEAMS,
    Team,
    add_fashion_option,
    convoy,
    print_row,
    ratio_and_range,
    shard_all_fashion,
    start_table,
    take_turns,
)
from pytorch_side import PYTORCH, Way, add_search_options, best_way
from tiny import parse_options, sized

GOAL = sized(0.90, tiny=0.0)


class Attempt(NamedTuple):
    seconds: float
    accuracy: float


def timed(job: Callable[[], dict[str, Any]]) -> Attempt:
    start = time.perf_counter()
    accuracy = job()["accuracy"]
    return Attempt(time.perf_counter() - start, accuracy)


def convoy_commands(team: Team, options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    shard_all_fashion(options.data, folder)
    team.run(
        "convoy", "train", "--data", folder / "train", "--model", "cnn", "--epochs", options.epochs,
        "--device", "cpu", "-o", folder / "run", "--json", "--quiet",
    )  # fmt: skip
    return convoy("eval", folder / "run", "--data", folder / "t10k", "--device", "cpu")


def time_convoy(team: Team, options: argparse.Namespace) -> Attempt:
    with tempfile.TemporaryDirectory() as scratch:
        return timed(lambda: convoy_commands(team, options, Path(scratch)))


def time_pytorch(way: Way, options: argparse.Namespace) -> Attempt:
    return timed(lambda: way.run("fashion_peer.py", options.data, "--epochs", options.epochs))


def pytorch_speed(way: Way, options: argparse.Namespace) -> float:
    return 1 / min(time_pytorch(way, options).seconds for _ in range(2 if way.is_compiled else 1))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench fashion", description=__doc__)
    add_fashion_option(parser)
    parser.add_argument("--epochs", type=int, default=2, help="on each side (default: 2)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    add_search_options(parser)
    options = parse_options(parser, tiny="--epochs 1 --turns 1 --no-search")

    team = min(TEAMS, key=lambda team: time_convoy(team, options).seconds)
    way = best_way("cnn", lambda way: pytorch_speed(way, options), options)
    sides = take_turns(options.turns, lambda: time_convoy(team, options), lambda: time_pytorch(way, options))
    ours, theirs = ([attempt.seconds for attempt in side] for side in sides)
    our_worst, their_worst = (min(attempt.accuracy for attempt in side) for side in sides)

    start_table("epochs", "convoy", "its accuracy", "PyTorch", "its accuracy", "ratio", "range", peer=PYTORCH)
    print_row(
        options.epochs,
        f"{statistics.median(ours):.1f} s ({team})", f"{our_worst:.4f}",
        f"{statistics.median(theirs):.1f} s ({way})", f"{their_worst:.4f}",
        *ratio_and_range(theirs, ours),
    )  # fmt: skip
    if our_worst < GOAL:
        raise SystemExit(f"\nconvoy missed {GOAL:.2f}, so this ratio does not count; raise --epochs")
    if their_worst < GOAL:
        print(f"\nPyTorch fell short of {GOAL:.2f}, so the ratio of times to reach it is at least this")


if __name__ == "__main__":
    main()
