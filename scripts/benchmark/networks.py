"""Times convoy's training beside PyTorch's on the varied networks of zoo.py, in float32 and at each side's best.

Both sides are one process on all the cores, with Adam, and with batch norms over the whole batch. For each precision,
PyTorch first tries either memory format, and then the better one compiled. Then all take turns, and each ratio is of
one turn's runs. convoy's figure is the mean of its steps, with reading its shards. PyTorch's is its median step, on
batches that are ready in memory, at its best settings (see peer.py) and with a tuned malloc. Both leave out their first
step.

The share of the peak counts the FLOPs of the direct algorithm, against the peak of that precision. AMX's peak is not
measured. Compiling takes minutes for each network, and Inductor keeps its work for later runs.
"""

import argparse
import json
import operator
import statistics
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from convoy_side import HAS_AMX, PRECISIONS, peak_flops, prepare_workload
from harness import CORES, ONE_PROCESS, median_rate, print_row, ratio_and_range, run, start_table, take_turns
from peer import start_pytorch
from pytorch_side import PYTORCH, best_trainer, tune_malloc
from tiny import parse_options
from workloads import Workload
from zoo import ZOO

LEAST_STEPS = 3  # as for PyTorch


def race(
    name: str, workload: Workload, preset: str | None, folder: Path, options: argparse.Namespace
) -> dict[str, Any]:
    """Each side's samples per second, by precision and then by turn."""
    start_pytorch(len(CORES))
    training = prepare_workload(name, workload, preset, folder)
    training = replace(training, options=(*training.options, "--bn-group", workload.batch_size))
    steps = max(LEAST_STEPS, round(options.seconds * training.warm_rate(ONE_PROCESS, 2) / workload.batch_size))
    peers = {
        precision: best_trainer(workload, precision, options.seconds / 2, options.eager) for precision in PRECISIONS
    }

    def turn(precision: str) -> tuple[float, float]:
        ours = training.warm_rate(ONE_PROCESS, steps, "--precision", precision)
        return ours, workload.batch_size / peers[precision][0].step_seconds(options.seconds)

    turns = dict(zip(PRECISIONS, take_turns(options.turns, *(partial(turn, each) for each in PRECISIONS))))
    return {
        "ours": {precision: [ours for ours, _ in rates] for precision, rates in turns.items()},
        "theirs": {precision: [theirs for _, theirs in rates] for precision, rates in turns.items()},
        "compiled": {precision: is_compiled for precision, (_, is_compiled) in peers.items()},
        "flops": training.run(ONE_PROCESS, 1, "--dry-run")["training_flops"],
    }


def print_race(name: str, result: dict[str, Any]) -> list[float]:
    """Returns the ratios in float32, and of best against best."""
    ours, theirs = result["ours"], result["theirs"]
    best = [max(side.values(), key=statistics.median) for side in (ours, theirs)]
    ratios = [ratio_and_range(ours["f32"], theirs["f32"]), ratio_and_range(*best)]
    shares = [result["flops"] * statistics.median(ours[each]) / peak_flops(each) for each in PRECISIONS]
    print_row(
        name,
        "x".join(map(str, (ZOO[name].batch_size, *ZOO[name].data(1)[0].shape[1:]))),
        " / ".join(median_rate(ours[each]) for each in PRECISIONS),
        " / ".join(median_rate(theirs[each]) + " c" * result["compiled"][each] for each in PRECISIONS),
        *(f"{median} ({spread})" for median, spread in ratios),
        " / ".join("" if each == "bf16" and HAS_AMX else f"{share:.0%}" for each, share in zip(PRECISIONS, shares)),
    )
    return [statistics.median(map(operator.truediv, *sides)) for sides in ((ours["f32"], theirs["f32"]), best)]


def add_race_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=2, help="least length of each run (default: 2)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side in each precision (default: 3)")
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    parser.add_argument("--race", help=argparse.SUPPRESS)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench networks", description=__doc__)
    parser.add_argument("--network", action="append", choices=ZOO, help="may be repeated (default: all)")
    add_race_options(parser)
    options = parse_options(parser, tiny="--network batch_normed_mlp --seconds 0.05 --turns 1 --eager")
    if options.race:
        tune_malloc()
        with tempfile.TemporaryDirectory() as scratch:
            return print(json.dumps(race(options.race, ZOO[options.race], None, Path(scratch), options)))

    peaks = " and ".join(f"{peak_flops(each) / 1e9:.0f} GFLOP/s in {each}" for each in PRECISIONS)
    order = " / ".join(PRECISIONS)
    headings = f"convoy, {order}", f"PyTorch, {order}", "ratio in f32", "best over best", "share of peak"
    start_table("network", "batch", *headings, peer=f"a peak of {peaks}, {PYTORCH} (c is compiled), samples/s")
    # A process for each network, so that none inherits another's heap or compiled code.
    command = sys.executable, __file__, *sys.argv[1:], "--race"
    ratios = [print_race(name, run(*command, name)) for name in options.network or ZOO]
    print_row("geometric mean", "", "", "", *(f"{statistics.geometric_mean(each):.2f}" for each in zip(*ratios)), "")


if __name__ == "__main__":
    main()
