"""Times lartpc on mostly empty images of 3600x3600, beside convoy's dense path and PyTorch, in turns.

The first row has the events of workloads.py. The others are more crowded, with tracks or with scattered noise. The time
of a dense pass does not depend on what the pixels hold, so PyTorch always has those events. All take SGD in batches of
2; convoy's rate is small, since its normalising makes a lit pixel large. Then lartpc learns to count tracks.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import torch

from convoy_side import Training, shard_arrays
from events import crowded, shard_counted_tracks, shard_events
from harness import ONE_PROCESS, convoy, median_rate, print_row, ratio_and_range, run, start_table, take_turns
from pytorch_side import PYTORCH, Way, add_search_options, best_way
from tiny import parse_options, sized
from workloads import WORKLOADS

LARTPC = ("--model", "lartpc", "--batch-size", 2, "--optimizer", "sgd", "--lr", 1e-4)
CROWDS = ((0.001, False), (0.01, False), (0.1, False), (0.001, True), (0.01, True), (0.1, True), (1, False))
LEAST_STEPS = 3


def compare(name: str, data: Path, pytorch: float, turns: int) -> None:
    training = Training(data, LARTPC)
    layers = run(*training.command(1, "--dry-run", "--quiet"))["sparse_layers"]
    first = training.run(ONE_PROCESS, LEAST_STEPS if layers else 1)
    steps = max(LEAST_STEPS, sized(round(first["samples_per_second"]), tiny=0))
    ours, dense = take_turns(
        turns,
        lambda: training.rate(ONE_PROCESS, steps),
        lambda: training.rate(ONE_PROCESS, LEAST_STEPS, "--disable", "sparse"),
    )
    against_pytorch = f"{statistics.median(ours) / pytorch:.1f}"
    print_row(name, layers, median_rate(ours), *ratio_and_range(ours, dense), against_pytorch, first["peak_rss_mb"])


def time_all(folder: Path, options: argparse.Namespace) -> None:
    def pytorch_rate(way: Way) -> float:
        return float(way.run("peer.py", "lartpc", "--seconds", 0)["samples_per_second"])

    way = best_way("lartpc", pytorch_rate, options)
    peer = way.run("peer.py", "lartpc", "--seconds", 0)
    pytorch = peer["samples_per_second"]
    headings = "pixels lit", "sparse layers", "events/s", "over dense", "range", "over PyTorch", "peak MiB"
    start_table(*headings, peer=f"{PYTORCH} ({way}): {pytorch} events/s, {peer['peak_rss_mb']:,} MiB a process")
    torch.manual_seed(0)
    images, labels = (tensor.numpy() for tensor in WORKLOADS["lartpc"].data(WORKLOADS["lartpc"].samples))
    compare(
        f"{(images != 0).mean():.2%}, the events",
        shard_arrays(images, labels, folder / "events"),
        pytorch,
        options.turns,
    )
    random = np.random.default_rng(0)
    for number, (share, is_noise) in enumerate(sized(CROWDS, tiny=CROWDS[:1])):
        data = shard_events([crowded(random, share, is_noise) for _ in range(5)], folder / f"crowd-{number}")
        kind = "" if share == 1 else (", noise" if is_noise else ", tracks")
        compare(f"{100 * share:g}%{kind}", data, pytorch, options.turns)


def learn(folder: Path) -> None:
    train = shard_counted_tracks(sized(4000, tiny=16), 0, folder / "train")
    fresh = shard_counted_tracks(sized(500, tiny=5), 1, folder / "fresh")
    recipe = ("--model", "lartpc", "--batch-size", 16, "--lr", 3e-4, "--epochs", 2, "--device", "cpu")
    result = convoy("train", "--data", train, *recipe, "-o", folder / "counter")
    accuracy = convoy("eval", folder / "counter", "--data", fresh)["accuracy"]
    cost = f"{result['seconds']:.0f} s in {result['peak_rss_mb']} MiB"
    print(f"\nCounting tracks: {accuracy:.3f} on fresh events, after {cost}")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench sparse_images", description=__doc__)
    parser.add_argument("--only", choices=("speed", "learning"), help="(default: both)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    add_search_options(parser)
    options = parse_options(parser, tiny="--turns 1 --no-search")
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "learning":
            time_all(Path(scratch), options)
        if options.only != "speed":
            learn(Path(scratch))


if __name__ == "__main__":
    main()
