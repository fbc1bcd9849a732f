"""What the benchmarks share: running commands on the cores, taking turns, and printing tables."""

import argparse
import atexit
import gzip
import json
import math
import os
import resource
import shutil
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tiny import IS_TINY

CORES = sorted(os.sched_getaffinity(0))
FASHION = "/usr/share/datasets/fashion-mnist"
MPIRUN = ("mpirun", "--oversubscribe")

Result = TypeVar("Result")


def run(*command: object) -> dict[str, Any]:
    """The JSON object that the command prints."""
    output = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    result: dict[str, Any] = json.loads(output[output.index("{") :])  # after Gloo's greetings
    return result


def convoy(*arguments: object) -> dict[str, Any]:
    return run("convoy", *arguments, "--json", "--quiet")


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float  # never under this script's own, which the child starts as
    output: str


def cost_of(*command: object, folder: Path | None = None) -> Cost:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, output)


def times_of(job: Callable[[], object]) -> tuple[float, float]:
    """The seconds on the clock, and the processor seconds of this process and its children."""

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = clocks()
    job()
    end = clocks()
    return end[0] - start[0], end[1] - start[1]


def first_samples(source: str, count: int = 256) -> Path:
    """A temporary folder of Fashion-MNIST's four files, each cut to `count` samples."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for path in Path(source).glob("*-ubyte.gz"):
        with gzip.open(path) as file:
            magic = file.read(4)
            _, *shape = struct.unpack(f">{magic[3]}I", file.read(4 * magic[3]))
            content = magic + struct.pack(f">{magic[3]}I", count, *shape) + file.read(count * math.prod(shape))
        (folder / path.name).write_bytes(gzip.compress(content))
    return folder


def add_fashion_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=first_samples if IS_TINY else Path, default=FASHION, help="(default: %(default)s)"
    )


def shard_fashion(source: Path, split: str, *options: object) -> None:
    """`split` is train or t10k."""
    images, labels = (source / f"{split}-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1"))
    convoy("shard", images, "--label-file", labels, *options)


def shard_all_fashion(source: Path, folder: Path) -> None:
    """Into the data sets train and t10k."""
    for split in ("train", "t10k"):
        shard_fashion(source, split, "-o", folder / split)


@dataclass(frozen=True)
class Team:
    """A way to use the cores."""

    ranks: int
    threads: int  # of each rank

    def __str__(self) -> str:
        return f"{self.ranks} x {self.threads}"

    def run(self, *command: object) -> dict[str, Any]:
        launcher = (*MPIRUN, "-np", self.ranks) if self.ranks > 1 else ()
        return run(*launcher, *command, "--threads", self.threads)


ONE_PROCESS = Team(1, len(CORES))
TWO_RANKS = Team(2, max(1, len(CORES) // 2))
TEAMS = (ONE_PROCESS, TWO_RANKS)


def siblings_of(core: int) -> list[int]:
    """The hardware threads of the same core that this process may use."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return [other for other in CORES if len({Path(topology.format(each)).read_text() for each in (core, other)}) == 1]


def two_cores() -> list[int]:
    """Not two hardware threads of one core."""
    cores = [core for core in CORES if siblings_of(core)[-1] == core]
    if len(cores) < 2:
        raise SystemExit("this benchmark needs two cores, and has one")
    return cores[:2]


def take_turns(turns: int, *sides: Callable[[], Result]) -> list[tuple[Result, ...]]:
    """Each side's results. They alternate, because a machine's speed drifts."""
    return list(zip(*([side() for side in sides] for _ in range(turns))))


def median_and_range(values: Sequence[float]) -> list[str]:
    return [f"{statistics.median(values):.2f}", f"{min(values):.2f} to {max(values):.2f}"]


def ratio_and_range(numerators: Sequence[float], denominators: Sequence[float]) -> list[str]:
    """Each ratio is of one turn's runs."""
    return median_and_range([above / below for above, below in zip(numerators, denominators)])


def median_rate(rates: Sequence[float]) -> str:
    median = statistics.median(rates)
    return f"{median:,.0f}" if median >= 100 else f"{median:.1f}"


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "unknown processor")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def start_table(*headings: str, peer: str = "") -> None:
    """In Markdown, under a line that names the machine."""
    print(f"{processor_name()}, {len(CORES)} cores{peer and ', '}{peer}\n")
    print_row(*headings)
    print("|---" * len(headings) + "|", flush=True)
