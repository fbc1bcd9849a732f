"""Makes small ONNX models and data for the tests of import, and compares convoy's predictions with known outputs."""

import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

from tensors import Array, Tensors, read_tensors


def write_model(name: str, input_shape: list[int | str], weights: Tensors, lines: list[Any]) -> None:
    """A line is "OUTPUT OP INPUT...", or that and a dict of attributes."""
    nodes = []
    for line in lines:
        text, attributes = (line, {}) if isinstance(line, str) else line
        output, op, *inputs = text.split()
        nodes.append(helper.make_node(op, inputs, [output], **attributes))
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, key) for key, values in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), f"{name}.onnx")


def make() -> None:
    """Besides the models: 24 samples of 3x4x4 as arrays and as files, and the logits that NumPy gives for them."""
    random = np.random.default_rng(0)

    def draw(*shape: int) -> Array:
        return np.asarray(random.normal(size=shape), "float32")

    pixels = random.integers(0, 256, (24, 3, 4, 4), "uint8")
    np.save("pixels.npy", pixels)
    np.save("signals.npy", pixels.reshape(24, 3, 16))
    for count in (2, 3, 4):
        np.save(f"{count}.npy", np.arange(24) % count)
    for index, image in enumerate(pixels):
        Path(f"photos/{index % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).resize((9 + index, 12)).save(f"photos/{index % 3}/{index}.png")
    x = pixels / 255

    flat = {"fc.weight": draw(3, 48), "fc.bias": draw(3)}
    write_model("flat", [1, 48], flat, [("z Gemm x fc.weight fc.bias", {"transB": 1}), "y LogSoftmax z"])
    np.save("flat-logits.npy", x.reshape(24, -1) @ flat["fc.weight"].T + flat["fc.bias"])

    keras = {"out/kernel:0": draw(48, 1), "out/bias:0": draw(1)}
    lines: list[Any] = [("t Transpose x", {"perm": [0, 3, 1, 2]}), "a Flatten t", "b MatMul a out/kernel:0"]
    write_model("binary", ["n", 4, 4, 3], keras, [*lines, "z Add b out/bias:0", "y Sigmoid z"])
    odds = x.reshape(24, -1) @ keras["out/kernel:0"] + keras["out/bias:0"]
    np.save("binary-logits.npy", np.hstack([np.zeros_like(odds), odds]))
    np.save("binary-output.npy", 1 / (1 + np.exp(-odds)))

    line = {"conv.weight": draw(3, 3, 1)}
    write_model("line", [2, 3, 16], line, ["a Conv x conv.weight", ("y ReduceMax a", {"axes": [2], "keepdims": 0})])
    np.save("line-logits.npy", (line["conv.weight"][..., 0] @ x.reshape(24, 3, 16)).max(2))

    squeeze = {"stem.weight": draw(5, 3, 3, 3), "top.weight": draw(3, 5, 1, 1), "top.bias": draw(3)}
    squeeze |= {f"bn.{role}": 1 + draw(5) ** 2 for role in ("weight", "bias", "running_mean", "running_var")}
    squeeze["row"] = np.array([1, 3])
    lines = ["a Conv x stem.weight", "b BatchNormalization a bn.weight bn.bias bn.running_mean bn.running_var"]
    lines += ["c Conv b top.weight top.bias", "d Relu c", "e GlobalAveragePool d"]
    write_model("squeeze", [1, 3, 4, 4], squeeze, [*lines, "y Reshape e row"])
    write_model("open", ["n", 3, "height", "width"], squeeze, [*lines, "y Flatten e"])
    write_model("odd", ["n", 48], {}, ["a Softplus x", "b Softplus a", "y Hardmax b"])


def make_probe(model_path: str) -> None:
    """Ten copies of the input whose outputs SOURCE.txt lists, or of a stored one, as rows in the model's own order.
    Also ten random rows with a class each, to be learnt by heart."""
    path = Path(model_path)
    if path.suffix == ".pb":
        row = numpy_helper.to_array(onnx.load_tensor(path.as_posix())).ravel()
        outputs = numpy_helper.to_array(onnx.load_tensor(path.with_name("output_0.pb").as_posix())).ravel()
    else:
        sizes = onnx.load(model_path).graph.input[0].type.tensor_type.shape.dim[1:]
        row = np.arange(np.prod([size.dim_value for size in sizes])) % 17 / 16
        listing = (path.parent.parent / "SOURCE.txt").read_text().split(f"  {path.name}")[1]
        outputs = np.array(listing.split("Ramp:")[1].split()[:10], "float64")
    np.save("probe.npy", np.tile(row, (10, 1)).astype("float32"))
    np.save("listed.npy", np.tile(outputs, (10, 1)).astype("float32"))
    np.save("lessons.npy", np.random.default_rng(0).integers(0, 256, (10, row.size), "uint8"))
    np.save("digits.npy", np.arange(10))


def columns(predictions: str, prefix: str) -> Array:
    with open(predictions, newline="") as file:
        return np.array([[float(row[key]) for key in row if key.startswith(prefix)] for row in csv.DictReader(file)])


def check_probabilities(predictions: str, logits: str) -> None:
    odds = np.exp(np.load(logits))
    np.testing.assert_allclose(columns(predictions, "p_"), odds / odds.sum(1, keepdims=True), atol=1e-5)


def check_numbers(predictions: str, expected: str, tolerance: str) -> None:
    np.testing.assert_allclose(columns(predictions, "prediction"), np.load(expected), rtol=0, atol=float(tolerance))


def print_unchanged(model: str, trained: str) -> None:
    """The names of the initializers that the trained model holds as they were."""
    after = read_tensors(Path(trained))
    before = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(model).graph.initializer}
    print(*sorted(name for name in before if name in after and np.array_equal(before[name], after[name])))


if __name__ == "__main__":
    commands: dict[str, Any] = {
        "make": make,
        "probe": make_probe,
        "probabilities": check_probabilities,
        "numbers": check_numbers,
        "unchanged": print_unchanged,
    }
    commands[sys.argv[1]](*sys.argv[2:])
