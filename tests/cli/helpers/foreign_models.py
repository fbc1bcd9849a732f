"""Makes models as other libraries save them, with the answers that NumPy gives for them."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tensors import Array, Tensors, read_tensors, write_tensors

ML_OPS = {"ArrayFeatureExtractor", "LinearClassifier", "LinearRegressor", "Normalizer", "Scaler", "ZipMap", "Imputer"}


def write_model(name: str, inputs: dict[str, list[Any]], outputs: str, weights: Tensors, lines: list[Any]) -> None:
    """A line is "OUTPUT,... OP INPUT...", or that and a dict of attributes."""
    nodes = []
    for line in lines:
        text, attributes = (line, {}) if isinstance(line, str) else line
        results, op, *operands = text.split()
        domain = "ai.onnx.ml" if op in ML_OPS else ""
        nodes.append(helper.make_node(op, operands, results.split(","), domain=domain, **attributes))
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(key, onnx.TensorProto.FLOAT, shape) for key, shape in inputs.items()],
        [onnx.ValueInfoProto(name=output) for output in outputs.split()],
        [numpy_helper.from_array(values, key) for key, values in weights.items()],
    )
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), f"{name}.onnx")


def draw(seed: int, *shape: int) -> Array:
    return np.asarray(np.random.default_rng(seed).normal(size=shape), "float32")


def write_answers(name: str, x: Array, logits: Array, classes: list[Any]) -> None:
    """NAME.csv has the rows of `x`, each labelled with its best class."""
    np.save(f"{name}-logits.npy", logits)
    rows = [",".join([*map(str, row), str(classes[best])]) for row, best in zip(x, logits.argmax(1), strict=True)]
    Path(f"{name}.csv").write_text("\n".join(["a,b,c,y", *rows, ""]))


def make_scikit_learn() -> None:
    """The nodes are those that skl2onnx writes. Some classes are not in sorted order."""
    x, w, b = draw(0, 40, 3), draw(1, 3, 3), draw(2, 3) / 4
    row: dict[str, list[Any]] = {"x": [None, 3]}
    names = ["emu", "cat", "dog"]
    flat = np.array([-1])
    pick = [("best ArgMax p", {"axis": 1}), "name ArrayFeatureExtractor classes best", "label Reshape name flat"]

    weights = {"w": w, "b": b, "classes": np.array(names, object), "flat": flat}
    lines: list[Any] = ["t MatMul x w", "z Add t b", "p Softmax z", *pick]
    lines += [("map ZipMap p", {"classlabels_strings": names})]
    write_model("mlp", row, "label map", weights, lines)
    write_answers("mlp", x, x @ w + b, names)

    odds = np.hstack([np.zeros((40, 1)), x @ w[:, :1] + b[0]])
    weights = {"w": w[:, :1], "b": b[:1], "one": np.ones((), "float32"), "classes": np.array([5, 10]), "flat": flat}
    lines = ["t MatMul x w", "z Add t b", "s Sigmoid z", "r Sub one s", ("p Concat r s", {"axis": 1}), *pick]
    write_model("binary-mlp", row, "label p", weights, lines)
    write_answers("binary-mlp", x, odds, [5, 10])

    pair = {"coefficients": [*-w[:, 0], *w[:, 0]], "intercepts": [-b[0], b[0]], "classlabels_ints": [0, 1]}
    lines = [("label,p LinearClassifier x", {**pair, "post_transform": "LOGISTIC"})]
    write_model("binary-logistic", row, "label p", {}, lines)
    write_answers("binary-logistic", x, odds, ["no", "yes"])

    scaler = ("scaled Scaler x", {"offset": [0.5, -0.25, 0.0], "scale": [2.0, 0.5, 1.5]})
    scores = (x - [0.5, -0.25, 0]) * [2, 0.5, 1.5] @ w + b
    linear = {"coefficients": list(w.T.ravel()), "intercepts": list(b)}
    lines = [
        scaler,
        ("best,s LinearClassifier scaled", {**linear, "classlabels_strings": names, "post_transform": "SOFTMAX"}),
        "label Identity best",
        ("p Normalizer s", {"norm": "L1"}),
        ("map ZipMap p", {"classlabels_strings": names}),
    ]
    write_model("pipeline", row, "label map", {}, lines)
    write_answers("pipeline", x, scores, names)
    write_model("regression", row, "y", {}, [scaler, ("y LinearRegressor scaled", {**linear, "targets": 3})])
    np.save("rows.npy", x)
    np.save("regression.npy", scores)


def make_same_padding() -> None:
    """Three spellings of one convolution, which pads a 6x6 image by 0 before and 1 after, and its mirror image."""
    x, w = draw(0, 8, 1, 6, 6), draw(1, 2, 1, 3, 3)
    np.save("planes.npy", x)
    image: dict[str, list[Any]] = {"x": ["n", 1, 6, 6]}
    for name, sides, setting in (
        ("upper", (0, 1), {"auto_pad": "SAME_UPPER"}),
        ("lower", (1, 0), {"auto_pad": "SAME_LOWER"}),
        ("uneven", (0, 1), {"pads": [0, 0, 1, 1]}),
    ):
        write_model(name, image, "y", {"w": w}, [("c Conv x w", {"strides": [2, 2], **setting}), "y Flatten c"])
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x[:, 0], ((0, 0), sides, sides)), (3, 3), (1, 2))
        np.save(f"{name}.npy", np.einsum("nijkl,ckl->ncij", windows[:, ::2, ::2], w[:, 0]).reshape(8, -1))
    amounts = {"w": w, "wanted": np.array([-1, -1, 0, 0, -3, 0, 1, 1], "float32"), "zero": np.zeros((), "float32")}
    lines: list[Any] = ["needed Clip wanted zero", ("pads Cast needed", {"to": 7}), "p Pad x pads"]
    write_model("computed", image, "y", amounts, [*lines, ("c Conv p w", {"strides": [2, 2]}), "y Flatten c"])
    np.save("computed.npy", np.load("upper.npy"))


def make_unsupported() -> None:
    lines = ["a LSTM x", "t Transpose a", "s MatMul a t", "e Gather table s", "y Einsum e"]
    write_model("attention", {"x": ["n", 4]}, "y", {"table": draw(0, 4, 4)}, lines)
    write_model("masked", {"x": ["n", 4], "mask": ["n", 4]}, "y", {}, ["a Imputer x", "y Einsum a mask"])


def split_weights(source: str, folder: str, factor: str = "1") -> None:
    """One part for each tensor, and an index."""
    tensors = read_tensors(Path(source))
    Path(folder).mkdir()
    files = {name: f"model-{i + 1:05}-of-{len(tensors):05}.safetensors" for i, name in enumerate(tensors)}
    scaled = {name: values * np.float32(factor) for name, values in tensors.items()}
    for name, file in files.items():
        write_tensors(Path(folder, file), {name: scaled[name]}, {"format": "pt"})
    Path(folder, "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    write_tensors(Path(f"{folder}.safetensors"), scaled)


if __name__ == "__main__":
    commands: dict[str, Any] = {
        "scikit-learn": make_scikit_learn,
        "same-padding": make_same_padding,
        "unsupported": make_unsupported,
        "split": split_weights,
    }
    commands[sys.argv[1]](*sys.argv[2:])
