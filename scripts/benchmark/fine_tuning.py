"""Fine-tunes pretrained transformers in convoy and in `transformers`, and compares the scores on held-out data.

DistilBERT learns four topics of Debian's fortunes, DINOv2 the classes of Fashion-MNIST from PNG files, and DistilGPT2
the text of the other fortunes. Both sides start from one folder, with one new head, and take the same batches for one
epoch, with AdamW on a linear decay and the model's own dropout. So only their dropout's draws differ. The models are
downloaded from the Hugging Face Hub.
"""

import argparse
import gzip
import math
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from PIL import Image

from fortunes import fortunes_by_topic
from harness import FASHION, convoy, print_row, start_table
from hub_models import save_distilgpt2
from hub_tasks import Rows, Task, classify_images, classify_texts, predict_tokens
from pytorch_side import PYTORCH, tune_malloc
from tiny import IS_TINY, parse_options

TOPICS = "computers", "politics", "science", "songs-poems"
WEIGHT_DECAY = 0.01


class Recipe(NamedTuple):
    train: Task
    test: Task
    batch_size: int
    lr: float


def save_start(name: str, model_class: Any, helper_class: Any, folder: Path, classes: int = 0) -> None:
    head = {"id2label": {label: str(label) for label in range(classes)}} if classes else {}
    model_class.from_pretrained(name, **head).save_pretrained(folder)
    helper_class.from_pretrained(name).save_pretrained(folder)


def topic_rows() -> Rows:
    rows = [(text, label) for label, topic in enumerate(TOPICS) for text in fortunes_by_topic()[topic]]
    random.Random(0).shuffle(rows)
    return rows


def distilbert(folder: Path, share: float) -> Recipe:
    classes = transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer
    save_start("distilbert/distilbert-base-uncased", *classes, folder, len(TOPICS))
    rows = topic_rows()
    parts = {"train": rows[1000:][: int(share * 2048)], "test": rows[:1000]}
    train, test = (classify_texts(folder, own, 64, folder.with_name(name)) for name, own in parts.items())
    return Recipe(train, test, 16, 5e-5)


def save_fashion(split: str, count: int, folder: Path) -> Rows:
    images, labels = (
        np.frombuffer(gzip.decompress(Path(FASHION, f"{split}-{part}-ubyte.gz").read_bytes()), np.uint8, offset=header)
        for part, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    rows = [(str(folder / split / str(label) / f"{i}.png"), int(label)) for i, label in enumerate(labels[:count])]
    for (path, _), image in zip(rows, images.reshape(-1, 28, 28)):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGB").save(path)
    return rows


def dinov2(folder: Path, share: float) -> Recipe:
    classes = transformers.AutoModelForImageClassification, transformers.AutoImageProcessor
    save_start("facebook/dinov2-small", *classes, folder, 10)
    train, test = (
        classify_images(folder, save_fashion(split, count, folder.with_name("images")), folder.with_name(split))
        for split, count in (("train", int(share * 512)), ("t10k", 300))
    )
    return Recipe(train, test, 8, 1e-5)


def distilgpt2(folder: Path, share: float) -> Recipe:
    if IS_TINY:
        save_distilgpt2(folder)
    else:
        save_start("distilbert/distilgpt2", transformers.AutoModelForCausalLM, transformers.AutoTokenizer, folder)
    texts = [text for topic, own in fortunes_by_topic().items() for text in own if topic not in TOPICS]
    random.Random(0).shuffle(texts)
    train, test = (
        predict_tokens(folder, "\n%\n".join(own), 128, samples, folder.with_name(name))
        for name, own, samples in (("train", texts[1000:], int(share * 256)), ("test", texts[:1000], 64))
    )
    return Recipe(train, test, 4, 1e-4)


RECIPES: dict[str, Callable[[Path, float], Recipe]] = {each.__name__: each for each in (distilbert, dinov2, distilgpt2)}


def by_convoy(recipe: Recipe) -> float:
    options = "--optimizer", "adamw", "--lr", recipe.lr, "--weight-decay", WEIGHT_DECAY, "--schedule", "linear"
    order = "--warmup", 0, "--batch-size", recipe.batch_size, "--epochs", 1, "--no-shuffle"
    output = recipe.train.data.with_name("run")
    convoy("train", "--data", recipe.train.data, "--model", recipe.train.folder, *options, *order, "-o", output)
    scores = convoy("eval", output, "--data", recipe.test.data)
    return float(scores["perplexity"] if "perplexity" in scores else scores["accuracy"])


def by_transformers(recipe: Recipe) -> float:
    model = recipe.train.model().train()
    batches = recipe.train.batches(recipe.batch_size)
    optimizer = torch.optim.AdamW(model.parameters(), recipe.lr, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / len(batches))
    for batch in batches:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
        schedule.step()
    is_language_model = batches[0]["labels"].dim() > 1
    total = 0.0
    with torch.no_grad():
        for batch in recipe.test.batches(recipe.batch_size):
            result, labels = model.eval()(**batch), batch["labels"]
            total += float(
                result.loss * len(labels) if is_language_model else (result.logits.argmax(1) == labels).sum()
            )
    return math.exp(total / recipe.test.samples) if is_language_model else total / recipe.test.samples


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench fine_tuning", description=__doc__)
    parser.add_argument("--model", action="append", choices=RECIPES, help="may be repeated (default: all)")
    parser.add_argument("--share", type=float, default=1, help="of the usual training samples (default: 1)")
    options = parse_options(parser, tiny="--model distilgpt2 --share 0.05")
    tune_malloc()
    peer = f"{PYTORCH}, transformers {transformers.__version__}; accuracy, or perplexity for distilgpt2"
    start_table("model", "samples", "convoy", "seconds", "transformers", "seconds", peer=peer)

    def cells(side: Callable[[Recipe], float], recipe: Recipe) -> tuple[str, str]:
        start = time.perf_counter()
        return f"{side(recipe):.4f}", f"{time.perf_counter() - start:.0f}"

    for name in options.model or RECIPES:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            recipe = RECIPES[name](Path(scratch) / "model", options.share)
            print_row(name, recipe.train.samples, *cells(by_convoy, recipe), *cells(by_transformers, recipe))


if __name__ == "__main__":
    main()
