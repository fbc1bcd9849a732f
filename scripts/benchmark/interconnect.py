"""Times the cnn on two test hosts of one core each, beside what each strategy is to beat, in turns.

PyTorch is DistributedDataParallel over Gloo, in the faster of its layouts, and compiled if that is faster.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from convoy_side import Training, prepare
from harness import median_rate, print_row, ratio_and_range, start_table, take_turns
from hosts import link_name, on_one_host, on_two_hosts, second_host_at_half_speed
from peer import LAYOUTS
from pytorch_side import PYTORCH, TUNED_MALLOC
from tiny import IS_TINY, parse_options, sized

Side = Callable[[], float]

AVERAGE = ("--sync", "average", "--sync-every", 256, "--compress", "bf16")
CONTESTS = ("exact", "powersgd", "average", "async")


def convoy_on(link: str, training: Training, steps: int, *flags: object) -> Side:
    command = training.command(sized(steps, tiny=4), "--threads", 1, "--quiet", *flags)
    return lambda: float(on_two_hosts(link, *command)["samples_per_second"])


def pytorch_on(link: str, may_compile: bool, *flags: object) -> Side:
    def rate(way: tuple[str, ...]) -> float:
        peer = ("env", TUNED_MALLOC, sys.executable, Path(__file__).with_name("peer.py"), "cnn", "--threads", 1)
        return float(on_two_hosts(link, *peer, *way, *flags)["samples_per_second"])

    if IS_TINY:
        return lambda: rate(("--layout", "contiguous", "--seconds", "0"))

    rates: dict[tuple[str, ...], float] = {("--layout", layout): rate(("--layout", layout)) for layout in LAYOUTS}
    if may_compile:
        compiled = (*max(rates, key=rates.__getitem__), "--compile")
        rates[compiled] = rate(compiled)
    return lambda: rate(max(rates, key=rates.__getitem__))


def compare(name: str, link: str, rival: str, ours: Side, theirs: Side, turns: int) -> None:
    our_rates, their_rates = take_turns(turns, ours, theirs)
    rates = (median_rate(our_rates), rival, median_rate(their_rates))
    print_row(name, link_name(link), *rates, *ratio_and_range(our_rates, their_rates))


def hold(contest: str, training: Training, options: argparse.Namespace) -> None:
    if contest == "exact":
        sides = convoy_on("1gbit", training, 300), pytorch_on("1gbit", not options.eager)
        compare("exact", "1gbit", "PyTorch", *sides, options.turns)
    elif contest == "powersgd":
        ours = convoy_on("100mbit", training, 600, "--compress", "powersgd:4")
        theirs = pytorch_on("100mbit", not options.eager, "--powersgd", 4)
        compare("`powersgd:4`", "100mbit", "PyTorch's hook", ours, theirs, options.turns)
    elif contest == "average":
        alone = training.command(sized(512, tiny=4), "--threads", 1, "--quiet")
        sides = convoy_on("100mbit", training, 1400, *AVERAGE), lambda: on_one_host(*alone)["samples_per_second"]
        compare("`average`, 256, `bf16`", "100mbit", "one host", *sides, options.turns)
    else:
        steady = "--sync", "async", "--staleness", "16"  # the default's final bound, from the first step
        sides = convoy_on("none", training, 600, *steady), convoy_on("none", training, 400)
        name = "`async`, `--staleness 16`, one host at half speed"
        with second_host_at_half_speed():
            compare(name, "none", "`allreduce`", *sides, options.turns)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench interconnect", description=__doc__)
    parser.add_argument("--contest", action="append", choices=CONTESTS, help="may be repeated (default: all)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parse_options(parser, tiny="--contest exact --contest average --contest async --turns 1 --eager")

    start_table("strategy", "link", "samples/s", "against", "samples/s", "ratio", "range", peer=PYTORCH)
    with tempfile.TemporaryDirectory() as scratch:
        training = prepare("cnn", Path(scratch))
        for contest in options.contest or CONTESTS:
            hold(contest, training, options)


if __name__ == "__main__":
    main()
