"""Writes tiny Hugging Face folders with NumPy alone, `vit` and `bert`, and their data: `pictures`, `reviews.csv`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tensors import Tensors, write_tensors

WIDTH = 8
BLOCKS = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": WIDTH}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", "film", "very"]

random = np.random.default_rng(0)


def module(name: str, *shape: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def block(prefix: str, attention: str, norms: list[str]) -> dict[str, tuple[int, ...]]:
    dense = [f"attention.{attention}.{part}" for part in ("query", "key", "value")]
    shapes = {}
    for name in [*dense, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= module(f"{prefix}.encoder.layer.0.{name}", WIDTH, WIDTH)
    for name in norms:
        shapes |= module(f"{prefix}.encoder.layer.0.{name}", WIDTH)
    return shapes


def write_folder(name: str, shapes: dict[str, tuple[int, ...]], files: dict[str, Any]) -> None:
    Path(name).mkdir()
    tensors: Tensors = {key: random.normal(0, 0.5, shape).astype("float32") for key, shape in shapes.items()}
    write_tensors(Path(name, "model.safetensors"), tensors, {"format": "pt"})
    for file, settings in files.items():
        Path(name, f"{file}.json").write_text(json.dumps(settings, indent=2))


def write_vit() -> None:
    shapes = block("vit", "attention", ["layernorm_before", "layernorm_after"])
    shapes |= module("vit.embeddings.patch_embeddings.projection", WIDTH, 3, 4, 4) | module("vit.layernorm", WIDTH)
    shapes |= {"vit.embeddings.cls_token": (1, 1, WIDTH), "vit.embeddings.position_embeddings": (1, 5, WIDTH)}
    config = {"model_type": "vit", "architectures": ["ViTForImageClassification"], "image_size": 8, "patch_size": 4}
    config |= {"id2label": {"0": "dog", "1": "cat"}}
    processor = {"size": 8, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.2, 0.2]}
    shapes |= module("classifier", 2, WIDTH)
    write_folder("vit", shapes, {"config": config | BLOCKS, "preprocessor_config": processor})


def write_bert() -> None:
    shapes = block("bert", "self", ["attention.output.LayerNorm", "output.LayerNorm"])
    shapes |= module("bert.embeddings.LayerNorm", WIDTH) | {"cls.predictions.bias": (len(WORDS),)}
    for table, rows in ("word", len(WORDS)), ("position", 16), ("token_type", 2):
        shapes[f"bert.embeddings.{table}_embeddings.weight"] = (rows, WIDTH)
    config = {"model_type": "bert", "architectures": ["BertForMaskedLM"], "max_position_embeddings": 16}
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": vocabulary}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
        "model": model | {"max_input_chars_per_word": 100},
    }
    files = {"tokenizer": tokenizer, "tokenizer_config": {"model_max_length": 16, "eos_token": "[SEP]"}}
    write_folder("bert", shapes, {"config": config | BLOCKS | {"vocab_size": len(WORDS)}} | files)


def write_data() -> None:
    for name in "cat", "dog":
        Path("pictures", name).mkdir(parents=True)
        for number in range(4):
            pixels = random.integers(256, size=(9 + number, 12, 3), dtype="uint8")
            Image.fromarray(pixels).save(f"pictures/{name}/{number}.png")
    rows = [f"{'very ' * (i % 3)}{word} film,{word}" for i in range(10) for word in ("good", "bad")]
    Path("reviews.csv").write_text("\n".join(["review,verdict", *rows, ""]))


write_vit()
write_bert()
write_data()
