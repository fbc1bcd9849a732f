"""Times this build's training beside that of another build of convoy, in turns, to show what a change costs.

Both builds run the same commands, on one process, on two ranks, and with --link on two test hosts of one core each.
Each first has a run that is not timed. A ratio above 1 means that this build is faster.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from convoy_side import FROM_ONNX, PRESETS, prepare
from harness import TEAMS, median_rate, print_row, ratio_and_range, start_table, take_turns
from hosts import LINKS, link_name, on_two_hosts
from tiny import parse_options

NAMES = (*PRESETS, *FROM_ONNX)
Launch = Callable[..., dict[str, Any]]


def rate_of(launch: Launch, convoy: str, arguments: list[object]) -> float:
    return float(launch(convoy, *arguments)["samples_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench builds", description=__doc__)
    parser.add_argument("other", help="an earlier build's `convoy`")
    parser.add_argument("--workload", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--link", action="append", choices=LINKS, help="time two hosts instead; may be repeated")
    parser.add_argument("--flags", default="", help="further options of train, as one word")
    parser.add_argument("--seconds", type=float, default=2, help="least length of each run (default: 2)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="convoy --workload mlp --seconds 0.05 --turns 1")

    launches: dict[str, Launch] = {link_name(link): partial(on_two_hosts, link) for link in options.link or ()}
    start_table("workload", "on", "this build, samples/s", "the other, samples/s", "ratio", "range")
    for workload in options.workload or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            # The other build makes the shards, since a build reads those of earlier ones only.
            with patch.dict(os.environ, PATH=f"{Path(options.other).parent}:{os.environ['PATH']}"):
                training = prepare(workload, Path(scratch))
            steps = training.steps_in(options.seconds)
            _, *arguments = training.command(steps, "--quiet", *options.flags.split())
            for name, launch in (launches or {str(team): team.run for team in TEAMS}).items():
                sides = [partial(rate_of, launch, convoy, arguments) for convoy in ("convoy", options.other)]
                ours, theirs = (rates[1:] for rates in take_turns(1 + options.turns, *sides))
                print_row(workload, name, median_rate(ours), median_rate(theirs), *ratio_and_range(ours, theirs))


if __name__ == "__main__":
    main()
