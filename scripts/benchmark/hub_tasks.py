"""Tasks for a Hugging Face folder, as shards for convoy and as the same batches in the same order for transformers."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor

from harness import convoy

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

Batch = dict[str, Tensor]
Rows = list[tuple[str, int]]  # a text or an image's path, and its class


@dataclass(frozen=True)
class Task:
    """One data set for the model in `folder`."""

    folder: Path
    model_class: Any
    data: Path
    samples: int
    take: Callable[[slice], Batch]

    def batches(self, size: int) -> list[Batch]:
        return [self.take(slice(first, first + size)) for first in range(0, self.samples, size)]

    def model(self) -> Any:
        return self.model_class.from_pretrained(self.folder, dtype=torch.float32)


def shard_rows(rows: Rows, data: Path, *options: object) -> None:
    table = data.with_suffix(".csv")
    with open(table, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("sample", "label"), *rows])
    convoy("shard", table, "--label", "label", *options, "--no-shuffle", "--force", "-o", data)


def labels_of(rows: Rows) -> Batch:
    return {"labels": torch.tensor([label for _, label in rows])}


def classify_texts(folder: Path, rows: Rows, max_length: int, data: Path) -> Task:
    """A batch is padded to its longest text."""
    shard_rows(rows, data, "--text", "sample", "--tokenizer", folder, "--max-length", max_length)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def take(some: slice) -> Batch:
        texts = [text for text, _ in rows[some]]
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=max_length, return_tensors="pt")
        return {name: tokens[name] for name in ("input_ids", "attention_mask")} | labels_of(rows[some])

    return Task(folder, transformers.AutoModelForSequenceClassification, data, len(rows), take)


def classify_images(folder: Path, rows: Rows, data: Path) -> Task:
    shard_rows(rows, data)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)

    def take(some: slice) -> Batch:
        images = [Image.open(path).convert("RGB") for path, _ in rows[some]]
        return dict(processor(images, return_tensors="pt")) | labels_of(rows[some])

    return Task(folder, transformers.AutoModelForImageClassification, data, len(rows), take)


def predict_tokens(folder: Path, text: str, context: int, samples: int, data: Path) -> Task:
    """Takes as much of `text` as fills so many samples, with the end-of-text token."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    text = text[: tokenizer(text, return_offsets_mapping=True)["offset_mapping"][samples * context - 1][0]]
    ids = torch.tensor([*tokenizer(text)["input_ids"], tokenizer.eos_token_id]).view(samples, context)
    data.with_suffix(".txt").write_text(text, "utf-8")
    options = "--tokenizer", folder, "--context", context, "--no-shuffle", "--force"
    convoy("shard", data.with_suffix(".txt"), *options, "-o", data)
    model_class = transformers.AutoModelForCausalLM
    return Task(folder, model_class, data, samples, lambda some: {"input_ids": ids[some], "labels": ids[some]})
