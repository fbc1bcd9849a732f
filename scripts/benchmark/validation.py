"""Times a validation with 1,000 classes against its own forward passes, on small networks, where scoring shows most.

Both times are those that `train --json` reports for the last of a run's three validations. The forward passes include
the loss. The rest is packing the weights, reading the shards, scoring, and adding up over the ranks.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import TEAMS, Team, convoy, print_row, ratio_and_range, start_table, take_turns
from tiny import parse_options

CLASSES = 1000
NETWORKS = {"mlp:64": (32,), "mlp:256,256": (32,), "cnn": (1, 16, 16)}  # with the shape of a sample


def shard_noise(shape: tuple[int, ...], count: int, data: Path) -> Path:
    inputs, labels = data.with_name("inputs.npy"), data.with_name("labels.npy")
    np.save(inputs, np.random.default_rng(count).integers(256, size=(count, *shape), dtype=np.uint8))
    np.save(labels, np.arange(count) % CLASSES)
    convoy("shard", inputs, "--label-file", labels, "-o", data, "--force")
    return data


def time_validation(team: Team, *options: object) -> tuple[float, float]:
    """The seconds of a validation, and of its forward passes."""
    result = team.run(
        "convoy", "train", *options, "--steps", 3, "--val-every", "1steps", "--force", "--json", "--quiet"
    )
    return result["val_seconds"], result["val_forward_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench validation", description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000, help="to validate on (default: 20000)")
    parser.add_argument("--monitor", default="loss", help="as for train (default: loss)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each case (default: 5)")
    options = parse_options(parser, tiny="--samples 1000 --turns 1")

    start_table("network", "ranks x threads", "validation, ms", "forward passes, ms", "ratio", "range")
    with tempfile.TemporaryDirectory() as scratch:
        for network, shape in NETWORKS.items():
            data = shard_noise(shape, 2 * CLASSES, Path(scratch, "train"))
            val = shard_noise(shape, options.samples, Path(scratch, "val"))
            job = ("--data", data, "--val", val, "--model", network, "--monitor", options.monitor, "--device", "cpu")
            runs = (partial(time_validation, team, *job, "-o", Path(scratch, "run")) for team in TEAMS)
            for team, times in zip(TEAMS, take_turns(options.turns, *runs)):
                whole, forward = zip(*times)
                medians = (f"{1000 * statistics.median(seconds):.1f}" for seconds in (whole, forward))
                print_row(network, team, *medians, *ratio_and_range(whole, forward))


if __name__ == "__main__":
    main()
