"""Holds convoy's files and results to answers worked out with NumPy. Usage: check.py COMMAND ARGUMENT..."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from tensors import Array, Tensors, read_metadata, read_tensors, write_tensors


def require_close(found: Tensors, expected: Tensors) -> None:
    assert_equal(sorted(found), sorted(expected))
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=0, atol=1e-5, equal_nan=False, err_msg=name)


def close(first: str, *others: str) -> None:
    """The models' weights agree within 1e-5."""
    for other in others:
        require_close(read_tensors(Path(other)), read_tensors(Path(first)))


def mean(merged: str, *inputs: str) -> None:
    """Floats are the inputs' mean, rounded once to their own type. Integers are the last input's."""
    found, files = read_tensors(Path(merged)), [read_tensors(Path(path)) for path in inputs]
    assert_equal(sorted(found), sorted(files[-1]))
    for name, last in files[-1].items():
        average = np.mean([file[name].astype("float64") for file in files], axis=0).astype(last.dtype)
        assert_equal(found[name].dtype, last.dtype)
        assert_array_equal(found[name], average if last.dtype.kind == "f" else last, err_msg=name)


def class_scores(logits: Array, labels: Array) -> dict[str, Any]:
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    own = probabilities[np.arange(len(labels)), labels]
    confusion = np.zeros((logits.shape[1],) * 2)
    np.add.at(confusion, (labels, logits.argmax(1)), 1)
    right, present, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    seen = present + predicted > 0

    def area(label: int) -> float:
        gaps = probabilities[labels == label, label][:, None] - probabilities[labels != label, label]
        return float((np.sign(gaps).mean() + 1) / 2)

    return {
        "loss": -np.log(own).mean(),
        "accuracy": right.sum() / len(labels),
        "balanced_accuracy": (right[present > 0] / present[present > 0]).mean(),
        "macro_f1": (2 * right[seen] / (present + predicted)[seen]).mean(),
        "top5_accuracy": ((probabilities > own[:, None]).sum(1) < 5).mean(),
        "auc": np.mean([area(label) for label in np.unique(labels)]),
        "confusion": confusion,
    }


def number_scores(outputs: Array, targets: Array, scaling: dict[str, Any]) -> dict[str, Any]:
    errors = outputs * scaling["target_std"] + scaling["target_mean"] - targets
    squares = (errors**2).mean(0)
    return {
        "loss": ((errors / scaling["target_std"]) ** 2).mean(),
        "mse": squares.mean(),
        "rmse": np.sqrt(squares).mean(),
        "mae": np.abs(errors).mean(),
        "r2": (1 - squares / targets.var(0)).mean(),
    }


def scores(result: str, model: str, inputs: str, targets: str) -> None:
    """`result` is the JSON of eval for a `linear` model, whose classes are 0, 1 and so on, on these arrays."""
    weights = read_tensors(Path(model))
    scaling = json.loads(read_metadata(Path(model))["convoy.preprocessing"])
    x, y = np.load(inputs), np.load(targets)
    outputs = (x - scaling["mean"]) / scaling["std"] @ weights["0.weight"].T + weights["0.bias"]
    expected = number_scores(outputs, y, scaling) if "target_mean" in scaling else class_scores(outputs, y)
    found = json.loads(result)
    for key, value in {"samples": len(x), **expected}.items():
        assert_allclose(found[key], value, rtol=1e-4, err_msg=key)


def updates(model: str, optimizer: str, *settings: str) -> None:
    """`model` is plain-numbers.safetensors after an epoch of x.npy and y.npy, unscaled, in order, 20 at a time.

    The settings are the constant rate, the momentum and the weight decay. The formulas are PyTorch's.
    """
    rate, momentum, decay = map(float, settings)
    start = read_tensors(Path("plain-numbers.safetensors"))
    weights = np.column_stack([start["0.weight"], start["0.bias"]]).astype("float64")
    x, y = np.column_stack([np.load("x.npy"), np.ones(101)]), np.load("y.npy")
    velocity, variance = np.zeros_like(weights), np.zeros_like(weights)
    for step, first in enumerate(range(0, len(x), 20), 1):
        errors = x[first : first + 20] @ weights.T - y[first : first + 20]
        gradient = 2 * errors.T @ x[first : first + 20] / errors.size
        if optimizer == "adamw":
            weights *= 1 - rate * decay
        else:
            gradient += decay * weights
        if optimizer == "sgd":
            velocity = momentum * velocity + gradient
            weights -= rate * velocity
        else:
            velocity = momentum * velocity + (1 - momentum) * gradient
            variance = 0.999 * variance + 0.001 * gradient**2
            weights -= rate * velocity / (1 - momentum**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8)
    require_close(read_tensors(Path(model)), {"0.weight": weights[:, :-1], "0.bias": weights[:, -1]})


def averages(model: str, *settings: str) -> None:
    """As `updates`, but after three epochs of SGD with a rate of 0.002 and a momentum of 0.9, on ranks that average.

    The settings are the ranks, --sync-every, --sync-delay, the steps of --exact-start, --outer-lr and --outer-momentum.
    """
    ranks, every, delay, exact = map(int, settings[:4])
    outer_rate, outer_momentum = map(float, settings[4:])
    start = read_tensors(Path("plain-numbers.safetensors"))
    anchor = np.column_stack([start["0.weight"], start["0.bias"]]).astype("float64")
    x, y = np.column_stack([np.load("x.npy"), np.ones(101)]), np.load("y.npy")
    weights, base = np.stack([anchor] * ranks), np.stack([anchor] * ranks)
    velocities, outer_velocity = np.zeros_like(weights), np.zeros_like(anchor)
    for step, batch in enumerate(np.split(np.arange(101), range(20, 101, 20)) * 3, 1):
        parts = zip(weights, np.array_split(batch, ranks))
        gradients = np.stack([(x[rows] @ own.T - y[rows]).T @ x[rows] for own, rows in parts]) * ranks / len(batch)
        velocities = 0.9 * velocities + (gradients.mean(0) if step <= exact else gradients)
        weights = weights - 0.002 * velocities
        if step <= exact:
            anchor, base = weights[0], weights
            continue
        if (step - exact) % every == 0:
            change, base = (weights - base).mean(0), weights
            outer_velocity = outer_momentum * outer_velocity + change
            anchor = anchor + outer_rate * (change + outer_momentum * outer_velocity)
        if step - exact >= every and (step - exact) % every == delay:
            weights, base = anchor + weights - base, np.stack([anchor] * ranks)
    result = anchor + (weights - base).mean(0)
    require_close(read_tensors(Path(model)), {"0.weight": result[:, :-1], "0.bias": result[:, -1]})


def statistics(result: str, inputs: str) -> None:
    """`result` is an object with the `mean` and `std` of each feature of the array."""
    x, found = np.load(inputs).astype("float64"), json.loads(result)
    assert_allclose([found["mean"], found["std"]], [x.mean(0), x.std(0)], rtol=1e-6)


def resave(source: str, target: str) -> None:
    """Halves the weights and saves them with the old metadata, as a user's script might."""
    halved = {name: values / 2 for name, values in read_tensors(Path(source)).items()}
    write_tensors(Path(target), halved, read_metadata(Path(source)))


COMMANDS: list[Callable[..., None]] = [close, mean, scores, updates, averages, statistics, resave]

if __name__ == "__main__":
    {command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
