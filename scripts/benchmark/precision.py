"""Trains on Fashion-MNIST in float32 and in bf16, and compares the test accuracy and the memory for activations.

Both precisions use the same seeds, and a cell has their mean. The memory is the growth of the peak resident memory with
the samples that are held at once. A processor that has AVX2 but no AVX-512 emulates bf16, with the same roundings.
The fine-tuning recipe downloads resnet18's weights, and takes 3,000 of the images.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from convoy_side import PRECISIONS
from harness import add_fashion_option, convoy, print_row, shard_all_fashion, start_table
from tiny import parse_options, sized

WEIGHTS = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
RECIPES = {
    "cnn": "--model cnn --epochs 3",
    "resnet20": "--model resnet20 --augment hflip,crop:2 --epochs {epochs} --optimizer sgd --lr 0.2 "
    "--weight-decay 5e-4 --batch-size 128 --warmup 1epochs --label-smoothing 0.1",
    "fine-tuning": "--model resnet18 --init {weights} --normalize imagenet --image-size 64 --augment hflip "
    "--optimizer adamw --lr 1e-3 --epochs 4 --warmup 1epochs --label-smoothing 0.1 --clip-norm 1",
}
HELD_SAMPLES = sized((256, 768), tiny=(16, 256))


def emulate_bf16(folder: Path) -> None:
    source = Path(__file__).parents[2] / "tests/cli/helpers/claims_bf16.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "claims-bf16.so", source], check=True)
    os.environ["LD_PRELOAD"] = str(folder / "claims-bf16.so")


def compare(name: str, folder: Path, options: argparse.Namespace) -> None:
    weights, data = folder / "resnet18.safetensors", folder / "train"
    if name == "fine-tuning":
        urllib.request.urlretrieve(WEIGHTS, weights)
        images, labels = (options.data / f"train-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1"))
        convoy("shard", images, "--label-file", labels, "--split", "few=0.05,rest=0.95", "-o", folder / "parts")
        data = folder / "parts" / "few"
    recipe = RECIPES[name].format(epochs=options.resnet_epochs, weights=weights).split()

    def train(precision: str, *flags: object) -> dict[str, Any]:
        place = "--device", "cpu", "--keep", 0, "-o", folder / "run", "--force"
        return convoy("train", "--data", data, *place, "--precision", precision, *flags)

    def accuracy(precision: str, seed: int) -> float:
        train(precision, *recipe, "--seed", seed)
        scores = convoy("eval", folder / "run", "--data", folder / "t10k", "--device", "cpu", "--precision", precision)
        return float(scores["accuracy"])

    def memory(precision: str) -> float:
        network = recipe[: recipe.index("--augment" if "--augment" in recipe else "--epochs")]
        holds = (("--batch-size", count, "--bn-group", count, "--micro-batch", count) for count in HELD_SAMPLES)
        few, many = (train(precision, *network, "--steps", 2, *flags)["peak_rss_mb"] for flags in holds)
        return float(many - few)

    exact, rounded = ([accuracy(precision, seed) for seed in range(options.seeds)] for precision in ("f32", "bf16"))
    points = ", ".join(f"{100 * (one - other):+.2f}" for one, other in zip(rounded, exact))
    means = (f"{statistics.mean(each):.4f}" for each in (exact, rounded))
    print_row(name, *means, points, f"{memory('bf16') / memory('f32'):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench precision", description=__doc__)
    add_fashion_option(parser)
    parser.add_argument("--recipe", action="append", choices=RECIPES, help="may be repeated (default: all)")
    parser.add_argument("--seeds", type=int, default=3, help="runs in each precision (default: 3)")
    parser.add_argument("--resnet-epochs", type=int, default=14, help="of resnet20 (default: 14)")
    options = parse_options(parser, tiny="--recipe cnn --seeds 1")

    is_emulated = "bf16" not in PRECISIONS
    if is_emulated and " avx512f" in Path("/proc/cpuinfo").read_text():
        return print("this processor can neither run bf16 nor emulate it")
    headings = "recipe", "accuracy in f32", "in bf16", "points gained, by seed", "memory in bf16"
    start_table(*headings, peer="bf16 by emulation" * is_emulated)
    with tempfile.TemporaryDirectory() as scratch:
        shard_all_fashion(options.data, Path(scratch))
        if is_emulated:
            emulate_bf16(Path(scratch))
        for name in options.recipe or RECIPES:
            compare(name, Path(scratch), options)


if __name__ == "__main__":
    main()
