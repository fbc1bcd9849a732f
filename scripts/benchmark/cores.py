"""Times training on 1, 2, 4 and up to all cores, beside PyTorch on the same cores.

Each side uses one process, and for PyTorch the better memory format in eager mode, with a tuned malloc. The batch stays
the same as the cores grow. A speed-up is over the same side's rate on the fewest cores. Hardware threads count as
cores, and a core gets its second thread only when all have one.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from convoy_side import FROM_ONNX, PRESETS, Training, prepare
from harness import CORES, Team, median_rate, print_row, ratio_and_range, siblings_of, start_table, take_turns
from peer import layouts_for
from pytorch_side import PYTORCH, TUNED_MALLOC
from tiny import parse_options

NAMES = (*PRESETS, *FROM_ONNX)
USUAL = ("mlp", "cnn", "resnet18", "resnet50", "vgg11")


def usual_counts() -> list[int]:
    return sorted({*(2**power for power in range(len(CORES).bit_length())), len(CORES)})


def rate_on(count: int, *command: object) -> float:
    cores = sorted(CORES, key=lambda core: siblings_of(core).index(core))[:count]
    pinned = "taskset", "--cpu-list", ",".join(map(str, cores))
    return float(Team(1, count).run(*pinned, *command)["samples_per_second"])


def compare(workload: str, training: Training, count: int, options: argparse.Namespace) -> list[tuple[float, ...]]:
    def pytorch_rate(layout: str) -> float:
        peer = "env", TUNED_MALLOC, sys.executable, Path(__file__).with_name("peer.py")
        return rate_on(count, *peer, workload, "--seconds", options.seconds, "--layout", layout)

    steps = training.steps_in(options.seconds, Team(1, count))
    layouts = layouts_for(workload)
    best = max(layouts, key=pytorch_rate) if len(layouts) > 1 else layouts[0]
    return take_turns(
        options.turns, lambda: rate_on(count, *training.command(steps, "--quiet")), lambda: pytorch_rate(best)
    )


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench cores", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: five of them)")
    parser.add_argument(
        "--cores", action="append", type=int, choices=range(1, len(CORES) + 1), metavar="N", help="may be repeated"
    )
    parser.add_argument("--seconds", type=float, default=2, help="least length of each run (default: 2)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    options = parse_options(parser, tiny="--workload mlp --cores 1 --seconds 0.05 --turns 1")

    rates = "convoy samples/s", "speed-up", "PyTorch samples/s", "speed-up"
    start_table("workload", "cores", *rates, "ratio", "range", peer=PYTORCH)
    for workload in options.workload or USUAL:
        with tempfile.TemporaryDirectory() as scratch:
            training = prepare(workload, Path(scratch))
            firsts: list[float] = []
            for count in sorted(options.cores or usual_counts()):
                sides = compare(workload, training, count, options)
                firsts = firsts or [statistics.median(side) for side in sides]
                cells = (
                    cell
                    for side, first in zip(sides, firsts)
                    for cell in (median_rate(side), f"{statistics.median(side) / first:.2f}")
                )
                print_row(workload, count, *cells, *ratio_and_range(*sides))


if __name__ == "__main__":
    main()
