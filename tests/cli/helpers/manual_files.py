"""Writes small made-up files under the names that the manual's examples use."""

import bz2
import gzip
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

import texts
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


def write_masks():
    for folder in "slices", "outlines", "new-slices", "scans", "scan-masks":
        Path(folder).mkdir()
    for number in range(4):
        image = random.integers(256, size=(16, 20), dtype="uint8")
        for folder, pixels in ("slices", image), ("new-slices", image.T), ("outlines", image // 128 * 255):
            Image.fromarray(pixels).save(f"{folder}/{number}.png")
        scan = random.integers(256, size=(8 + number, 8, 8), dtype="uint8")
        for folder, voxels in ("scans", scan), ("scan-masks", scan // 128):
            first, *rest = map(Image.fromarray, voxels)
            first.save(f"{folder}/{number}.tif", save_all=True, append_images=rest)
    volume = random.random((16, 16, 16), "float32")
    np.save("volume.npy", volume)
    np.save("volume-mask.npy", volume > 0.5)
    np.savez("showers.npz", deposits=random.random((6, 8, 8, 8), "float32"), energy=random.random(6))


def write_fields():
    rows = [f"{i % 2 + random.normal():.2f},{random.random():.3f},{['signal', 'background'][i % 2]}" for i in range(40)]
    Path("collisions.csv").write_text("\n".join(["mass,w,process", *rows, ""]))
    functions = "binding;transport", "", "binding", "catalysis;transport"
    rows = [f"{random.integers(50, 500)},{i % 4 + random.normal():.1f},{functions[i % 4]}" for i in range(40)]
    Path("proteins.csv").write_text("\n".join(["length,charge,functions", *rows, ""]))
    galaxies = {"image": (8, 12, 12), "colours": (8, 4), "redshift": 8}
    np.savez("galaxies.npz", **{name: random.random(shape, "float32") for name, shape in galaxies.items()})
    jets = {"momenta": random.random((8, 20, 3), "float32"), "kind": random.integers(5, size=(8, 20))}
    np.savez("jets.npz", **jets, present=np.arange(20) < np.arange(1, 9)[:, None], flavour=np.arange(8) % 2)
    np.save("spectra.npy", random.random((20, 30), "float32"))


def write_network():
    weights = {"conv.weight": random.random((4, 3, 3, 3), "float32"), "fc.weight": random.random((4, 3), "float32")}
    lines = ["a Conv x conv.weight", "b GlobalAveragePool a", "c Flatten b", "y MatMul c fc.weight"]
    write_model("net", ["n", 3, 8, 8], weights, lines)


def write_texts():
    texts.write_word_tokenizer("bert")
    texts.write_byte_tokenizer("gpt2")
    texts.write_reviews(40)
    Path("new-reviews.csv").write_text("review\nthe film was good\nthe plot was dull\n")
    Path("books").mkdir()
    Path("story.txt").rename("books/story.txt")


write_texts()
for write in write_tables, write_photos, write_arrays, write_sparse, write_masks, write_fields, write_network:
    write()
