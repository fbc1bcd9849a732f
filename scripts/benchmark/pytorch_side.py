"""Finds PyTorch's best way to run a job: one process or DistributedDataParallel, eager or compiled, either layout."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from harness import ONE_PROCESS, TWO_RANKS, Team
from peer import LAYOUTS, Trainer, layouts_for
from workloads import Workload

PYTORCH = f"PyTorch {torch.__version__}"
# glibc gives large tensors back to the system after every step, and faulting them in again can halve PyTorch's speed.
# With this it keeps them, in huge pages.
TUNED_MALLOC = f"GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}:glibc.malloc.hugetlb=1"


def tune_malloc() -> None:
    """Starts this script again with TUNED_MALLOC, unless it has that. Its children get the usual malloc."""
    name, value = TUNED_MALLOC.split("=", 1)
    if os.environ.pop(name, None) != value:
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, name: value})


def best_trainer(workload: Workload, precision: str, trial_seconds: float, is_eager: bool) -> tuple[Trainer, bool]:
    """The fastest way in this process, and whether it is compiled."""

    def seconds(trainer: Trainer) -> float:
        return trainer.step_seconds(trial_seconds)

    layouts = list(LAYOUTS) if workload.data(1)[0].dim() >= 4 else ["contiguous"]
    trainers = {layout: Trainer(workload, layout, precision) for layout in layouts}
    layout = min(layouts, key=lambda each: seconds(trainers[each]))
    if is_eager:
        return trainers[layout], False
    ways = (trainers[layout], False), (Trainer(workload, layout, precision, is_compiled=True), True)
    return min(ways, key=lambda way: seconds(way[0]))


@dataclass(frozen=True)
class Way:
    team: Team
    layout: str
    is_compiled: bool = False
    tunes_malloc: bool = True

    def __str__(self) -> str:
        return f"{self.team}, {self.layout}" + ", compiled" * self.is_compiled

    def run(self, script: str, *arguments: object) -> dict[str, Any]:
        flags = ["--layout", self.layout] + ["--compile"] * self.is_compiled
        python = ["env", TUNED_MALLOC] * self.tunes_malloc + [sys.executable]
        return self.team.run(*python, Path(__file__).with_name(script), *arguments, *flags)


def add_search_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--eager", action="store_true", help="leave out torch.compile, which takes minutes")
    group.add_argument("--no-search", action="store_true", help="take PyTorch's first way, which may not be its best")
    group.add_argument(
        "--every-way", action="store_true", help="try all of PyTorch's combinations, not only the likely"
    )


def best_way(workload: str, speed_of: Callable[[Way], float], options: argparse.Namespace) -> Way:
    """Settles the layout in one process, then the team, then compiling. Inductor keeps its work for later runs."""
    if options.no_search:
        return Way(ONE_PROCESS, layouts_for(workload)[0])
    speeds: dict[Way, float] = {}

    def likely_ways() -> list[Way]:
        return list(speeds) if options.every_way else [max(speeds, key=speeds.__getitem__)]

    for layout in layouts_for(workload):
        speeds[Way(ONE_PROCESS, layout)] = speed_of(Way(ONE_PROCESS, layout))
    for way in [replace(way, team=TWO_RANKS) for way in likely_ways()]:
        speeds[way] = speed_of(way)
    # Compiling gains more in one process, so that is tried even where two eager ranks lead.
    eager_ways = dict.fromkeys(each for way in likely_ways() for each in (way, replace(way, team=ONE_PROCESS)))
    for way in [replace(way, is_compiled=True) for way in eager_ways if not options.eager]:
        try:
            speeds[way] = speed_of(way)
        except subprocess.CalledProcessError:
            print(f"PyTorch failed on {workload} ({way}), so that way is left out")
    return max(speeds, key=speeds.__getitem__)
