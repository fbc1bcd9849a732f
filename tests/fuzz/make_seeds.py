"""Writes small valid files for each fuzz target to start from, in a folder for each under the one that is named."""

import gzip
import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

GOLDEN = Path(__file__).parent.parent / "golden"
ONNX_CASES = Path("/usr/share/libonnx-testdata/data")
LARGEST_SEED = 16384

TABLES = [
    b"a,b,c\n1,2.5,x\n0,,y\n1,-3e4,x\n0,NA,z\n",
    b'\xef\xbb\xbfname;size;kind\r\n"a;""b""";1,5;x\r\n"two\nlines";2,25;y\r\n\r\n',
    "id\tv\tclass\n1\t0.5\té\n2\t7\tb\n".encode("utf-16"),
    b"sep=|\n# note\n1|1 000|true\n2|$3.50|FALSE\n3|4%|?\n",
    b"1 2.0  3\n4  5.5 6\n",
    b"event,row,column,value\na,0,0,1.5\na,1,1,2\nb,,,\nc,127,126,-4\n",
    b"when,x,y\r2024-01-02,caf\xe9,inf\r2024-01-03,b,1\r",
]
LIBSVM = [b"1 1:0.5 7:2\n-1 3:4\n1 7:-1\n", b"# note\r\n+1 qid:3 0:1e-3 20:7 # x\r\n2.5\r\n", b"1,2 5:1 2:1\n"]


def arrays():
    values = np.arange(48) % 5
    for dtype in ["u1", "<f4", ">f8", "<f2", "<i8", ">u2", "?", "<U3", "S2"]:
        for shape in [(48,), (12, 4), (3, 4, 4), (2, 2, 4, 3)]:
            yield values.astype(dtype).reshape(shape)
    yield np.asfortranarray(values.reshape(4, 3, 4).astype("f4"))
    yield np.zeros(3, [("a", "f4"), ("b", "i2")])


def saved(save, *arguments, **named):
    file = io.BytesIO()
    save(file, *arguments, **named)
    return file.getvalue()


def npz_files():
    x, y = np.arange(24, dtype="f4").reshape(6, 4), np.arange(6) % 2
    yield saved(np.savez, x=x, y=y)
    yield saved(np.savez_compressed, x=x.reshape(6, 2, 2), y=y.astype("U1"))
    yield saved(np.savez, x=x)


def idx_files():
    for code, dtype in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        for shape in [(12,), (4, 3), (2, 2, 3)]:
            yield struct.pack(f">xxBB{len(shape)}I", code, len(shape), *shape) + np.arange(12).astype(dtype).tobytes()


def safetensors_files():
    """In the form that the target takes, and without the mark that asks for a checksum."""
    for path in GOLDEN.glob("*/*.safetensors"):
        content = path.read_bytes()
        end = 8 + struct.unpack_from("<Q", content)[0]
        yield content[8:end].replace(b'"convoy.checksum" :', b'"convoy.checksum":') + b"\0" + content[end:]


def exported_files():
    """Whole networks, with and without the marks by which convoy knows its own."""
    for name in ["model", "branches", "table", "images"]:
        command = ["export-onnx", GOLDEN / f"v1/{name}.safetensors", "-o", "-"]
        content = subprocess.run(command, check=True, capture_output=True).stdout
        yield content
        model = onnx.load_from_string(content)
        model.ClearField("metadata_props")
        yield model.SerializeToString()


def onnx_cases():
    """ONNX's own test cases, whose inputs after the first become constants."""
    if not ONNX_CASES.exists():
        sys.exit("make_seeds: the seeds of the onnx target need libonnx-testdata; run scripts/setup test")
    for path in sorted(ONNX_CASES.glob("*/*/model.onnx")):
        model = onnx.load(path)
        stored = {tensor.name for tensor in model.graph.initializer}
        inputs = [each for each in model.graph.input if each.name not in stored]
        if not all(each.type.HasField("tensor_type") for each in inputs):
            continue
        for index, each in enumerate(inputs[1:], 1):
            tensor = onnx.load_tensor(str(path.parent / f"test_data_set_0/input_{index}.pb"))
            model.graph.initializer.append(numpy_helper.from_array(numpy_helper.to_array(tensor), each.name))
        yield model.SerializeToString()


def bmp_files():
    image = Image.fromarray(np.arange(45, dtype="u1").reshape(3, 5, 3))
    for mode in ["1", "L", "P", "RGB", "RGBA"]:
        yield saved(image.convert(mode).save, "BMP")
    for bits, coding in (8, 1), (4, 2):
        header = struct.pack("<2sI4xIIiiHHI12xI4x", b"BM", 0, 62, 40, 5, 3, 1, bits, coding, 2)
        yield header + bytes([0, 0, 0, 0, 9, 8, 7, 0, 2, 1, 0, 3, 0, 1, 0, 0, 0, 0, 0, 2, 1, 1, 0, 1])


def main(folder):
    seeds = {
        "shard": [path.read_bytes() for path in GOLDEN.glob("*/*.shard")],
        "safetensors": safetensors_files(),
        "onnx": [*onnx_cases(), *exported_files()],
        "table": [*TABLES, gzip.compress(TABLES[0])],
        "npy": [saved(np.save, array) for array in arrays()],
        "npz": npz_files(),
        "idx": idx_files(),
        "libsvm": LIBSVM,
        "cifar": [2 * (label + bytes(3072)) for label in (b"\3", b"\4\x50")],
        "bmp": bmp_files(),
    }
    for target, files in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, content in enumerate(files):
            if len(content) <= LARGEST_SEED:
                (folder / target / str(index)).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
