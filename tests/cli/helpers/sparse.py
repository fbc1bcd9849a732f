"""Makes sparse images and rows in each form that shard takes, and trains on the rows in NumPy, for sparse.bats."""

import sys
from pathlib import Path

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tensors import read_tensors, write_tensors

EVENTS, HEIGHT, WIDTH = 60, 128, 160
ROWS, COLUMNS = 60, 900


def events():
    """Event 3 is empty, and each of the others has a short track. Some touch a corner."""
    random = np.random.default_rng(0)
    images = np.zeros((EVENTS, 1, HEIGHT, WIDTH), "float32")
    for image in images:
        steps = np.arange(20)
        image[0, random.integers(100) + steps, random.integers(130) + steps] = random.integers(1, 9, 20) / 4
    images[3], images[0, 0, 0, 0], images[1, 0, -1, -1] = 0, 1, -2
    labels = np.arange(EVENTS) % 3
    event, _, row, column = np.nonzero(images)
    table = random.permutation(np.column_stack([event, row, column, images[images != 0]]))
    np.save("events.npy", images)
    np.save("kinds.npy", labels)
    np.save("list.npy", table)
    named = dict(zip(("event", "row", "col", "value"), table.T))
    np.savez("list.npz", kind=labels, entry_kind=labels[table[:, 0].astype(int)], **named)
    np.savez("planes.npz", plane=np.arange(len(table)) % 2, **named)
    np.save("long-names.npy", [[2**53, 0, 0, 1], [2**53 + 1, 1, 1, 1]])
    for name, arrays in ("list.h5", named), ("events.h5", {"images": images}):
        with h5py.File(name, "w") as file:
            file.update({"kind": labels, **arrays})
    lines = {each: [f"{v},{c:.0f},{r:.0f}" for e, r, c, v in table if e == each] or [",,"] for each in range(EVENTS)}
    text = "".join(f"{line},e{each},{labels[each]}\n" for each in lines for line in lines[each])
    Path("list.csv").write_text("value,x,y,event,kind\n" + text)
    images[0] = random.random((HEIGHT, WIDTH))
    np.save("one-full.npy", images)


def rows():
    """As scipy.sparse.save_npz writes them. Row 7 is empty, and the last column is used."""
    random = np.random.default_rng(0)
    matrix = np.zeros((ROWS, COLUMNS), "float32")
    for number, row in enumerate(matrix):
        row[[number % 3, *random.integers(3, 100, 3) * 9]] = random.integers(1, 9, 4) / 4
    matrix[7], matrix[0, -1] = 0, 1
    np.save("matrix.npy", matrix)
    np.save("kinds.npy", np.arange(ROWS) % 3)

    def compressed(lines):
        ends = np.r_[0, np.count_nonzero(lines, 1).cumsum()]
        return {"indptr": ends, "indices": np.nonzero(lines)[1].astype("int32"), "data": lines[lines != 0]}

    def save(name, form, arrays):
        np.savez_compressed(name, format=form, shape=matrix.shape, **arrays)

    by_row = compressed(matrix)
    save("csr.npz", b"csr", by_row)
    save("csc.npz", b"csc", compressed(matrix.T))
    save("coo.npz", b"coo", {"row": np.nonzero(matrix)[0], "col": by_row["indices"], "data": by_row["data"]})
    save("bsr.npz", b"bsr", by_row)
    for name, index in ("twice.npz", 0), ("outside.npz", COLUMNS):
        save(name, b"csr", by_row | {"indices": np.r_[0, index, by_row["indices"][2:]]})
    save("unordered.npz", b"csr", by_row | {"indptr": by_row["indptr"][::-1]})
    start = {"0.weight": random.normal(size=(3, COLUMNS)), "0.bias": random.normal(size=3)}
    write_tensors(Path("start.safetensors"), {name: values.astype("float32") for name, values in start.items()})


def equal(one, other):
    assert_array_equal(np.load(one), np.load(other))


def lazy(model, optimizer):
    """Two epochs in batches of 10, at a rate of 0.1 and a decay of 0.01. Only the columns of a batch move."""
    matrix, labels, start = np.load("matrix.npy"), np.load("kinds.npy"), read_tensors(Path("start.safetensors"))
    inputs = np.column_stack([matrix, np.ones(ROWS)])
    weights = np.column_stack([start["0.weight"], start["0.bias"]]).astype("float64")
    velocity, variance = np.zeros_like(weights), np.zeros_like(weights)
    for step, batch in enumerate(2 * np.split(np.arange(ROWS), 6), 1):
        odds = np.exp(inputs[batch] @ weights.T)
        errors = odds / odds.sum(1, keepdims=True) - np.eye(3)[labels[batch]]
        touched = np.s_[:, inputs[batch].any(0)]
        gradient = (errors.T @ inputs[batch] / 10 + 0.01 * weights)[touched]
        velocity[touched] = 0.9 * velocity[touched] + (1 if optimizer == "sgd" else 0.1) * gradient
        variance[touched] = 0.999 * variance[touched] + 0.001 * gradient**2
        divisor = (1 - 0.9**step) * (np.sqrt(variance[touched] / (1 - 0.999**step)) + 1e-8)
        weights[touched] -= 0.1 * velocity[touched] / (1 if optimizer == "sgd" else divisor)
    found = read_tensors(Path(model))
    assert_allclose(np.column_stack([found["0.weight"], found["0.bias"]]), weights, atol=1e-5)


if __name__ == "__main__":
    {command.__name__: command for command in (events, rows, equal, lazy)}[sys.argv[1]](*sys.argv[2:])
