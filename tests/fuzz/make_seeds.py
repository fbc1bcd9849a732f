"""Writes small valid files for each fuzz target to start from, in a folder for each under the one that is named."""

import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile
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
CELLS = [
    b"%Y-%m-%d\n2024-01-02\n2024-02-29\n1969-12-31\n",
    b"a,b,c\n2024-01-02T03:04:05.25+01:00,13/01/2024,08:30\n2024-07-01 23:00:00Z,02/03/2024,11:59:59 PM\n",
    b'a,b,c\n"Jan 2, 2024",2 March 2024,2024-01\n"Feb 29, 2024",31-Dec-99,2024/12\n',
    "a;b;c;d\n(12,50);25,2-;39,1 mm;1.250\n8.553,5;−3;40 mm;€ 7\n1 000;4 %;inf;-999\n".encode(),
    b"pixels,y\n0 12 255,a\n3 4 5,b\nTotal,\n",
    "名前,x\n東京,1.5\n大阪,2\n".encode("cp932"),
]
TARGET_FILES = [
    b"cat\ndog\ncat\n",
    b'Prices\n\nid,price\n1,"$1,250"\n2,3.5\n3,7\n',
    b"0 1 0\n1 0 0\n0 0 1\n",
    b'{"y": 1.5}\n{"y": 2}\n{"y": 0}\n',
]
JSON = [
    b'{"a": 1, "b": 2.5e3, "c": "x\\u00e9"}\n\n{"c": "y", "a": 0, "b": NaN, "d": true}\r\n{"a": 1, "b": -Infinity}',
    b'{"a": 0, "p": {"x": 1.5, "v": [[1, 2], [3, null]]}}\n{"a": 1, "p": null, "e": []}\n{"a": 1, "p": 7}\n',
    b'[{"a": 1, "b": 2, "c": "}\\""},\n {"a": 0, "b": 3, "c": "2024-01-02"}]',
    b'{\n  "event": "a", "row": 0, "column": 1, "value": 1.5\n}\n{\n  "event": "b", "row": 2, "column": 2\n}\n',
]
LIBSVM = [b"1 1:0.5 7:2\n-1 3:4\n1 7:-1\n", b"# note\r\n+1 qid:3 0:1e-3 20:7 # x\r\n2.5\r\n", b"1,2 5:1 2:1\n"]


def arrays():
    values = np.arange(48) % 5
    for dtype in ["u1", "<f4", ">f8", "<f2", "<i8", ">u2", "?", "<U3", "S2"]:
        for shape in [(48,), (12, 4), (3, 4, 4), (2, 2, 4, 3)]:
            yield values.astype(dtype).reshape(shape)
    yield np.asfortranarray(values.reshape(4, 3, 4).astype("f4"))
    yield np.zeros(3, [("a", "f4"), ("b", "i2")])
    yield np.zeros(3, np.dtype([("a", "u1"), ("b", "f8")], align=True))
    yield np.zeros(3, [("p", [("x", ">i2"), ("y", "f8", (2,))]), ("s", "U3"), ("t", "M8[s]"), (("title", "b"), "?")])


def saved(save, *arguments, **named):
    file = io.BytesIO()
    save(file, *arguments, **named)
    return file.getvalue()


def npz_files():
    x, y = np.arange(24, dtype="f4").reshape(6, 4), np.arange(6) % 2
    yield saved(np.savez, x=x, y=y)
    yield saved(np.savez_compressed, x=x.reshape(6, 2, 2), y=y.astype("U1"))
    yield saved(np.savez, x=x)
    yield saved(np.savez, x=np.zeros(6, [("a", "f4"), ("b", "S2")]), y=y)


def archives():
    members = {"set/t.csv": TABLES[0], "set/README": b"about", "__MACOSX/._t.csv": b""}
    for compression in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        yield file.getvalue()
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("t")
        member.size = len(JSON[0])
        archive.addfile(member, io.BytesIO(JSON[0]))
    yield file.getvalue()[:2048]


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


def tokenizer_files():
    """In the form that the target takes: tokenizer.json, tokenizer_config.json and a text."""
    vocab = {token: index for index, token in enumerate("? a b ab ##b Ġ Ċ Ġa ĠĠ 1 é".split())}
    word_piece = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9, "vocab": vocab}
    bpe = {"type": "BPE", "vocab": vocab, "merges": ["a b", ["Ġ", "a"], "Ġ Ġ"], "unk_token": "?", "fuse_unk": True}
    bert = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
    replace = {"type": "Replace", "pattern": {"String": "b"}, "content": "é"}
    byte_level = {"type": "ByteLevel", "add_prefix_space": True}
    digits = {"type": "Digits", "individual_digits": True}
    split = {"type": "Split", "pattern": {"Regex": r"\p{L}+|\s+(?!\S)"}, "behavior": "Isolated", "invert": False}
    special, first, second = (
        {kind: {"id": name, "type_id": type_id}}
        for kind, name, type_id in [("SpecialToken", "?", 0), ("Sequence", "A", 0), ("Sequence", "B", 1)]
    )
    template = {"type": "TemplateProcessing", "single": [special, first], "pair": [first, special, second]}
    roberta = {"type": "RobertaProcessing", "cls": ["a", 1], "sep": ["b", 2]}
    added = [{"id": 11, "content": "<x>", "rstrip": True}, {"id": 12, "content": "b a", "single_word": True}]
    config = {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {"13": {"content": "É", "lstrip": True}}}
    for model, normalizers, splits, processor in [
        (word_piece, [bert], [{"type": "BertPreTokenizer"}], {**template, "special_tokens": {"?": {"ids": [0]}}}),
        (word_piece, [{"type": "NFKD"}, replace], [{"type": "Whitespace"}], None),
        (bpe, [{"type": "NFKC"}], [digits, byte_level], roberta),
        (bpe, [], [split, byte_level], byte_level),
    ]:
        tokenizer = {
            "added_tokens": added,
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits},
            "post_processor": processor,
            "model": model,
        }
        for settings in {"do_lower_case": False, "truncation_side": "left"}, config:
            files = [json.dumps(each, ensure_ascii=False) for each in (tokenizer, settings)]
            yield "\0".join([*files, "ab abb,  A\u0301 <x> b a\n中 11 É a's\r\nb"]).encode()


def hub_settings():
    """A config.json of each family, and for images a zero and a preprocessor_config.json."""
    blocks = {"num_hidden_layers": 1, "hidden_size": 8, "num_attention_heads": 2, "id2label": {"0": "a", "1": "b"}}
    rope = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "original_max_position_embeddings": 64}
    timm = {"input_size": [3, 32, 32], "crop_pct": 0.9, "crop_mode": "center", "mean": [0, 0, 0], "std": 1}
    configs = [
        {"model_type": "bert", "hidden_act": "gelu", "architectures": ["BertForSequenceClassification"], **blocks},
        {"model_type": "roberta", "pad_token_id": 1, "problem_type": "regression", **blocks},
        {"model_type": "distilbert", "n_layers": 1, "dropout": 0.1},
        {"model_type": "gpt2", "n_layer": 1, "tie_word_embeddings": True},
        {"model_type": "llama", "num_key_value_heads": 1, "head_dim": 4, "rope_scaling": rope, **blocks},
        {"architecture": "resnet18", "pretrained_cfg": timm, "label_names": ["a", "b"]},
        {"architecture": "vit_tiny_patch16_224", "pretrained_cfg": timm, "model_args": {"depth": 1, "img_size": 32}},
    ]
    yield from (json.dumps(config).encode() for config in configs)
    crop = {"size": {"shortest_edge": 32}, "crop_size": {"height": 28, "width": 28}, "rescale_factor": 0.5}
    for config, processor in [
        ({"model_type": "vit", "patch_size": [8, 4], **blocks}, {"size": 32, "image_std": [1, 2, 3], "resample": 2}),
        ({"model_type": "dinov2", "mlp_ratio": 2, "image_size": 42, **blocks}, crop),
        ({"model_type": "resnet", "depths": [1, 1], "hidden_sizes": [8, 16]}, {"size": 32, "crop_pct": 0.9}),
    ]:
        yield f"{json.dumps(config)}\0{json.dumps(processor)}".encode()


def main(folder):
    seeds = {
        "shard": [path.read_bytes() for path in GOLDEN.glob("*/*.shard")],
        "safetensors": safetensors_files(),
        "onnx": [*onnx_cases(), *exported_files()],
        "hub": hub_settings(),
        "table": [*TABLES, gzip.compress(TABLES[0])],
        "cells": CELLS,
        "target_file": TARGET_FILES,
        "json": JSON,
        "archive": archives(),
        "npy": [saved(np.save, array) for array in arrays()],
        "npz": npz_files(),
        "pickle": [b"(lp0\nVa\np1\naVz\xe8\\u20ac\np2\naI3\na.", b"(lp0\n(I1\n(lp1\nS'a'\np2\natp3\na."],
        "lzf": [b"\x01ab\x20\x01\xe0\x01\x00"],
        "idx": idx_files(),
        "libsvm": LIBSVM,
        "cifar": [2 * (label + bytes(3072)) for label in (b"\3", b"\4\x50")],
        "bmp": bmp_files(),
        "tokenizer": tokenizer_files(),
    }
    for target, files in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, content in enumerate(files):
            if len(content) <= LARGEST_SEED:
                (folder / target / str(index)).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
