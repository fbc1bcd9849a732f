"""Checks an ONNX file with ONNX's own checker, and describes it as JSON. Usage: exported.py FILE MODEL

`same_tensors` lists those of the convoy MODEL that the file has under the same name, with the same values.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from tensors import read_tensors


def shapes(ports: Any) -> dict[str, list[int | str]]:
    return {port.name: [size.dim_param or size.dim_value for size in port.type.tensor_type.shape.dim] for port in ports}


def describe(file: Path, model: Path) -> dict[str, Any]:
    exported = onnx.load_from_string(file.read_bytes())
    onnx.checker.check_model(exported, full_check=True)
    graph = exported.graph
    found = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return {
        "opsets": {opset.domain: opset.version for opset in exported.opset_import},
        "inputs": shapes(graph.input),
        "outputs": shapes(graph.output),
        "metadata": {entry.key: json.loads(entry.value) for entry in exported.metadata_props},
        "ops": [node.op_type for node in graph.node],
        "same_tensors": sorted(
            name for name, own in read_tensors(model).items() if np.array_equal(found.get(name), own)
        ),
    }


if __name__ == "__main__":
    print(json.dumps(describe(*map(Path, sys.argv[1:]))))
