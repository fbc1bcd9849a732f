"""convoy's side of the workloads in workloads.py: their data sets, their models and their `train` commands."""

import tempfile
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness import ONE_PROCESS, Team, convoy, run
from tiny import sized
from workloads import WORKLOADS, Workload, sgd

PRESETS = {"mlp": "mlp:256,256,256:elu", **{name: name for name in ("cnn", "resnet20", "resnet18", "resnet50")}}
FROM_ONNX = ("vgg11", "mobilenet_v2")
PRECISIONS = ("f32", "bf16") if " avx512_bf16" in Path("/proc/cpuinfo").read_text() else ("f32",)
HAS_AMX = " amx_bf16" in Path("/proc/cpuinfo").read_text()
PEAK_TRIES = sized(10, tiny=1)  # a virtual machine's cores are at times two threads of one
LEAST_STEPS = sized(6, tiny=1)  # convoy's rate is a mean that includes its first step, which is slower


@dataclass(frozen=True)
class Training:
    data: Path
    options: tuple[object, ...]
    run_name: str = "run"

    @property
    def run_folder(self) -> Path:
        return self.data.with_name(self.run_name)

    def command(self, steps: int, *flags: object) -> list[object]:
        return [
            "convoy", "train", "--data", self.data, *self.options, "--steps", steps, "--schedule", "constant",
            "--device", "cpu", "--keep", 0, "-o", self.run_folder, "--force", "--json", *flags,
        ]  # fmt: skip

    def run(self, team: Team, steps: int, *flags: object) -> dict[str, Any]:
        return team.run(*self.command(steps, "--quiet", *flags))

    def rate(self, team: Team, steps: int, *flags: object) -> float:
        return float(self.run(team, steps, *flags)["samples_per_second"])

    def warm_rate(self, team: Team, steps: int, *flags: object) -> float:
        """The mean rate after the first step."""
        profile = self.run(team, 1 + steps, "--profile", *flags)["profile"]
        return float(profile["samples"] / profile["seconds"])

    def steps_in(self, seconds: float, team: Team = ONE_PROCESS) -> int:
        """About so many steps last that long."""
        steps = 1
        while True:
            result = self.run(team, steps)
            taken: float = result["samples"] / result["samples_per_second"]
            if taken >= seconds / 5:
                return max(LEAST_STEPS, round(steps * seconds / taken))
            steps = round(steps * seconds / 3 / taken) + 1


def shard_arrays(inputs: Any, targets: Any, data: Path, *options: object) -> Path:
    """Images and volumes have their channels first."""
    files = data.with_name("inputs.npy"), data.with_name("targets.npy")
    np.save(files[0], inputs)
    np.save(files[1], targets)
    option = "--regress-file" if np.issubdtype(targets.dtype, np.floating) else "--label-file"
    layout = {4: ["--layout", "nchw"], 5: ["--layout", "ncdhw"]}.get(inputs.ndim, [])
    convoy("shard", files[0], option, files[1], *layout, *options, "-o", data)
    for file in files:
        file.unlink()
    return data


def export_for_training(network: torch.nn.Module, example: torch.Tensor, path: Path) -> Path:
    """With its batch norms and dropout, as convoy-onnx(7) says."""
    with warnings.catch_warnings(action="ignore"):  # that this exporter is the older one
        mode = torch.onnx.TrainingMode.TRAINING
        torch.onnx.export(network, (example,), path, dynamo=False, do_constant_folding=False, training=mode)
    return path


def prepare(name: str, folder: Path) -> Training:
    return prepare_workload(name, WORKLOADS[name], PRESETS.get(name), folder)


def prepare_workload(name: str, workload: Workload, preset: str | None, folder: Path) -> Training:
    """Without a preset, convoy gets the network as an ONNX file."""
    torch.manual_seed(0)
    network = workload.model()
    heads = torch.nn.Linear | torch.nn.Conv2d | torch.nn.Conv3d
    *_, head = (module for module in network.modules() if isinstance(module, heads))
    # convoy fits the head to the classes that it finds, so each needs a sample.
    inputs, targets = workload.data(max(workload.samples, len(head.weight)))
    if preset is None:
        model = [export_for_training(network, inputs[:2].clone(), folder / f"{name}.onnx"), "--normalize", "auto"]
    else:
        model = [preset]
    optimizer = "sgd" if workload.optimizer is sgd else "adam"
    training = Training(
        shard_arrays(inputs.numpy(), targets.numpy(), folder / name),
        ("--model", *model, "--batch-size", workload.batch_size, "--optimizer", optimizer),
    )
    ours = run(*training.command(1, "--dry-run", "--quiet"))["trained_parameters"]
    theirs = sum(tensor.numel() for tensor in network.parameters())
    if ours != theirs:
        raise SystemExit(f"{name} has {ours:,} parameters in convoy, but {theirs:,} in PyTorch")
    return training


@cache
def peak_flops(precision: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        training = prepare("mlp", Path(scratch))
        runs = [training.run(ONE_PROCESS, 2, "--profile", "--precision", precision) for _ in range(PEAK_TRIES)]
    return float(max(result["profile"]["peak_flops_per_second"] for result in runs))
