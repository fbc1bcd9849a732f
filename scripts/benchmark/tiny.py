"""Under `scripts/bench --tiny`, a benchmark takes one small turn, which shows only that the benchmark still runs."""

import argparse
import os
import sys
from typing import TypeVar

# A variable, so that the processes that a benchmark starts are tiny too.
IS_TINY = os.environ.get("CONVOY_BENCH_TINY") == "1"

Size = TypeVar("Size")


def sized(usual: Size, *, tiny: Size) -> Size:
    return tiny if IS_TINY else usual


def parse_options(parser: argparse.ArgumentParser, *, tiny: str) -> argparse.Namespace:
    """`tiny` has the options of a tiny turn. The command line's own options come after them."""
    return parser.parse_args([*sized("", tiny=tiny).split(), *sys.argv[1:]])
