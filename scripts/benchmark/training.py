"""Times convoy's training beside PyTorch's, and prints the ratios of their samples per second.

Each side first tries its ways of using the cores: one process or two ranks, and for PyTorch eager or compiled. The best
of each then take turns, because a machine's speed drifts: each ratio is of two runs made one after the other, and the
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
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workloads import WORKLOADS, sgd

PEER = Path(__file__).with_name("peer.py")
CONVOY_MODELS = {
    "mlp": "mlp:256,256,256:elu",
    "cnn": "cnn",
    "resnet20": "resnet20",
    "resnet18": "resnet18",
    "resnet50-32": "resnet50",
}
LEAST_STEPS = 4


@dataclass(frozen=True)
class Contest:
    workload: str
    ranks: int
    threads: int  # of each rank
    is_compiled: bool = False  # for PyTorch

    def __str__(self) -> str:
        return f"{self.ranks} x {self.threads}" + ", compiled" * self.is_compiled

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
            "--optimizer", "sgd" if WORKLOADS[self.workload].optimizer is sgd else "adam",
            "--device", "cpu", "--keep", 0, "-o", folder / "run", "--force", "--json", "--quiet",
        )  # fmt: skip

    def run_pytorch(self, seconds: float) -> dict[str, Any]:
        return self.run(sys.executable, PEER, self.workload, "--seconds", seconds, *["--compile"] * self.is_compiled)


def shard_workload(workload: str, folder: Path) -> None:
    inputs, targets = WORKLOADS[workload].data()
    np.save(folder / "inputs.npy", inputs.numpy())
    np.save(folder / "targets.npy", targets.numpy())
    option = "--regress-file" if targets.is_floating_point() else "--label-file"
    command = ["convoy", "shard", "inputs.npy", option, "targets.npy", "-o", workload, "--quiet"]
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)


def table_row(contests: list[Contest], folder: Path, options: argparse.Namespace) -> list[str]:
    workload, seconds = contests[0].workload, options.seconds
    trial_rate = contests[0].run_convoy(folder, LEAST_STEPS)["samples_per_second"]
    batch_size = WORKLOADS[workload].batch_size
    if trial_rate > LEAST_STEPS * batch_size:  # so quick that starting counted for much
        trial_rate = contests[0].run_convoy(folder, round(trial_rate / batch_size))["samples_per_second"]
    steps = max(LEAST_STEPS, round(seconds * trial_rate / batch_size))
    our_best = max(contests, key=lambda contest: contest.run_convoy(folder, steps)["samples_per_second"])
    compiled = [] if options.eager else [replace(contest, is_compiled=True) for contest in contests]
    their_best = max(contests + compiled, key=lambda contest: contest.run_pytorch(seconds)["samples_per_second"])
    pairs = [(our_best.run_convoy(folder, steps), their_best.run_pytorch(seconds)) for _ in range(options.turns)]
    ratios = [ours["samples_per_second"] / theirs["samples_per_second"] for ours, theirs in pairs]

    def medians(key: str) -> list[str]:
        return [f"{statistics.median(run[key] for run in side):,.0f}" for side in zip(*pairs)]

    return [
        workload,
        *(f"{rate} ({best})" for rate, best in zip(medians("samples_per_second"), (our_best, their_best))),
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
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parser.parse_args()

    cores = len(os.sched_getaffinity(0))
    headings = ["workload", "convoy samples/s", "PyTorch samples/s", "ratio", "range", "peak MB"]
    print(f"{processor_name()}, {cores} cores, PyTorch {sys.modules['torch'].__version__}\n")
    print("| " + " | ".join(headings) + " |\n|" + "|".join("-" * (len(heading) + 2) for heading in headings) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in options.workload or CONVOY_MODELS:
            shard_workload(workload, Path(scratch))
            contests = [Contest(workload, ranks, max(1, cores // ranks)) for ranks in (1, 2)]
            print("| " + " | ".join(table_row(contests, Path(scratch), options)) + " |", flush=True)


if __name__ == "__main__":
    main()
