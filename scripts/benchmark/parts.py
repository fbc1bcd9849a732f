"""Sets four parts, averaged over rounds, beside ordinary training on Fashion-MNIST. All else is by the defaults.

A cell has the final model's test accuracy, as the mean and range over the seeds. It takes a quarter of an hour.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import add_fashion_option, convoy, print_row, run, shard_all_fashion, start_table
from tiny import parse_options, sized

ORDINARY_EPOCHS = 3
# Parts, epochs and rounds.
PLANS = sized(((4, 3, 1), (4, 3, 3), (4, 6, 6), (4, 9, 9)), tiny=((2, 2, 2),))


def accuracy(data: Path, model: str, seed: int, plan: tuple[int, int, int]) -> float:
    parts, epochs, rounds = plan
    with tempfile.TemporaryDirectory() as scratch:
        train = ("train", "--data", data / "train", "--model", model, "--epochs", epochs, "--seed", seed, "-o", scratch)
        if parts == 1:
            convoy(*train)
        else:
            here = ("--scheduler", "local", "--json", "--quiet")
            run("convoy", "submit", *here, "--parts", parts, "--rounds", rounds, "--", *train)
        return float(convoy("eval", Path(scratch) / "model.safetensors", "--data", data / "t10k")["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench parts", description=__doc__)
    add_fashion_option(parser)
    parser.add_argument("--model", action="append", help="may be repeated (default: cnn and mlp:256,256)")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each (default: 3)")
    options = parse_options(parser, tiny="--model linear --seeds 1")

    models = options.model or ("cnn", "mlp:256,256")
    start_table("parts", "epochs", "rounds", *(f"`{model}`" for model in models))
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        shard_all_fashion(options.data, data)
        for plan in ((1, ORDINARY_EPOCHS, 1), *PLANS):
            results = ([accuracy(data, model, seed, plan) for seed in range(options.seeds)] for model in models)
            print_row(*plan, *(f"{statistics.mean(each):.4f} ({min(each):.4f} to {max(each):.4f})" for each in results))


if __name__ == "__main__":
    main()
