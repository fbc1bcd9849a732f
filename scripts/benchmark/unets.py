"""Times a 2-D and a 3-D U-Net beside PyTorch, and compares their peak memory. Then trains on patches of a large volume.

The speeds are measured as in `scripts/bench networks`. Memory is the peak resident size of a process that takes three
steps in the fastest precision. PyTorch's is the lesser of its two memory formats, eager, with the usual malloc.
"""

import argparse
import json
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from convoy_side import PRECISIONS, prepare_workload
from harness import CORES, ONE_PROCESS, convoy, cost_of, median_rate, print_row, ratio_and_range, run, start_table
from networks import add_race_options, race
from peer import LAYOUTS, Trainer, peak_mebibytes, start_pytorch
from pytorch_side import PYTORCH, tune_malloc
from tiny import parse_options, sized
from unet import Unet
from workloads import Workload, adam, cross_entropy


def masked(count: int, extent: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    return torch.randn(count, 1, *extent), torch.randint(2, (count, *extent))


def workload_of(axes: int, side: int, batch_size: int) -> Workload:
    data = partial(masked, extent=(side,) * axes)
    return Workload(partial(Unet, axes, 1, 2), data, 4 * batch_size, cross_entropy, adam, batch_size)


UNETS = {"2-D": workload_of(2, sized(128, tiny=16), 8), "3-D": workload_of(3, sized(64, tiny=16), 2)}
VOLUME = sized((512, 1024, 1024), tiny=(40, 128, 128))


def pytorch_memory(name: str, layout: str) -> dict[str, int]:
    start_pytorch(len(CORES))
    trainer = Trainer(UNETS[name], layout, PRECISIONS[-1])
    for _ in range(2):
        trainer.lap()
    return {"peak_rss_mb": peak_mebibytes()}


def compare(name: str, folder: Path) -> None:
    command = sys.executable, __file__, *sys.argv[1:]
    result = run(*command, "--race", name)
    ours, theirs = (max(result[side].values(), key=statistics.median) for side in ("ours", "theirs"))
    training = prepare_workload(name, UNETS[name], "unet", folder)
    our_memory = training.run(ONE_PROCESS, 3, "--precision", PRECISIONS[-1])["peak_rss_mb"]
    their_memory = min(run(*command, "--weigh", name, layout)["peak_rss_mb"] for layout in LAYOUTS)
    batch = "x".join(map(str, UNETS[name].data(UNETS[name].batch_size)[0].shape))
    speed = "{} ({})".format(*ratio_and_range(ours, theirs))
    memory = our_memory, their_memory, f"{our_memory / their_memory:.2f}"
    print_row(name, batch, median_rate(ours), median_rate(theirs), speed, *memory)


def train_on_patches(folder: Path) -> None:
    random = np.random.default_rng(0)
    # Slice by slice, since a child's peak memory starts from this process's.
    with open(folder / "volume.npy", "wb") as volume, open(folder / "mask.npy", "wb") as mask:
        for file, dtype in (volume, "<f4"), (mask, "|u1"):
            np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": VOLUME})
        for _ in range(VOLUME[0]):
            values = random.random(VOLUME[1:], np.float32)
            volume.write(values.tobytes())
            mask.write((values > 0.99).tobytes())
    shard = "convoy", "shard", "volume.npy", "--layout", "dhw", "--label-file", "mask.npy", "-q", "-o", "data"
    seconds = cost_of(*shard, folder=folder).seconds
    options = "--model", "unet", "--patch", sized(64, tiny=16), "--steps", 6, "--device", "cpu"
    result = convoy("train", "--data", folder / "data", *options, "-o", folder / "patches")
    print(
        f"\nA volume of {4 * np.prod(VOLUME) / 1e9:.2f} GB is sharded in {seconds:.0f} s. Its patches train at "
        f"{result['samples_per_second']:.2f} a second, in {result['peak_rss_mb']} MiB."
    )


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench unets", description=__doc__)
    add_race_options(parser)
    parser.add_argument("--weigh", nargs=2, help=argparse.SUPPRESS)
    options = parse_options(parser, tiny="--seconds 0.05 --turns 1 --eager")
    if options.weigh:
        return print(json.dumps(pytorch_memory(*options.weigh)))
    if options.race:
        tune_malloc()
    with tempfile.TemporaryDirectory() as scratch:
        if options.race:
            return print(json.dumps(race(options.race, UNETS[options.race], "unet", Path(scratch), options)))
        headings = "convoy, samples/s", "PyTorch", "best over best", "convoy, MiB", "PyTorch", "ratio"
        start_table("U-Net", "batch", *headings, peer=f"{PYTORCH}, {' or '.join(PRECISIONS)}")
        for name in UNETS:
            compare(name, Path(scratch))
        train_on_patches(Path(scratch))


if __name__ == "__main__":
    main()
