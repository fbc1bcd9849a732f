"""Times `convoy eval` beside ONNX Runtime on the networks of zoo.py, with the same weights and cores, in turns.

In batches, convoy's rate comes from the time by which a command on many samples exceeds one on a single sample. That
leaves out starting, and includes reading the shards and scoring. ONNX Runtime's is that of its median batch, ready in
memory, with all graph optimisations. It first finds its best batch size, and whether to put all the cores on each batch
or to run one batch on each core. Both use float32.

On one sample, both go from the model's file to the answer: convoy as a whole command, and ONNX Runtime in a new Python
from when it has imported it, at the faster of two levels of optimisation.
"""

import argparse
import itertools
import operator
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from convoy_side import peak_flops, shard_arrays
from harness import CORES, convoy, median_rate, print_row, ratio_and_range, run, start_table, take_turns, times_of
from inference_peer import LEVELS, RUNTIME, runtime_rate
from tiny import parse_options, sized
from workloads import Workload
from zoo import ZOO

COLD_RUNS = sized(3, tiny=1)


def eval_times(model: Path, data: Path) -> tuple[float, float]:
    return times_of(partial(convoy, "eval", model, "--data", data, "--device", "cpu", "--threads", len(CORES)))


def cold_times(times: Callable[[], Sequence[float]]) -> tuple[float, float]:
    wall, processor = zip(*(times() for _ in range(COLD_RUNS)))
    return statistics.median(wall), statistics.median(processor)


def write_models(workload: Workload, folder: Path) -> tuple[Path, Path]:
    """convoy's model, and PyTorch's own export for ONNX Runtime."""
    torch.manual_seed(0)
    inputs, targets = workload.data(workload.samples)
    exported = folder / "model.onnx"
    with warnings.catch_warnings(action="ignore"):  # that this exporter is the older one
        axes = {"input": {0: "batch"}}
        torch.onnx.export(
            workload.model().eval(), (inputs[:2],), exported, dynamo=False, input_names=["input"], dynamic_axes=axes
        )
    data = shard_arrays(inputs.numpy(), targets.numpy(), folder / "data")
    options = "--normalize", "none", "--lr", 0, "--steps", 1, "--batch-size", 2, "--keep", 0, "--device", "cpu"
    convoy("train", "--data", data, "--model", exported, *options, "-o", folder / "run")
    return folder / "run" / "model.safetensors", exported


def race(name: str, folder: Path, options: argparse.Namespace) -> list[float]:
    """Prints a row, and returns the ratios in batches and on one sample."""
    workload = ZOO[name]
    model, exported = write_models(workload, folder)
    sizes = (1, 4, 16) if workload.data(1)[0].dim() > 2 else (64, 256, 1024)
    ways = [(streams, workload.data(size)[0].numpy()) for streams, size in itertools.product({1, len(CORES)}, sizes)]
    rates = [runtime_rate(exported, len(CORES), *way, options.seconds / 8) for way in ways]
    streams, batch = ways[rates.index(max(rates))]
    inputs, targets = workload.data(1 + round(max(rates) * options.seconds))
    many = shard_arrays(inputs.numpy(), targets.numpy(), folder / "many")
    one = shard_arrays(inputs[:1].numpy(), targets[:1].numpy(), folder / "one", "--like", folder / "data")
    np.save(folder / "one.npy", inputs[:1].numpy())
    peer = sys.executable, Path(__file__).with_name("inference_peer.py"), exported, folder / "one.npy", len(CORES)

    def peer_times(level: str) -> Sequence[float]:
        return list(run(*peer, level)["times"])

    our_times = cold_times(partial(eval_times, model, one))
    their_times = min(cold_times(partial(peer_times, level)) for level in LEVELS)

    def our_rate() -> float:
        seconds = eval_times(model, many)[0]
        # In a tiny turn, noise can exceed the difference.
        return (len(inputs) - 1) / (seconds - our_times[0] if seconds > 2 * our_times[0] else seconds)

    ours, theirs = take_turns(
        options.turns,
        our_rate,
        lambda: runtime_rate(exported, len(CORES), streams, batch, options.seconds),
    )
    ratio, spread = ratio_and_range(ours, theirs)
    wall, processor = (above / below for above, below in zip(their_times, our_times))
    plan = convoy("train", "--data", many, "--model", exported, "--normalize", "none", "--dry-run")
    share = plan["forward_flops"] * statistics.median(ours) / peak_flops("f32")
    batches = median_rate(ours), median_rate(theirs), f"{ratio} ({spread})", f"{share:.0%}"
    print_row(name, *batches, f"{1e3 * our_times[0]:.0f}", f"{wall:.2f}", f"{processor:.2f}")
    return [statistics.median(map(operator.truediv, ours, theirs)), wall]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench inference", description=__doc__)
    parser.add_argument("--network", action="append", choices=ZOO, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=2, help="length of each run in batches (default: 2)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side in batches (default: 3)")
    options = parse_options(parser, tiny="--network batch_normed_mlp --seconds 0.01 --turns 1")

    headings = (
        "convoy samples/s",
        "ONNX Runtime's",
        "ratio",
        "share of peak",
        "one sample, ms",
        "ratio",
        "in processor time",
    )
    start_table("network", *headings, peer=f"a peak of {peak_flops('f32') / 1e9:.0f} GFLOP/s, {RUNTIME}")
    ratios = []
    for name in options.network or ZOO:
        with tempfile.TemporaryDirectory() as scratch:
            ratios.append(race(name, Path(scratch), options))
    in_batches, on_one = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*ratios))
    print_row("geometric mean", "", "", in_batches, "", "", on_one, "")


if __name__ == "__main__":
    main()
