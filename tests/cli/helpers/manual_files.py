"""Writes small made-up files under the names that the manual's examples use."""

import bz2
import gzip
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from onnx_models import write_model

random = np.random.default_rng(0)


def write_tables():
    rows = [f"{40 + 5 * (i % 3) + random.normal():.1f},{['east', 'west'][i % 2]}" for i in range(60)]
    labelled = [f"{row},{['Adelie', 'Gentoo', 'Chinstrap'][i % 3]}" for i, row in enumerate(rows)]
    Path("penguins.csv").write_text("\n".join(["bill,island,species", *labelled, ""]))
    new = "\n".join(["bill,island", *rows[:5], ""])
    Path("new.csv").write_text(new)
    Path("new.csv.gz").write_bytes(gzip.compress(new.encode()))


def write_photos():
    pets = [(f"pets/{split}/{name}", 1) for split in ("Training", "Testing") for name in ("cat", "dog")]
    for folder, count in ("photos/cat", 6), ("photos/dog", 6), ("new-photos", 2), *pets:
        Path(folder).mkdir(parents=True)
        for number in range(count):
            Image.fromarray(random.integers(256, size=(20, 24, 3), dtype="uint8")).save(f"{folder}/{number}.jpg")


def write_arrays():
    for name in "abc":
        np.save(f"{name}.npy", random.random((4, 5, 3), "float32"))
    np.save("abc.npy", [0, 1, 0])
    for run in 1, 2:
        hits = random.random((20, 4, 4), "float32")
        Path("grouped").mkdir(exist_ok=True)
        with h5py.File(f"events-{run}.h5", "w") as flat, h5py.File(f"grouped/events-{run}.h5", "w") as grouped:
            flat.update({"hits": hits, "energy": hits.sum((1, 2))})
            grouped.update(
                {"hits/adc": hits, "truth/particle": np.arange(20) % 2, "run": 10 * run + np.arange(20) // 4}
            )
    Path("cifar-10-batches-bin").mkdir()
    records = random.integers(256, size=(10, 3073), dtype="uint8")
    records[:, 0] = range(10)
    Path("cifar-10-batches-bin/data_batch_1.bin").write_bytes(records.tobytes())


def write_sparse():
    Path("a9a.bz2").write_bytes(bz2.compress(b"+1 3:1 11:1\n-1 5:1\n"))
    hits = [f"{event},{900 * event + step},{step},1.5,{'ep'[event % 2]}" for event in range(2) for step in range(9)]
    Path("hits.csv").write_text("\n".join(["event,row,column,value,particle", *hits, ""]))
    matrix = {"data": np.ones(8), "indices": 100 * np.arange(8), "indptr": np.arange(9), "shape": [8, 1000]}
    np.savez("clicks.npz", format=b"csr", **matrix)
    np.save("clicked.npy", np.arange(8) % 2)


def write_network():
    weights = {"conv.weight": random.random((4, 3, 3, 3), "float32"), "fc.weight": random.random((4, 3), "float32")}
    lines = ["a Conv x conv.weight", "b GlobalAveragePool a", "c Flatten b", "y MatMul c fc.weight"]
    write_model("net", ["n", 3, 8, 8], weights, lines)


for write in write_tables, write_photos, write_arrays, write_sparse, write_network:
    write()
