"""Trains the cnn on Fashion-MNIST for three epochs with each strategy on each link, on two test hosts of one core each.

A cell has the seconds of training until the test accuracy first reaches the goal, and the accuracy at the end. It is
scored four times an epoch, and that time is left out. The whole table takes about half an hour.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import add_fashion_option, print_row, run, shard_all_fashion, start_table
from hosts import LINKS, link_name, on_one_host, on_two_hosts, second_host_at_half_speed
from tiny import parse_options

STRATEGIES = {
    "allreduce": "--sync allreduce",
    "bf16": "--compress bf16",
    "powersgd": "--compress powersgd:4",
    "average": "--sync average",
    "seldom": "--sync average --sync-every 256 --compress bf16",
    "async": "--sync async --staleness 16",
}


def train(launch: Callable[..., dict[str, Any]], flags: str, folder: Path, goal: float) -> str:
    result = launch(
        "convoy", "train", "--data", folder / "train", "--val", folder / "t10k", "--val-every", "235steps",
        "--model", "cnn", "--epochs", 3, "--device", "cpu", "--threads", 1, "--keep", 0, *flags.split(),
        "-o", folder / "run", "--force", "--json", "--quiet",
    )  # fmt: skip
    lines = [json.loads(line) for line in (folder / "run/metrics.jsonl").read_text().splitlines()]
    steps = next((line["step"] for line in lines if line["val"] and line["val"]["accuracy"] >= goal), None)
    step_seconds = result["samples"] / result["samples_per_second"] / result["steps"]
    return f"{'never' if steps is None else f'{steps * step_seconds:.1f} s'}, {result['val']['accuracy']:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench strategies", description=__doc__)
    add_fashion_option(parser)
    parser.add_argument("--link", action="append", choices=LINKS, help="may be repeated (default: all)")
    parser.add_argument("--strategy", action="append", choices=STRATEGIES, help="may be repeated (default: all)")
    parser.add_argument("--goal", type=float, default=0.89, help="the accuracy to reach (default: 0.89)")
    options = parse_options(parser, tiny="--link none --strategy async")

    links = options.link or LINKS
    start_table("options", *map(link_name, links), "unshaped, one host at half speed")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shard_all_fashion(options.data, folder)
        cell = partial(train, folder=folder, goal=options.goal)
        for name in options.strategy or STRATEGIES:
            cells = [cell(partial(on_two_hosts, link), STRATEGIES[name]) for link in links]
            with second_host_at_half_speed():
                is_of_interest = name in ("allreduce", "async")
                cells.append(cell(partial(on_two_hosts, "none"), STRATEGIES[name]) if is_of_interest else "")
            print_row(f"`{STRATEGIES[name]}`", *cells)
        print(f"\nOne host: {cell(on_one_host, '')}")
        for sync in ("allreduce", "hogwild"):
            print(f"One host of two cores, --sync {sync}: {cell(run, f'--threads 2 --sync {sync}')}")


if __name__ == "__main__":
    main()
