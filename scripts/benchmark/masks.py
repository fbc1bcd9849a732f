"""Trains `unet` on a folder of grey images and one of masks, in convoy and in PyTorch, and compares the mean IoU.

Both take random patches of 128 pixels with flips, in batches of 8, with Adam at 0.001 on a cosine. convoy goes from the
folders to predicted masks in three commands, and slides its window. PyTorch predicts each image whole. scikit-learn
scores both sides' masks. Without --folder, the images are made up.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import jaccard_score
from torch import Tensor

from harness import convoy, print_row, start_table
from pytorch_side import PYTORCH
from tiny import parse_options, sized
from unet import Unet

PATCH = sized(128, tiny=16)
BATCH_SIZE = 8


def make_up(folder: Path) -> Path:
    for part in "image", "label":
        (folder / part).mkdir()
    for number in range(6):
        blobs = torch.nn.functional.interpolate(torch.randn(1, 1, 8, 8), 2 * PATCH, mode="bicubic")[0, 0]
        image = (128 + 40 * blobs + 40 * torch.randn(blobs.shape)).clamp(0, 255)
        Image.fromarray(image.byte().numpy()).save(folder / f"image/{number}.png")
        Image.fromarray(255 * (blobs > 0).byte().numpy()).save(folder / f"label/{number}.png")
    return folder


def read(folder: Path, names: list[str]) -> Tensor:
    return torch.tensor(np.stack([np.array(Image.open(folder / name)) for name in names]))


def by_convoy(folder: Path, names: dict[str, list[str]], scratch: Path, steps: int, seed: int) -> Tensor:
    for split, own in names.items():
        images = (folder / "image" / name for name in own)
        convoy("shard", *images, "--masks", folder / "label", "-o", scratch / split, "--force")
    recipe = "--patch", PATCH, "--batch-size", BATCH_SIZE, "--augment", "hflip,vflip", "--steps", steps, "--seed", seed
    convoy("train", "--data", scratch / "train", "--model", "unet", *recipe, "-o", scratch / "run", "--force")
    convoy("eval", scratch / "run", "--data", scratch / "test", "--predictions", scratch / "masks", "--force")
    return torch.cat([read(next((scratch / "masks").rglob(name)).parent, [name]) for name in names["test"]])


def draw_patch(images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    number, top, left = (int(torch.randint(size, ())) for size in np.subtract(labels.shape, (0, PATCH - 1, PATCH - 1)))
    flips = [axis for axis in (-1, -2) if torch.rand(()) < 0.5]
    image, label = (each[number, ..., top : top + PATCH, left : left + PATCH].flip(flips) for each in (images, labels))
    return image, label


def by_pytorch(folder: Path, names: dict[str, list[str]], steps: int, seed: int) -> Tensor:
    torch.manual_seed(seed)
    images, held_out = (read(folder / "image", names[split])[:, None].float() for split in ("train", "test"))
    images, held_out = ((each - images.mean()) / images.std() for each in (images, held_out))
    classes, labels = read(folder / "label", names["train"]).unique(return_inverse=True)
    network = Unet(2, 1, len(classes)).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        x, y = map(torch.stack, zip(*(draw_patch(images, labels) for _ in range(BATCH_SIZE))))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        return classes[torch.cat([network.eval()(image[None]).argmax(1) for image in held_out])]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench masks", description=__doc__)
    parser.add_argument("--folder", type=Path, help="holds image/NAME.png and label/NAME.png, all of one size")
    parser.add_argument("--hold-out", nargs="+", metavar="NAME", help="to score on (default: every fourth)")
    parser.add_argument("--steps", type=int, default=300, help="(default: 300)")
    parser.add_argument("--seeds", type=int, default=1, help="runs of each side (default: 1)")
    options = parse_options(parser, tiny="--steps 2")

    start_table("seed", "convoy, mean IoU", "seconds", "PyTorch, mean IoU", "seconds", peer=PYTORCH)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or make_up(Path(scratch))
        all_names = sorted(path.name for path in (folder / "image").glob("*.png"))
        held_out = [f"{name}.png" for name in options.hold_out] if options.hold_out else all_names[::4]
        names = {"train": [name for name in all_names if name not in held_out], "test": held_out}
        truth = read(folder / "label", held_out).flatten()

        def cells(side: Any, *arguments: object) -> tuple[str, str]:
            start = time.perf_counter()
            score = jaccard_score(truth, side(folder, names, *arguments).flatten(), average="macro")
            return f"{score:.4f}", f"{time.perf_counter() - start:.0f}"

        for seed in range(options.seeds):
            ours = cells(by_convoy, Path(scratch), options.steps, seed)
            print_row(seed, *ours, *cells(by_pytorch, options.steps, seed))


if __name__ == "__main__":
    main()
