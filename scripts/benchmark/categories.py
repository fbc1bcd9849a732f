"""Times mlp:64 on a table with one column of many categories, beside PyTorch with an embedding for that column.

The table also has 20 columns of numbers. Both sides use Adam on all the weights, in batches of 64. The rates are
measured as in networks.py.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from convoy_side import Training
from harness import CORES, ONE_PROCESS, convoy, median_rate, print_row, ratio_and_range, start_table, take_turns
from peer import start_pytorch
from pytorch_side import PYTORCH, best_trainer, tune_malloc
from tiny import IS_TINY, parse_options, sized
from workloads import Workload, adam, cross_entropy

NUMBERS, WIDTH, BATCH, ROWS_OF_A_CATEGORY = 20, 64, 64, 10
STEPS, SECONDS = sized((2000, 2), tiny=(2, 0))


class Embedded(nn.Module):  # type: ignore[misc]
    """Its input has the category's number first."""

    def __init__(self, categories: int) -> None:
        super().__init__()
        self.embedding, self.numbers = nn.Embedding(categories, WIDTH), nn.Linear(NUMBERS, WIDTH)
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(torch.relu_(self.embedding(x[:, 0].long()) + self.numbers(x[:, 1:])))


def make_rows(categories: int, count: int) -> tuple[Tensor, Tensor]:
    inputs = torch.cat([torch.randperm(count)[:, None] % categories, torch.randn(count, NUMBERS)], dim=1)
    return inputs, torch.randint(2, (count,))


def compare(categories: int, folder: Path, turns: int) -> None:
    rows = categories * ROWS_OF_A_CATEGORY
    workload = Workload(partial(Embedded, categories), partial(make_rows, categories), rows, cross_entropy, adam, BATCH)
    header = ",".join(["shop", *(f"x{i}" for i in range(NUMBERS)), "label"])
    cells = ["s%d", *["%.4f"] * NUMBERS, "%d"]
    np.savetxt(folder / "rows.csv", np.column_stack(workload.data(rows)), cells, ",", header=header, comments="")
    convoy("shard", folder / "rows.csv", "--label", "label", "--categorical", "shop", "-o", folder / "data")
    training = Training(folder / "data", ("--model", f"mlp:{WIDTH}", "--batch-size", BATCH))
    peer, _ = best_trainer(workload, "f32", SECONDS / 2, IS_TINY)
    ours, theirs = take_turns(
        turns, lambda: training.warm_rate(ONE_PROCESS, STEPS), lambda: BATCH / peer.step_seconds(SECONDS)
    )
    print_row(f"{categories:,}", median_rate(ours), median_rate(theirs), *ratio_and_range(ours, theirs))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench categories", description=__doc__)
    parser.add_argument("--categories", type=int, action="append", help="may be repeated (default: 100 to 18,000)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    options = parse_options(parser, tiny="--categories 2000 --turns 1")

    tune_malloc()
    start_pytorch(len(CORES))
    start_table("categories", "convoy samples/s", "PyTorch's", "ratio", "range", peer=PYTORCH)
    for categories in options.categories or (100, 900, 2000, 18_000):
        with tempfile.TemporaryDirectory() as scratch:
            compare(categories, Path(scratch), options.turns)


if __name__ == "__main__":
    main()
