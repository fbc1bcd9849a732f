"""Times mlp:64 on rows of 100 entries, with SGD and no momentum, beside PyTorch's EmbeddingBag with sparse gradients.

The columns of a row are drawn evenly, so few of their weights are in a cache. Batches have 64 rows. convoy's time is
the mean of a run, with reading its shards. PyTorch's is its median step, on batches that are ready in memory, with the
better of one thread and all. They take turns. The widest case needs 12 GB of memory, and as much of disk.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from convoy_side import Training
from harness import CORES, ONE_PROCESS, convoy, print_row, ratio_and_range, start_table, take_turns
from pytorch_side import PYTORCH
from tiny import parse_options, sized

ROWS, ENTRIES, BATCH, WIDTH, CLASSES = sized(20_480, tiny=256), 100, 64, 64, 10
STEPS = 5 * ROWS // BATCH


def make_rows(columns: int) -> tuple[Any, Any, Any]:
    random = np.random.default_rng(0)
    places = np.sort([random.choice(columns, ENTRIES, replace=False) for _ in range(ROWS)])
    return places, 0.5 + random.random(places.shape, "float32"), np.arange(ROWS) % CLASSES


def shard_rows(rows: tuple[Any, Any, Any], columns: int, data: Path) -> Path:
    places, values, labels = rows
    files = data.with_name("rows.npz"), data.with_name("labels.npy")
    ends = ENTRIES * np.arange(ROWS + 1)
    np.savez(files[0], format=b"csr", shape=(ROWS, columns), indptr=ends, indices=places.ravel(), data=values.ravel())
    np.save(files[1], labels)
    convoy("shard", files[0], "--label-file", files[1], "-o", data)
    return data


def pytorch_step(rows: tuple[Any, Any, Any], columns: int) -> float:
    bag = torch.nn.EmbeddingBag(columns, WIDTH, mode="sum", sparse=True, _weight=torch.full((columns, WIDTH), 1e-3))
    bias, head = torch.nn.Parameter(torch.zeros(WIDTH)), torch.nn.Linear(WIDTH, CLASSES)
    optimizer = torch.optim.SGD([bag.weight, bias, *head.parameters()], lr=0.01)
    batches = list(zip(*(torch.from_numpy(array).split(BATCH) for array in rows)))

    def lap(places: Any, values: Any, labels: Any) -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        hidden = torch.relu_(bag(places, per_sample_weights=values) + bias)
        torch.nn.functional.cross_entropy(head(hidden), labels).backward()
        optimizer.step()
        return time.perf_counter() - start

    def median_on(threads: int) -> float:
        torch.set_num_threads(threads)
        return statistics.median(lap(*batch) for batch in batches)

    torch.set_flush_denormal(True)
    return min(median_on(1), median_on(len(CORES)))


def compare(columns: int, folder: Path, turns: int) -> None:
    rows = make_rows(columns)
    options = ("--model", f"mlp:{WIDTH}", "--batch-size", BATCH, "--optimizer", "sgd", "--momentum", 0)
    training = Training(shard_rows(rows, columns, folder / "data"), options)
    ours, theirs = take_turns(
        turns, lambda: BATCH / training.rate(ONE_PROCESS, STEPS), lambda: pytorch_step(rows, columns)
    )
    times = (f"{1e3 * statistics.median(side):.3f}" for side in (ours, theirs))
    print_row(f"{columns:,}", *times, *ratio_and_range(theirs, ours))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench sparse_rows", description=__doc__)
    parser.add_argument("--columns", type=int, action="append", help="may be repeated (default: 1e5, 1e6 and 1e7)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    options = parse_options(parser, tiny="--columns 10000 --turns 1")

    start_table("columns", "convoy, ms a step", "PyTorch", "ratio", "range", peer=PYTORCH)
    for columns in options.columns or (10**5, 10**6, 10**7):
        with tempfile.TemporaryDirectory() as scratch:
            compare(columns, Path(scratch), options.turns)


if __name__ == "__main__":
    main()
