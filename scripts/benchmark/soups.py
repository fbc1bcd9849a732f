"""Times `merge-weights --greedy` on five checkpoints beside the same greedy soup in PyTorch, in turns.

convoy's time is the whole command's. PyTorch's starts once its network is built and the validation samples are in
memory, and includes reading the same checkpoints. Each side scores nine models by their loss.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from convoy_side import prepare, shard_arrays
from harness import CORES, ONE_PROCESS, convoy, print_row, ratio_and_range, start_table, take_turns, times_of
from peer import start_pytorch
from pytorch_side import PYTORCH, tune_malloc
from tiny import parse_options, sized
from workloads import WORKLOADS

CHECKPOINTS = 5
CASES = sized((("mlp", 100), ("mlp", 20_000), ("cnn", 2000), ("resnet18", 1), ("resnet18", 32)), tiny=(("mlp", 9),))
BATCH = 256


@torch.inference_mode()  # type: ignore[misc]
def pytorch_soup(name: str, network: torch.nn.Module, files: list[Path], data: tuple[torch.Tensor, ...]) -> None:
    def mean_of(parts: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
        first, *others = parts
        return {key: sum((part[key] for part in others), first[key]) / len(parts) for key in first} if others else first

    def loss_of(parts: list[dict[str, torch.Tensor]]) -> float:
        network.load_state_dict(mean_of(parts))
        batches = zip(*(tensor.split(BATCH) for tensor in data))
        return sum(float(WORKLOADS[name].loss(network(x), y)) * len(x) for x, y in batches)

    (least, first), *others = sorted(((loss_of([each]), each) for each in map(load_file, files)), key=lambda x: x[0])
    soup = [first]
    for _, other in others:
        if (loss := loss_of([*soup, other])) < least:
            least, soup = loss, [*soup, other]
    save_file(mean_of(soup), files[0].with_name("soup"))


def compare(name: str, samples: int, folder: Path, turns: int) -> None:
    training = prepare(name, folder)
    models = [folder / f"{steps}.safetensors" for steps in range(CHECKPOINTS)]
    for steps, model in enumerate(models, start=1):
        training.run(ONE_PROCESS, steps, "--batch-size", 2)
        (training.run_folder / "model.safetensors").rename(model)
    inputs, targets = WORKLOADS[name].data(samples)
    val = shard_arrays(inputs.numpy(), targets.numpy(), folder / "val", "--like", training.data)
    network = WORKLOADS[name].model().eval().to(memory_format=torch.channels_last)
    options = "--greedy", val, "--monitor", "loss", "--device", "cpu", "--any-scale", "-o", folder / "ours", "--force"
    ours, theirs = take_turns(
        turns,
        partial(times_of, partial(convoy, "merge-weights", *models, *options)),
        partial(times_of, partial(pytorch_soup, name, network, models, (inputs, targets))),
    )
    wall, processor = ("{} ({})".format(*ratio_and_range(*sides)) for sides in zip(zip(*theirs), zip(*ours)))
    print_row(name, f"{samples:,}", f"{statistics.median(each[0] for each in ours):.2f}", wall, processor)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench soups", description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    options = parse_options(parser, tiny="--turns 1")

    tune_malloc()
    start_pytorch(len(CORES))
    start_table("network", "samples", "convoy, s", "ratio", "in processor time", peer=PYTORCH)
    for name, samples in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, samples, Path(scratch), options.turns)


if __name__ == "__main__":
    main()
