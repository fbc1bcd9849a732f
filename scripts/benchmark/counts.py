"""Counts what a rank decodes and sends in jobs of many ranks on one machine. Nothing is timed.

Open MPI's own monitoring counts the messages, with those inside its collectives. convoy's shared memory is turned off,
so that every rank acts as a host of its own. A count is that of the rank that sends most, and is the difference between
two runs, so that starting and saving drop out. The network has a batch norm whose groups span ranks, and a gradient
small enough to be summed whole.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from harness import MPIRUN, convoy, print_row, run, start_table
from tiny import parse_options

FEATURES = 20
SAMPLES_OF_RANK = 16
STEPS = 8
NETWORK = """
layer { name: "hidden" dense { outputs: 32 } }
layer { name: "norm" batch_norm {} }
layer { name: "relu" relu {} }
layer { name: "head" dense {} }
"""


def shard_rows(count: int, data: Path) -> Path:
    inputs, labels = data.with_name("inputs.npy"), data.with_name("labels.npy")
    np.save(inputs, np.random.default_rng(count).random((count, FEATURES), np.float32))
    np.save(labels, np.arange(count) % 10)
    convoy("shard", inputs, "--label-file", labels, "-o", data)
    return data


def train(ranks: int, folder: Path, *options: object) -> tuple[dict[str, Any], list[int]]:
    """The results, and the messages that each rank sent."""
    settings = {"enable": 1, "enable_output": 3, "filename": folder / "sent"}
    monitoring = [word for key, value in settings.items() for word in ("--mca", f"pml_monitoring_{key}", value)]
    result = run(
        *MPIRUN, "-np", ranks, "--mca", "pml", "ob1,monitoring", *monitoring, "convoy", "train",
        "--data", folder / "train", "--threads", 1, "--keep", 0, "--device", "cpu", "--timeout", "1h", *options,
        "-o", folder / "run", "--force", "--json", "--quiet",
    )  # fmt: skip
    tables = ((folder / f"sent.{rank}.prof").read_text().splitlines() for rank in range(ranks))
    return result, [sum(int(line.split()[5]) for line in lines if line.startswith("E\t")) for lines in tables]


def messages(ranks: int, folder: Path) -> list[str]:
    def sent(steps: int, val_every: int) -> list[int]:
        job = "--model", folder / "net.txtpb", "--batch-size", SAMPLES_OF_RANK * ranks, "--val", folder / "val"
        return train(ranks, folder, *job, "--steps", steps, "--val-every", f"{val_every}steps")[1]

    short, long, validated = sent(STEPS, STEPS), sent(2 * STEPS, 2 * STEPS), sent(STEPS, STEPS // 2)
    step = max(more - fewer for more, fewer in zip(long, short)) / STEPS
    return [f"{step:.0f}", f"{max(more - fewer for more, fewer in zip(validated, short))}"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench counts", description=__doc__)
    parser.add_argument("--ranks", action="append", type=int, help="may be repeated (default: 8, 32 and 128)")
    parser.add_argument("--rows", type=int, default=4_000_000, help="of 84 bytes each (default: 4000000)")
    options = parse_options(parser, tiny="--ranks 2 --rows 2000")

    os.environ["CONVOY_SHARED_MEMORY"] = "0"
    start_table("ranks", "bytes decoded / used", "messages in a step", "messages in a validation")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "net.txtpb").write_text(NETWORK)
        shard_rows(options.rows, folder / "train")
        shard_rows(min(options.rows, 10_000), folder / "val")
        for ranks in options.ranks or (8, 32, 128):
            epoch, _ = train(ranks, folder, "--model", "linear", "--batch-size", 256 * ranks, "--epochs", 1)
            print_row(ranks, f"{epoch['bytes_decoded'] / epoch['bytes_used']:.2f}", *messages(ranks, folder))


if __name__ == "__main__":
    main()
