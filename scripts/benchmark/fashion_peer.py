"""Trains the cnn on Fashion-MNIST's IDX files in PyTorch, as `convoy train` does by default, and prints its accuracy.

It is written for speed: the data is one tensor in memory, without a DataLoader, and the settings are peer.py's.
"""

import argparse
import gzip
import json
import math
import struct
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn

from peer import LAYOUTS, RANK, RANKS, start_pytorch
from workloads import WORKLOADS

CNN = WORKLOADS["cnn"]
SCORING_BATCH = 100


def read_idx(path: Path) -> Tensor:
    content = bytearray(gzip.decompress(path.read_bytes()))
    axes = content[3]
    shape = struct.unpack_from(f">{axes}I", content, 4)
    return torch.frombuffer(content, dtype=torch.uint8, offset=4 + 4 * axes).view(shape)


def read_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    return images[:, None].float(), read_idx(folder / f"{split}-labels-idx1-ubyte.gz").long()


def train(model: nn.Module, images: Tensor, labels: Tensor, options: argparse.Namespace) -> None:
    if RANKS > 1:
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimizer = CNN.optimizer(model.parameters())
    forward = torch.compile(model, dynamic=False) if options.compile else model
    batches = [batch for _ in range(options.epochs) for batch in torch.randperm(len(images)).split(CNN.batch_size)]
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * (1 + math.cos(math.pi * step / len(batches))) / 2
        share = batch[RANK::RANKS]
        optimizer.zero_grad()
        CNN.loss(forward(images.index_select(0, share)), labels[share]).backward()
        optimizer.step()


def count_right(model: nn.Module, images: Tensor, labels: Tensor) -> int:
    with torch.inference_mode():
        predictions = torch.cat([model(batch).argmax(1) for batch in images[RANK::RANKS].split(SCORING_BATCH)])
    right = (predictions == labels[RANK::RANKS]).sum()
    if RANKS > 1:
        dist.all_reduce(right)
    return int(right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that has the four files")
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--layout", choices=LAYOUTS, required=True, help="the memory format")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    options = parser.parse_args()

    start_pytorch(options.threads)
    (images, labels), (test_images, test_labels) = (read_split(options.folder, split) for split in ("train", "t10k"))
    deviation, mean = torch.std_mean(images[::10])  # A tenth is enough, and quicker.
    model = CNN.model().to(memory_format=LAYOUTS[options.layout])
    train(model, images.sub_(mean).div_(deviation), labels, options)
    right = count_right(model.eval(), test_images.sub_(mean).div_(deviation), test_labels)
    if RANK == 0:
        print(json.dumps({"accuracy": right / len(test_labels)}))
    if RANKS > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
