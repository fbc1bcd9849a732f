"""Writes the suite's made-up arrays and weights into the working folder."""

import gzip
from pathlib import Path

import numpy as np

from tensors import Array, write_tensors

NUMBER_TYPES = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32"]

random = np.random.RandomState(0)  # NumPy promises never to change this generator


def normal(*shape: int) -> Array:
    return random.standard_normal(shape).astype("float32")


def save_idx(name: str, values: Array) -> None:
    code = {"uint8": 0x08, "float32": 0x0D}[values.dtype.name]
    header = bytes([0, 0, code, values.ndim]) + np.array(values.shape, ">u4").tobytes()
    content = header + values.astype(values.dtype.newbyteorder(">")).tobytes()
    Path(name).write_bytes(content)
    Path(name + ".gz").write_bytes(gzip.compress(content))


def write_rows() -> None:
    """101 rows to train on and 150 to score, of 6 features, with 7 classes or 2 numbers that can be learnt."""
    to_classes, to_numbers = normal(6, 7), normal(6, 2)
    for suffix, count in (("", 101), ("-val", 150)):
        causes = normal(count, 6)
        np.save(f"x{suffix}.npy", 3 * causes + 1)
        np.save(f"classes{suffix}.npy", (causes @ to_classes + normal(count, 7)).argmax(1))
        np.save(f"y{suffix}.npy", 10 * (causes @ to_numbers) + normal(count, 2) + 50)

    x, classes, y = np.load("x.npy"), np.load("classes.npy"), np.load("y.npy")
    save_idx("x.idx", x)
    np.save("x-float64.npy", x.astype("float64"))
    np.save("x-nan.npy", np.where(np.arange(101)[:, None] == 41, np.float32("nan"), x))
    np.save("x-complex.npy", x.astype("complex64"))
    np.save("x-same.npy", np.concatenate([np.ones_like(x[1:]), x[:1]]))  # but for the last
    np.save("y-same.npy", np.ones(101, "float32"))
    np.save("y-huge.npy", np.where(np.arange(101)[:, None] == 59, np.float32(1e30), y))
    np.save("classes-one-hot.npy", np.eye(7, dtype="uint8")[classes])
    np.save("classes-binary.npy", classes % 2)
    np.save("classes-sorted.npy", np.array(["g"] * 66 + ["h"] * 35))
    np.save("classes-numbers.npy", np.array([10, 9, -1])[np.arange(101) % 3])
    np.save("classes-names.npy", np.array(["zèbre", "ant", "Yak"])[np.arange(101) % 3])
    for name, rows in (("head", slice(60)), ("tail", slice(60, None)), ("without-0", classes != 0)):
        np.save(f"x-{name}.npy", x[rows])
        np.save(f"classes-{name}.npy", classes[rows])
    for dtype in NUMBER_TYPES:
        np.save(f"{dtype}.npy", np.array([[0], [1], [1], [1]], dtype))


def write_images() -> None:
    """53 grey images of 3 classes, and one array of colour images in every layout and byte order."""
    images, labels = random.randint(0, 256, (53, 8, 8), "uint8"), np.arange(53, dtype="uint8") % 3
    for name, values in (("images", images), ("labels", labels)):
        np.save(f"{name}.npy", values)
        save_idx(f"{name}.idx", values)

    colour = normal(2, 3, 5, 6)
    np.save("nchw.npy", colour)
    np.save("nhwc.npy", colour.transpose(0, 2, 3, 1).copy())
    np.save("fortran.npy", np.asfortranarray(colour))
    np.save("big-endian.npy", colour.astype(">f4"))
    np.save("ambiguous.npy", normal(2, 3, 5, 4))
    np.save("hw.npy", colour[0, 0])
    for number, image in enumerate(colour, 1):
        np.save(f"chw-{number}.npy", image)
        np.save(f"hwc-{number}.npy", image.transpose(1, 2, 0).copy())


def write_weights() -> None:
    """Files as another program would save them: linear models for the rows, and tensors that are hard to average."""
    for name, outputs in (("classes", 7), ("numbers", 2)):
        write_tensors(Path(f"plain-{name}.safetensors"), {"0.weight": normal(outputs, 6), "0.bias": normal(outputs)})
    for number in (1, 2, 3):
        tensors = {
            "counter": np.array(2**53 + 2 * number - 1, "int64"),
            "double": random.standard_normal(3),
            "single": normal(2, 3),
            "half": np.array([60000, 6e-8], "float16"),
        }
        write_tensors(Path(f"mixed-{number}.safetensors"), tensors)


if __name__ == "__main__":
    write_rows()
    write_images()
    write_weights()
