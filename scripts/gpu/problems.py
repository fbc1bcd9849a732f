"""Small problems to train on, and how far a run may be from the CPU's."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from checklist import Checklist, Finished, require
from tensors import read_tensors

EPOCHS = 3
CLASSES = 4
# Neither is a multiple of a batch, so each epoch ends with a short one.
TRAIN_SAMPLES, VAL_SAMPLES = 300, 200

# In f32, runs differ only in the order of sums.
CLOSE = 1e-3

NETWORK = """
layer { name: "stem" conv { channels: 8 kernel: 3 padding: 1 bias: false } }
layer { name: "stem_norm" batch_norm {} }
layer { elu {} }
layer { name: "skip" avg_pool { kernel: 2 } }
layer { name: "conv" conv { channels: 8 kernel: 3 padding: 1 bias: false } }
layer { name: "norm" batch_norm {} }
layer { input: ["norm", "skip"] add {} }
layer { gelu {} }
layer { global_avg_pool {} }
layer { flatten {} }
layer { dropout { rate: 0.2 } }
layer { name: "fc" dense {} }
"""


def noisy_rows(labels: Any, random: np.random.Generator) -> Any:
    return np.eye(CLASSES, 13)[labels] * 2.5 + random.normal(size=(len(labels), 13))


def tinted_images(labels: Any, random: np.random.Generator) -> Any:
    tints = np.eye(CLASSES, 3)[labels] * 25 + random.normal(110, 6, (len(labels), 3))
    return random.normal(tints[:, :, None, None], 25, (len(labels), 3, 10, 12)).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Problem:
    name: str
    draw_inputs: Callable[[Any, np.random.Generator], Any]
    options: str


# The networks have no kinks, at which a rounding could send two runs different ways.
TABLE = Problem("table", noisy_rows, "--model mlp:64,48:elu --optimizer adamw --lr 0.003 --batch-size 64 --clip-norm 1")
IMAGES = Problem(
    "images",
    tinted_images,
    "--model network.txtpb --optimizer sgd --lr 0.05 --batch-size 32 --bn-group 32 --augment hflip,crop:1",
)


@dataclass(frozen=True)
class Run:
    folder: Path
    finished: Finished

    def losses(self) -> Any:
        """Of each epoch, in training and in validation."""
        lines = [json.loads(line) for line in (self.folder / "metrics.jsonl").read_text().splitlines()]
        return np.array([(line["loss"], line["val"]["loss"]) for line in lines], float)

    def accuracy(self) -> float:
        return float(self.finished.json()["val"]["accuracy"])


@cache
def data_of(checks: Checklist, problem: Problem) -> tuple[str, str]:
    (checks.folder / "network.txtpb").write_text(NETWORK)
    random = np.random.default_rng(0)
    names = f"{problem.name}-train", f"{problem.name}-val"
    for name, count in zip(names, (TRAIN_SAMPLES, VAL_SAMPLES)):
        labels = np.arange(count) % CLASSES
        np.save(checks.folder / "inputs.npy", problem.draw_inputs(labels, random))
        np.save(checks.folder / "labels.npy", labels)
        checks.run("convoy", "shard", "inputs.npy", "--label-file", "labels.npy", "-o", name, "--force")
    return names


def train(
    checks: Checklist,
    problem: Problem,
    device: str,
    precision: str = "f32",
    *,
    epochs: int = EPOCHS,
    resume: Run | None = None,
    ranks: int = 1,
    environment: Mapping[str, str] | None = None,
) -> Run:
    data, val = data_of(checks, problem)
    folder = resume.folder if resume else Path(tempfile.mkdtemp(dir=checks.folder)) / "run"
    finished = checks.run(
        "convoy", "train", "--data", data, "--val", val, *problem.options.split(), "--schedule", "constant",
        "--epochs", epochs, "--device", device, "--precision", precision, "--threads", 1, "-o", folder, "--resume",
        "--json", ranks=ranks, environment=environment,
    )  # fmt: skip
    return Run(folder, finished)


@cache
def cpu_run(checks: Checklist, problem: Problem) -> Run:
    run = train(checks, problem, "cpu")
    # Two runs that learnt nothing would agree too.
    require(run.accuracy() > 0.7, f"the CPU's own run reached an accuracy of only {run.accuracy():.3f}")
    return run


def loss_error(run: Run, expected: Run) -> float:
    found, wanted = run.losses(), expected.losses()
    require(found.shape == wanted.shape, f"it recorded {len(found)} epochs, not {len(wanted)}")
    return float(np.abs(found / wanted - 1).max())


def weight_error(run: Run, expected: Run) -> float:
    """Of the tensor that differs most, relative to its norm."""
    found, wanted = (read_tensors(each.folder / "model.safetensors") for each in (run, expected))
    # NumPy's max, unlike Python's, passes a NaN on.
    return float(np.max([np.linalg.norm(found[name] - wanted[name]) / np.linalg.norm(wanted[name]) for name in wanted]))


def require_close_to_cpu(checks: Checklist, problem: Problem, run: Run) -> str:
    expected = cpu_run(checks, problem)
    weights, losses = weight_error(run, expected), loss_error(run, expected)
    return require(
        weights <= CLOSE and losses <= CLOSE,
        f"weights differ from the CPU's by {weights:.1e} and losses by {losses:.1e} (limit {CLOSE:.0e})",
    )
