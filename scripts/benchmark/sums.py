"""Times convoy's sum beside MPI_Allreduce, in turns: between two ranks of this host, and between two test hosts.

Each side counts with its best time at each size: the time of a short message differs by half from one job to the next.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import print_row, run, start_table, take_turns
from hosts import BYTES_PER_SECOND, LINKS, link_name, on_two_hosts
from tiny import parse_options, sized

SHARED = "shared"
LARGEST = sized(8 << 20, tiny=128 << 10)


def sweep(launch: Callable[..., dict[str, Any]], algorithm: str, link: str) -> dict[int, float]:
    """Microseconds by size. Short sums need more calls to be timed."""
    times: dict[int, float] = {}
    for first, last, calls in ((8, 32 << 10, 200), (128 << 10, LARGEST, 3 if link == "100mbit" else 20)):
        sizes = ("-b", first, "-e", last, "-f", 4, "-n", calls, "-w", calls // 3)
        results = launch("convoy", "allreduce-bench", *sizes, "--algorithm", algorithm, "--json", "--quiet")["results"]
        times |= {row["bytes"]: row["time_us"] for row in results}
    return times


def compare(link: str, turns: int) -> list[str]:
    launch = partial(run, "mpirun", "-np", 2) if link == SHARED else partial(on_two_hosts, link)
    ours, theirs = (
        {size: min(times[size] for times in side) for size in side[0]}
        for side in take_turns(turns, lambda: sweep(launch, "auto", link), lambda: sweep(launch, "mpi", link))
    )
    ratios = {size: theirs[size] / ours[size] for size in ours}
    worst = min(ratios, key=ratios.__getitem__)

    def at_largest(times: dict[int, float]) -> str:
        rate = LARGEST / times[LARGEST] * 1e6
        return f"{rate / 1e6:,.1f}" + (f" ({rate / BYTES_PER_SECOND[link]:.0%})" if link in BYTES_PER_SECOND else "")

    name = "shared memory" if link == SHARED else link_name(link)
    return [name, at_largest(ours), at_largest(theirs), f"{ratios[8]:.2f}", f"{ratios[worst]:.2f} at {worst:,} B"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench sums", description=__doc__)
    parser.add_argument("--link", action="append", choices=(*LINKS, SHARED), help="may be repeated (default: all)")
    parser.add_argument("--turns", type=int, default=9, help="runs of each side (default: 9)")
    options = parse_options(parser, tiny="--link 1gbit --link shared --turns 1")

    start_table("link", "convoy at 8 MB, MB/s", "MPI", "ratio at 8 B", "worst ratio")
    for link in options.link or (*LINKS, SHARED):
        print_row(*compare(link, options.turns))


if __name__ == "__main__":
    main()
