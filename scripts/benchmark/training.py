"""Times convoy's training beside PyTorch's, and prints the ratios of their samples per second.

The two take turns, because a machine's speed drifts: each ratio is of two runs made one after the other, and the
table gives the median and the range. convoy's figure is the mean of a whole run, with reading and preprocessing its
shards. PyTorch's is its median step, on batches that are ready in memory, at its best settings (see peer.py).
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workloads import WORKLOADS

PEER = Path(__file__).with_name("peer.py")
CONVOY_MODELS = {"mlp": "mlp:256,256,256:elu", "cnn": "cnn"}
TRIAL_STEPS = 30


@dataclass(frozen=True)
class Contest:
    workload: str
    ranks: int
    threads: int  # of each rank

    def run(self, *command: object) -> dict[str, Any]:
        launcher = ["mpirun", "-np", str(self.ranks), "--bind-to", "none", "--oversubscribe"] * (self.ranks > 1)
        words = launcher + [str(word) for word in (*command, "--threads", self.threads)]
        output = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
        result: dict[str, Any] = json.loads(output[output.index("{") :])  # after Gloo's greetings
        return result

    def run_convoy(self, folder: Path, steps: int) -> dict[str, Any]:
        return self.run(
            "convoy", "train", "--data", folder / self.workload, "--model", CONVOY_MODELS[self.workload],
            "--batch-size", WORKLOADS[self.workload].batch_size, "--steps", steps, "--schedule", "constant",
            "--device", "cpu", "--keep", 0, "-o", folder / "run", "--force", "--json", "--quiet",
        )  # fmt: skip

    def run_pytorch(self, seconds: float) -> dict[str, Any]:
        return self.run(sys.executable, PEER, self.workload, "--seconds", seconds)


def shard_workload(workload: str, folder: Path) -> None:
    inputs, targets = WORKLOADS[workload].data()
    np.save(folder / "inputs.npy", inputs.numpy())
    np.save(folder / "targets.npy", targets.numpy())
    option = "--regress-file" if targets.is_floating_point() else "--label-file"
    command = ["convoy", "shard", "inputs.npy", option, "targets.npy", "-o", workload, "--quiet"]
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)


def table_row(contest: Contest, folder: Path, seconds: float, turns: int) -> list[str]:
    trial_rate = contest.run_convoy(folder, TRIAL_STEPS)["samples_per_second"]
    steps = max(TRIAL_STEPS, round(seconds * trial_rate / WORKLOADS[contest.workload].batch_size))
    pairs = [(contest.run_convoy(folder, steps), contest.run_pytorch(seconds)) for _ in range(turns)]
    ratios = [ours["samples_per_second"] / theirs["samples_per_second"] for ours, theirs in pairs]

    def medians(key: str) -> list[str]:
        return [f"{statistics.median(run[key] for run in side):,.0f}" for side in zip(*pairs)]

    return [
        contest.workload,
        f"{contest.ranks} x {contest.threads}",
        *medians("samples_per_second"),
        f"{statistics.median(ratios):.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        " / ".join(medians("peak_rss_mb")),
    ]


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "unknown processor")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("--workload", action="append", choices=CONVOY_MODELS, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=3, help="length of each run (default: 3)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parser.parse_args()

    cores = len(os.sched_getaffinity(0))
    headings = ["workload", "ranks x threads", "convoy samples/s", "PyTorch samples/s", "ratio", "range", "peak MB"]
    print(f"{processor_name()}, {cores} cores, PyTorch {sys.modules['torch'].__version__}\n")
    print("| " + " | ".join(headings) + " |\n|" + "|".join("-" * (len(heading) + 2) for heading in headings) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in options.workload or CONVOY_MODELS:
            shard_workload(workload, Path(scratch))
            for ranks in (1, 2):
                contest = Contest(workload, ranks, max(1, cores // ranks))
                cells = table_row(contest, Path(scratch), options.seconds, options.turns)
                print(
                    "| " + " | ".join(cell.rjust(len(name)) for cell, name in zip(cells, headings)) + " |", flush=True
                )


if __name__ == "__main__":
    main()
