"""Fine-tunes BERT-base, of 110 million parameters, on two test hosts of one core each, with each cure for a slow link.

Each row has the measured step, that of `train --forecast 2`, and the loss on held-out texts. The task is four topics of
Debian's fortunes. The model is downloaded from the Hugging Face Hub.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

from convoy_side import Training
from fine_tuning import TOPICS, save_start, topic_rows
from forecasts import predict
from harness import convoy, print_row, start_table
from hosts import BYTES_PER_SECOND, link_name, on_one_host, on_two_hosts
from hub_models import save_distilbert
from hub_tasks import classify_texts
from tiny import IS_TINY, parse_options, sized

BATCH_SIZE = 16
AVERAGE = "--sync average --sync-every 8 --compress bf16"
CURES = sized(("--sync allreduce", "--compress bf16", "--compress powersgd:4", AVERAGE), tiny=(AVERAGE,))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench large_model", description=__doc__)
    parser.add_argument("--link", choices=BYTES_PER_SECOND, default="1gbit", help="(default: %(default)s)")
    parser.add_argument("--steps", type=int, default=24, help="(default: %(default)s)")
    options = parse_options(parser, tiny="--steps 2")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "model"
        if IS_TINY:
            save_distilbert(folder)
        else:
            classes = transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer
            save_start("google-bert/bert-base-uncased", *classes, folder, len(TOPICS))
        rows = topic_rows()
        parts = {"train": rows[200:], "test": rows[:200]}
        train, test = (classify_texts(folder, own, 64, folder.with_name(name)).data for name, own in parts.items())
        recipe = "--model", folder, "--optimizer", "adamw", "--lr", 5e-5, "--warmup", 0, "--batch-size", BATCH_SIZE

        def row(name: str, training: Training, result: dict[str, Any], forecast: str) -> None:
            loss = convoy("eval", training.run_folder, "--data", test)["loss"]
            seconds = BATCH_SIZE / result["samples_per_second"]
            print_row(name, f"{seconds:.2f}", forecast, f"{loss:.3f}", f"{result['peak_rss_mb']:,}")

        start_table("options", "step, s", "forecast", "held-out loss", "peak MiB", peer=link_name(options.link))
        alone = Training(train, recipe)
        row("one host", alone, on_one_host(*alone.command(options.steps, "--threads", 1, "--quiet")), "")
        for cure in CURES:
            training = Training(train, (*recipe, *cure.split()))
            forecast = predict(training, options.link)
            result = on_two_hosts(options.link, *training.command(options.steps, "--threads", 1, "--quiet"))
            row(f"`{cure}`", training, result, f"{forecast:.2f}")


if __name__ == "__main__":
    main()
