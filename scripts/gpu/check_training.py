"""Training and evaluation on one GPU, against the CPU's results."""

import numpy as np

from checklist import Checklist, Failure, require
from gpus import Gpus
from problems import (
    CLASSES,
    IMAGES,
    TABLE,
    Problem,
    cpu_run,
    data_of,
    loss_error,
    require_close_to_cpu,
    train,
    weight_error,
)

NARROW_LOSS_ERROR = 0.05
NARROW_ACCURACY_ERROR = 0.03
LEAST_NARROW_WEIGHT_ERROR = 1e-5
PROBABILITY_ERROR = 1e-4


def in_f32(checks: Checklist, problem: Problem) -> str:
    return require_close_to_cpu(checks, problem, train(checks, problem, "cuda"))


def in_16_bits(checks: Checklist, problem: Problem, gpus: Gpus, precision: str) -> str:
    gpus.need_precision(precision)
    run, expected = train(checks, problem, "cuda", precision), cpu_run(checks, problem)
    losses = loss_error(run, expected)
    if weight_error(run, expected) < LEAST_NARROW_WEIGHT_ERROR:
        raise Failure(f"its weights are so close to f32's that it cannot have used {precision}")
    return require(
        losses <= NARROW_LOSS_ERROR and abs(run.accuracy() - expected.accuracy()) <= NARROW_ACCURACY_ERROR,
        f"losses differ from the CPU's by {losses:.1e} (limit {NARROW_LOSS_ERROR:.0e}); "
        f"accuracy {run.accuracy():.3f} against {expected.accuracy():.3f}",
    )


def moved_checkpoint(checks: Checklist, problem: Problem) -> str:
    run = train(checks, problem, "cpu", epochs=1)
    run = train(checks, problem, "cuda", epochs=2, resume=run)
    return require_close_to_cpu(checks, problem, train(checks, problem, "cpu", resume=run))


def evaluation(checks: Checklist, problem: Problem) -> str:
    model, (_, val) = cpu_run(checks, problem).folder / "model.safetensors", data_of(checks, problem)
    probabilities = []
    for device in ("cpu", "cuda"):
        rows = checks.run("convoy", "eval", model, "--data", val, "--device", device, "--predictions", "-").stdout
        probabilities.append(np.array([row.split(",")[-CLASSES:] for row in rows.splitlines()[1:]], float))
    error = np.abs(probabilities[0] - probabilities[1]).max()
    return require(
        error <= PROBABILITY_ERROR,
        f"probabilities differ from the CPU's by {error:.1e} (limit {PROBABILITY_ERROR:.0e})",
    )


def run(checks: Checklist, gpus: Gpus) -> None:
    for problem in (TABLE, IMAGES):
        checks.check(f"{problem.name} in f32", in_f32, problem)
        for precision in ("bf16", "f16"):
            checks.check(f"{problem.name} in {precision}", in_16_bits, problem, gpus, precision)
        checks.check(f"{problem.name}, from CPU to GPU and back", moved_checkpoint, problem)
        checks.check(f"{problem.name}, eval", evaluation, problem)
