"""The speed of `shard` on Debian's fortunes, against the fastest batch call of `tokenizers` on the same cores.

`shard` is timed from its start to its exit, so it also loads the tokenizer, reads JSON Lines and writes shards.
`tokenizers` is timed only in encode_batch_fast(), with the texts in memory and its cache warm.

    tokenizing.py [--copies N] [--turns N] [MODEL...]
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import tokenizers
from huggingface_hub import snapshot_download

from fortunes import fortunes_by_topic
from harness import cost_of, print_row, ratio_and_range, start_table, take_turns
from tiny import IS_TINY, parse_options, sized

MODELS = ["distilbert/distilbert-base-uncased", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
BATCH_SIZES = sized((1000, 100_000), tiny=(100,))
MAX_LENGTH = 512


def tokenizer_folder(model: str, texts: list[str], scratch: Path) -> Path:
    """A tiny turn trains a tokenizer, so that it downloads nothing."""
    if IS_TINY:
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(texts, vocab_size=300, show_progress=False)
        tokenizer.save(str(scratch / "tokenizer.json"))
        return scratch
    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=["tokenizer*", "special_tokens_map.json"]))


def compare(model: str, texts: list[str], table: Path, turns: int) -> None:
    folder = tokenizer_folder(model, texts, table.parent)
    peer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    peer.no_padding()
    peer.enable_truncation(MAX_LENGTH)

    def peer_seconds(batch_size: int) -> float:
        start = time.perf_counter()
        for first in range(0, len(texts), batch_size):
            peer.encode_batch_fast(texts[first : first + batch_size])
        return time.perf_counter() - start

    def convoy_seconds() -> float:
        options = "--text", "text", "--label", "topic", "--tokenizer", folder, "--max-length", MAX_LENGTH
        return cost_of("convoy", "shard", table, *options, "-o", table.parent / "data", "--force", "--quiet").seconds

    best_size = min(BATCH_SIZES, key=peer_seconds)
    ours, theirs = take_turns(turns, convoy_seconds, lambda: peer_seconds(best_size))
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    rates = (f"{megabytes / statistics.median(seconds):.1f}" for seconds in (ours, theirs))
    print_row(model, *rates, *ratio_and_range(theirs, ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL", help="a name on the Hub, or a folder")
    parser.add_argument("--copies", type=int, default=8, help="of the 2.5 MB of text")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parse_options(parser, tiny="--copies 1 --turns 1 tiny")
    rows = [(topic, text) for topic, texts in fortunes_by_topic().items() for text in sized(texts, tiny=texts[:10])]
    if not rows:
        raise SystemExit("this benchmark needs Debian's package fortunes; run scripts/setup pytorch")
    rows *= arguments.copies
    start_table(
        "tokenizer", "shard, MB/s", "tokenizers, MB/s", "ratio", "range", peer=f"tokenizers {tokenizers.__version__}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "fortunes.jsonl"
        table.write_text("".join(json.dumps({"text": text, "topic": topic}) + "\n" for topic, text in rows))
        for model in arguments.models:
            compare(model, [text for _, text in rows], table, arguments.turns)


if __name__ == "__main__":
    main()
