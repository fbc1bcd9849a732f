"""Times convoy's training beside PyTorch's, and prints the ratios of their samples per second, and their memory.

Each side first tries its ways of using the cores: one process or two ranks, and for PyTorch either memory format, and
the best of those compiled. The best of each then take turns, because a machine's speed drifts: each ratio is of two
runs made one after the other, and the table gives the median and the range. convoy's figure is the mean of a whole
run, with its first step, and with reading and preprocessing its shards. PyTorch's is its median step, on batches that
are ready in memory, at its best settings (see peer.py) and with a tuned malloc.

The share of the peak counts the FLOPs of the direct algorithm, and the peak is the best that `train --profile` finds in
several tries. Peak memory is that of one process on each side: convoy's, then PyTorch's in eager mode, with the plain
malloc and the memory format that need less.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from convoy_side import FROM_ONNX, PRESETS, peak_flops, prepare
from harness import ONE_PROCESS, TEAMS, median_rate, print_row, ratio_and_range, start_table, take_turns
from peer import layouts_for
from pytorch_side import PYTORCH, Way, add_search_options, best_way
from tiny import parse_options

NAMES = (*PRESETS, *FROM_ONNX)


def table_row(workload: str, folder: Path, options: argparse.Namespace) -> list[str]:
    def pytorch_rate(way: Way) -> float:
        return float(way.run("peer.py", workload, "--seconds", options.seconds)["samples_per_second"])

    training = prepare(workload, folder)
    steps = training.steps_in(options.seconds)
    our_trials = {team: training.run(team, steps) for team in TEAMS}
    team = max(TEAMS, key=lambda team: our_trials[team]["samples_per_second"])
    flops = training.run(ONE_PROCESS, 1, "--dry-run")["training_flops"]

    way = best_way(workload, pytorch_rate, options)
    our_peak = our_trials[ONE_PROCESS]["peak_rss_mb"]
    frugal_ways = [Way(ONE_PROCESS, layout, tunes_malloc=False) for layout in layouts_for(workload)]
    their_peak = min(each.run("peer.py", workload, "--seconds", 0)["peak_rss_mb"] for each in frugal_ways)

    ours, theirs = take_turns(options.turns, lambda: training.rate(team, steps), lambda: pytorch_rate(way))
    return [
        workload,
        f"{median_rate(ours)} ({team})",
        f"{median_rate(theirs)} ({way})",
        *ratio_and_range(ours, theirs),
        f"{flops * statistics.median(ours) / peak_flops('f32'):.0%}",
        f"{our_peak:,} / {their_peak:,} = {our_peak / their_peak:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=3, help="least length of each run (default: 3)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    add_search_options(parser)
    options = parse_options(parser, tiny="--workload mlp --seconds 0.05 --turns 1 --eager")

    headings = "workload", "convoy samples/s", "PyTorch samples/s", "ratio", "range", "share of peak", "peak MiB"
    start_table(*headings, peer=f"a peak of {peak_flops('f32') / 1e9:.0f} GFLOP/s, {PYTORCH}")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            print_row(*table_row(workload, Path(scratch), options))


if __name__ == "__main__":
    main()
