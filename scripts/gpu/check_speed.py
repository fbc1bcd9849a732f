"""convoy beside PyTorch on one GPU. They take turns, and each ratio is of two runs made one after the other."""

import importlib.util
import math
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checklist import Checklist, Finished, Skip, require
from gpus import Gpus

PEER = Path(__file__).resolve().parents[1] / "benchmark/peer.py"
MLP_TARGET_SECONDS = 3


@dataclass(frozen=True)
class Race:
    """convoy's side of a workload in benchmark/workloads.py."""

    workload: str
    options: str
    precision: str
    samples: int
    batch_size: int
    epochs: int
    device: str = "cuda"
    turns: int = 3
    peer_seconds: float = 3

    def shard(self, checks: Checklist) -> None:
        random = np.random.default_rng(0)
        if self.workload == "mlp":
            inputs = random.random((self.samples, 6), np.float32)
            option, targets = "--regress-file", np.sin(inputs.sum(axis=1))
        else:
            inputs = random.integers(256, size=(self.samples, 3, 224, 224), dtype=np.uint8)
            option, targets = "--label-file", np.arange(self.samples) % 1000
        np.save(checks.folder / "inputs.npy", inputs)
        np.save(checks.folder / "targets.npy", targets)
        checks.run("convoy", "shard", "inputs.npy", option, "targets.npy", "-o", self.workload, "--force")

    def run_convoy(self, checks: Checklist) -> Finished:
        finished = checks.run(
            "convoy", "train", "--data", self.workload, *self.options.split(), "--batch-size", self.batch_size,
            "--epochs", self.epochs, "--device", self.device, "--precision", self.precision,
            "-o", f"{self.workload}-run", "--force", "--json", "--quiet",
        )  # fmt: skip
        result = finished.json()
        require(result["samples"] == self.samples * self.epochs, f"it trained on only {result['samples']} samples")
        require(result["loss"] is not None and math.isfinite(result["loss"]), f"its loss was {result['loss']}")
        return finished

    def run_pytorch(self, checks: Checklist) -> float:
        finished = checks.run(
            sys.executable, PEER, self.workload, "--device", self.device, "--precision", self.precision,
            "--batch-size", self.batch_size, "--seconds", self.peer_seconds,
        )  # fmt: skip
        return float(finished.json()["samples_per_second"])


MLP = Race("mlp", "--model mlp:256,256,256:elu", "f32", samples=20_000, batch_size=64, epochs=100)
# As in PyTorch, batch norm is over the whole batch.
RESNET50 = Race(
    "resnet50",
    "--model resnet50 --optimizer sgd --bn-group 256 --keep 0",
    "bf16",
    samples=2048,
    batch_size=256,
    epochs=8,
)


def need_real_gpu(gpus: Gpus) -> None:
    if gpus.is_stand_in:
        raise Skip("the stand-in is no GPU, so there is nothing to time")


def need_pytorch(checks: Checklist, race: Race) -> None:
    cure = "name another Python in CONVOY_PYTORCH_PYTHON"
    for package in ("torch", "torchvision") if race.workload == "resnet50" else ("torch",):
        if importlib.util.find_spec(package) is None:
            raise Skip(f"{sys.executable} has no {package}; {cure}")
    ask = "import torch; print(torch.version.cuda)"
    if race.device == "cuda" and checks.run(sys.executable, "-c", ask).stdout.strip() == "None":
        raise Skip(f"the PyTorch of {sys.executable} was built without CUDA; {cure}")


def mlp_wall_time(checks: Checklist, gpus: Gpus, race: Race) -> str:
    need_real_gpu(gpus)
    race.shard(checks)
    seconds = [race.run_convoy(checks).seconds for _ in range(race.turns)]
    return require(
        statistics.median(seconds) < MLP_TARGET_SECONDS,
        f"the whole command takes {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f}); "
        f"the target is under {MLP_TARGET_SECONDS} s",
    )


def beside_pytorch(checks: Checklist, gpus: Gpus, race: Race) -> str:
    need_real_gpu(gpus)
    gpus.need_precision(race.precision)
    need_pytorch(checks, race)
    race.shard(checks)
    pairs = [
        (race.run_convoy(checks).json()["samples_per_second"], race.run_pytorch(checks)) for _ in range(race.turns)
    ]
    ratios = [ours / theirs for ours, theirs in pairs]
    ours, theirs = (statistics.median(side) for side in zip(*pairs))
    return require(
        statistics.median(ratios) >= 1,
        f"{ours:,.0f} samples/s against PyTorch's {theirs:,.0f}, without start-up: a ratio of "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}); the target is at least 1",
    )


def run(checks: Checklist, gpus: Gpus) -> None:
    checks.check("100 epochs of the MLP", mlp_wall_time, gpus, MLP)
    checks.check("the MLP beside PyTorch", beside_pytorch, gpus, MLP)
    checks.check("resnet50 in bf16 beside PyTorch", beside_pytorch, gpus, RESNET50)
