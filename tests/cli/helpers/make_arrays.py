"""Writes the inputs of arrays.bats: `make_arrays.py KIND`, into the current folder."""

import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 5)).astype("f4")
Y = np.arange(12) % 3
NAMES = np.array(["ant", "bee", "zèbre"])[Y]


def bundles():
    arrays = {
        "x": X,
        "y": Y,
        "names": np.char.encode(NAMES),
        "energy": X[:, 0],
        "event": np.arange(100, 112),
        "run": np.arange(12) // 3,
    }
    np.savez("a.npz", **arrays)
    np.savez("two.npz", x=X, wide=np.hstack([X, X]), y=Y, x_test=X[:4], y_test=Y[:4])
    np.savez("complex.npz", x=X.astype("c8"), y=Y)
    np.savez("accent.npz", **{"é": X})
    np.save("a.npy", X)
    np.save("long.npy", X.astype(np.longdouble))
    np.save("a-names.npy", NAMES)
    bad_x, bad_y = X.copy(), Y.astype("f8")
    bad_x[1, 2] = bad_x[4, 0] = np.inf
    bad_y[4] = bad_y[6] = np.nan
    np.savez("bad.npz", x=bad_x, y=bad_y)
    good = np.delete(np.arange(12), [1, 4, 6])
    np.savez("good.npz", x=X[good], y=Y[good])
    np.savez("square.npz", x=np.zeros((2, 3, 5, 4), "u1"))

    with h5py.File("a.h5", "w") as file:
        file.update(arrays)
    strings = {
        "fixed": (np.char.encode(NAMES), None),
        "variable": (NAMES.astype(object), h5py.string_dtype()),
        "enum": (Y * 300, h5py.enum_dtype({"ant": 0, "bee": 300, "zèbre": 600}, ">i2")),
    }
    for name, (labels, dtype) in strings.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file["deep/er/x"] = X
            file.create_dataset("names", data=labels, dtype=dtype)
    with h5py.File("odd.h5", "w") as file:
        file.create_dataset("unwritten", (10**12, 5), "f4", chunks=(10, 5))
        file.create_dataset("raw", (12, 5), "f4", external=[("a.npy", 128, X.nbytes)])
        file["outside"] = h5py.ExternalLink("a.h5", "x")
        file["detour"] = h5py.SoftLink("/outside")
        file["x"] = X
        file["essays"] = ["word " * 300] * 12
        file["complex"] = X.astype("c8")
        layout = h5py.VirtualLayout(X.shape, "f4")
        layout[:] = h5py.VirtualSource("a.h5", "x", X.shape)
        file.create_virtual_dataset("virtual", layout)


def savings():
    """For each type, random values of a random shape, saved plainly and in other ways."""
    for code in ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g"]:
        shape = (RANDOM.integers(2, 9), *[(), (7,), (5, 6), (3, 5, 6)][RANDOM.integers(4)])
        values = RANDOM.integers(0, 100, shape).astype(code)
        name = values.dtype.name
        swapped = values.astype(values.dtype.newbyteorder(">"))
        np.save(f"plain-{name}.npy", values)
        np.savez_compressed(f"{name}.npz", np.asfortranarray(swapped))
        with h5py.File(f"{name}.h5", "w") as file:
            chunks = tuple(RANDOM.integers(1, size + 1) for size in shape)
            file.create_dataset("g/x", data=values if code == "g" else swapped, chunks=chunks, compression="gzip")

    # Several slabs, the last one short.
    large = np.repeat(RANDOM.integers(0, 9, (2500, 1), "u1"), 4000, axis=1)
    np.save("plain-large.npy", large)
    with h5py.File("large.h5", "w") as file:
        file.create_dataset("x", data=large, chunks=(70, 1500), compression="gzip", shuffle=True, fletcher32=True)
    zipfile.ZIP64_LIMIT = 100
    np.savez_compressed("large.npz", large)


def cifar():
    images = RANDOM.integers(0, 256, (12, 3, 32, 32), "u1")
    np.save("cifar.npy", images)
    for name, labels in {"ten": [Y], "hundred": [Y + 10, Y + 90]}.items():
        Path(name).mkdir()
        np.column_stack([*labels, images.reshape(12, -1)]).astype("u1").tofile(f"{name}/train.bin")
    np.save("cifar-labels.npy", Y)


def sparse():
    """The same random rows, written tidily and untidily."""
    tidy, untidy = [], ["\ufeff# a comment"]
    for row in range(60):
        label = RANDOM.choice([-1, 1])
        pairs = [(i, RANDOM.integers(-99, 99) / 8) for i in range(1, 21) if RANDOM.random() < 0.3 and row != 7]
        tidy.append(" ".join([str(label), *[f"{i}:{value}" for i, value in pairs]]))
        tokens = [RANDOM.choice(["{}", "{:+}", "{:.1f}"]).format(label), f"qid:{row // 5}"]
        tokens += RANDOM.permutation([f"{i}:{value:+e}" for i, value in pairs]).tolist()
        untidy.append(RANDOM.choice([" ", "\t", "  "]).join(tokens) + RANDOM.choice(["", " ", " # 1:2", "\r\n"]))
    Path("tidy.svm").write_text("\n".join(tidy) + "\n")
    Path("untidy.svm").write_bytes("\r\n".join(untidy).encode())
    Path("utf16.svm").write_bytes("\r".join(tidy).encode("utf-16"))


{"bundles": bundles, "savings": savings, "cifar": cifar, "sparse": sparse}[sys.argv[1]]()
