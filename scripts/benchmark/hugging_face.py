"""Times the training of transformers beside `transformers`, and compares the memory. Then follows it to 4,096 tokens.

The models are those of hub_models.py, so nothing is downloaded. They keep their dropout. Both sides are one process on
all the cores, with AdamW, and take the same batches.
PyTorch has its fused attention and optimiser, a tuned malloc, and the faster of eager and compiled. Its batches are
ready in memory, each padded to its longest text. Both sides leave out their first step, and take turns.

Memory is the peak resident size of a process that takes two steps in the fastest precision, less 16 bytes for each
parameter: its weight, gradient and optimiser state. PyTorch's is eager, with the usual malloc, and also less what the
process held after its imports. The share of the peak counts only the FLOPs that convoy computes.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from convoy_side import HAS_AMX, PRECISIONS, Training, peak_flops
from harness import CORES, ONE_PROCESS, median_rate, print_row, ratio_and_range, run, start_table, take_turns
from hub_models import save_dinov2_small, save_distilbert, save_distilgpt2, save_short_llama, shuffled_texts
from hub_tasks import Task, classify_images, classify_texts, predict_tokens
from peer import peak_mebibytes, start_pytorch
from pytorch_side import PYTORCH, tune_malloc
from tiny import parse_options, sized

STEPS = 3  # that are timed


def distilbert(folder: Path, is_full: bool) -> Task:
    save_distilbert(folder)
    texts = shuffled_texts()[: 32 * (1 + STEPS)]
    rows = [(" ".join([text] * 128) if is_full else text, i % 2) for i, text in enumerate(texts)]
    return classify_texts(folder, rows, 128, folder.with_name("data"))


def dinov2(folder: Path) -> Task:
    save_dinov2_small(folder)
    rows = [(str(folder.with_name(f"{i}.png")), i % 2) for i in range(16 * (1 + STEPS))]
    for path, _ in rows:
        Image.fromarray(torch.randint(256, (224, 224, 3)).byte().numpy()).save(path)
    return classify_images(folder, rows, folder.with_name("data"))


def continue_fortunes(folder: Path, context: int, samples: int) -> Task:
    return predict_tokens(folder, "\n".join(shuffled_texts()[:600]), context, samples, folder.with_name("data"))


def distilgpt2(folder: Path) -> Task:
    save_distilgpt2(folder)
    return continue_fortunes(folder, 256, 8 * (1 + STEPS))


# The task for a new folder, and its batch size.
RACES: dict[str, tuple[Callable[[Path], Task], int]] = {
    "distilbert": (partial(distilbert, is_full=True), 32),
    "dinov2-small": (dinov2, 16),
    "distilgpt2": (distilgpt2, 8),
    "distilbert-sentences": (partial(distilbert, is_full=False), 32),
}


def training_of(task: Task, batch_size: int) -> Training:
    recipe = "--optimizer", "adamw", "--lr", 1e-5, "--batch-size", batch_size, "--no-shuffle"
    return Training(task.data, ("--model", task.folder, *recipe))


class Peer:
    """`transformers` on a task. It has taken its first step."""

    def __init__(self, model: Any, batches: list[Any], precision: str, is_compiled: bool = False) -> None:
        self.batches = batches
        self.optimizer = torch.optim.AdamW(model.train().parameters(), 1e-5, fused=True)
        self.forward = torch.compile(model) if is_compiled else model
        self.precision = torch.autocast("cpu", torch.bfloat16) if precision == "bf16" else nullcontext()
        # Batches of other lengths are compiled again.
        self.rate(0, len(batches) if is_compiled else 1)

    def rate(self, first: int = 1, end: int | None = None) -> float:
        start = time.perf_counter()
        for batch in self.batches[first:end]:
            self.optimizer.zero_grad()
            with self.precision:
                loss = self.forward(**batch).loss
            loss.backward()
            self.optimizer.step()
        return sum(len(batch["labels"]) for batch in self.batches[first:end]) / (time.perf_counter() - start)


def pytorch_memory(folder: Path, model_class: str) -> dict[str, int]:
    start_pytorch(len(CORES))
    model = getattr(transformers, model_class)
    imported = peak_mebibytes()
    Peer(model.from_pretrained(folder), torch.load(folder.with_name("batches.pt")), PRECISIONS[-1]).rate()
    return {"peak_rss_mb": peak_mebibytes() - imported}


def race(name: str, folder: Path, options: argparse.Namespace) -> None:
    start_pytorch(len(CORES))
    make, batch_size = RACES[name]
    task = make(folder)
    training, batches = training_of(task, batch_size), task.batches(batch_size)
    plan = training.run(ONE_PROCESS, 1, "--dry-run")
    rates, compiled = {}, {}
    for precision in PRECISIONS:
        peers = [Peer(task.model(), batches, precision, way) for way in (False, True)[: 1 if options.eager else 2]]
        best = peers[0] if options.eager else max(peers, key=Peer.rate)
        compiled[precision] = best is not peers[0]
        ours = partial(training.warm_rate, ONE_PROCESS, STEPS, "--precision", precision)
        rates[precision] = take_turns(options.turns, ours, best.rate)
    torch.save(batches[:2], folder.with_name("batches.pt"))
    weighed = (
        training.run(ONE_PROCESS, 2, "--precision", PRECISIONS[-1]),
        run(sys.executable, __file__, "--weigh", folder, type(task.model()).__name__),
    )
    memory = [result["peak_rss_mb"] - 16 * plan["trained_parameters"] // 2**20 for result in weighed]
    fastest = [max((each[side] for each in rates.values()), key=statistics.median) for side in (0, 1)]
    shares = {each: plan["training_flops"] * statistics.median(rates[each][0]) / peak_flops(each) for each in rates}
    print_row(
        name,
        " / ".join(median_rate(rates[each][0]) for each in rates),
        " / ".join(median_rate(rates[each][1]) + " c" * compiled[each] for each in rates),
        "{} ({})".format(*ratio_and_range(*fastest)),
        " / ".join("" if each == "bf16" and HAS_AMX else f"{share:.0%}" for each, share in shares.items()),
        *memory,
        f"{memory[0] / memory[1]:.2f}",
    )


def follow_length(folder: Path) -> None:
    save_short_llama(folder)
    print("\n| tokens in one sample of a short Llama | convoy, MiB |\n|---|---|")
    for length in sized((512, 1024, 2048, 4096), tiny=(64,)):
        print_row(length, training_of(continue_fortunes(folder, length, 2), 1).run(ONE_PROCESS, 2)["peak_rss_mb"])


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench hugging_face", description=__doc__)
    parser.add_argument("--model", action="append", choices=RACES, help="may be repeated (default: all)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side in each precision (default: 3)")
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    parser.add_argument("--weigh", nargs=2, help=argparse.SUPPRESS)
    options = parse_options(parser, tiny="--model distilbert-sentences --turns 1 --eager")
    if options.weigh:
        return print(json.dumps(pytorch_memory(Path(options.weigh[0]), options.weigh[1])))
    tune_malloc()
    peaks = " and ".join(f"{peak_flops(each) / 1e9:.0f} GFLOP/s in {each}" for each in PRECISIONS)
    order = " / ".join(PRECISIONS)
    peer = f"{PYTORCH} (c is compiled), transformers {transformers.__version__}"
    start_table(
        "model", f"convoy, {order}", f"PyTorch, {order}", "best over best", "share of peak", "convoy, MiB", "PyTorch",
        "ratio", peer=f"a peak of {peaks}, {peer}, samples/s",
    )  # fmt: skip
    for name in options.model or RACES:
        with tempfile.TemporaryDirectory() as scratch:
            race(name, Path(scratch) / "model", options)
    with tempfile.TemporaryDirectory() as scratch:
        follow_length(Path(scratch) / "model")


if __name__ == "__main__":
    main()
