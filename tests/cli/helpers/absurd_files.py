"""Writes tiny files that claim to hold gigabytes or more. Some claims are just within a limit, and some far beyond."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from PIL import Image

SHAPES = {"many": (2**31 - 1, 1000), "wide": (4, 1, 16000, 16000), "vast": (2**31 - 1,) * 4}


def npy(shape, fortran_order=False):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": fortran_order, "shape": shape})
    return file.getvalue() + bytes(64)


def npz(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", content)
    return file.getvalue()


def safetensors(shape):
    size = 4 * int(np.prod(shape, dtype=object))
    header = json.dumps({"w": {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(64)


def onnx_model(shape, is_computed):
    kind = onnx.TensorProto.FLOAT
    nodes = [helper.make_node("Add", ["x", "w"], ["y"])]
    if is_computed:
        nodes.insert(0, helper.make_node("ConstantOfShape", ["shape"], ["w"]))
        tensor = helper.make_tensor("shape", onnx.TensorProto.INT64, [len(shape)], shape)
    else:
        tensor = onnx.TensorProto(name="w", data_type=kind, dims=shape, raw_data=bytes(64))
    x, y = helper.make_tensor_value_info("x", kind, [1, 1]), helper.make_tensor_value_info("y", kind, None)
    return helper.make_model(helper.make_graph(nodes, "absurd", [x], [y], [tensor])).SerializeToString()


def png(side):
    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(64))) + chunk(b"IEND", b"")


def bmp(side):
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 118, 54, 40, side, side, 1, 24) + bytes(64)


def bmp_of_runs(side):
    return struct.pack("<2sI4xIIiiHHI12xI4x", b"BM", 60, 58, 40, side, side, 1, 8, 1, 1) + b"\1\2\3\0" + b"\5\0"


def enlarged(side, encoding, kind, **options):
    """A small image whose header is given another size."""
    file = io.BytesIO()
    Image.new("RGB", (123, 123)).save(file, kind, **options)
    return file.getvalue().replace(encoding(123), encoding(side))


inputs = {"index.svm": b"1 1099511627776:1\n", "header.npy": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"}
models = {f"header-{size}.safetensors": struct.pack("<Q", size) + b'{"w":' for size in (99_999_999, 2**62)}
for name, shape in SHAPES.items():
    inputs[f"{name}.npy"], inputs[f"{name}-fortran.npy"] = npy(shape), npy(shape, True)
    inputs[f"{name}.npz"] = npz(npy(shape))
    inputs[f"{name}.idx"] = struct.pack(f">xxBB{len(shape)}I", 13, len(shape), *shape) + bytes(64)
    models[f"{name}.safetensors"] = safetensors(shape)
    models[f"{name}.onnx"], models[f"{name}-computed.onnx"] = onnx_model(shape, False), onnx_model(shape, True)
for side in 15_000, 900_000:
    inputs[f"{side}.png"], inputs[f"{side}.bmp"] = png(side), bmp(side)
inputs["runs.bmp"] = bmp_of_runs(15_000)
inputs["plain.jpg"] = enlarged(15_000, lambda side: struct.pack(">HH", side, side), "JPEG")
inputs["scans.jpg"] = enlarged(15_000, lambda side: struct.pack(">HH", side, side), "JPEG", progressive=True)
shard = Path("rows/part-0001-of-0001.shard").read_bytes()
for size in 2**28 - 1, 2**62:
    models[f"header-{size}.shard"] = shard[:16] + struct.pack("<Q", size) + shard[24:]

for folder, files in ("absurd-inputs", inputs), ("absurd-models", models):
    Path(folder).mkdir()
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
