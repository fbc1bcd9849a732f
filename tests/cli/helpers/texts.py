"""Made-up tokenizers and texts, and NumPy's answers for small networks. Usage: texts.py COMMAND ARGUMENT..."""

import csv
import json
import random
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tensors import read_tensors

WORDS = "[UNK] [CLS] [SEP] good fine bad dull the film plot was very , .".split()

NETWORKS = {
    "bag.txtpb": """layer { name: "embed" input: "input_ids" embedding { width: 8 } }
layer { input: ["embed", "attention_mask"] masked_avg_pool {} }
layer { name: "fc" dense {} }
""",
    "bigram.txtpb": """layer { name: "embed" input: "input_ids" embedding { width: 8 } }
layer { name: "fc" dense {} }
""",
    "attention.txtpb": """layer { name: "embed" input: "input_ids" embedding { width: 8 } }
layer { positions {} }
layer { name: "qkv" dense { outputs: 24 } }
layer { input: ["qkv", "attention_mask"] attention { heads: 2 causal: true } }
layer { name: "fc" dense {} }
""",
}


def write_tokenizer(folder, tokenizer, **config):
    Path(folder).mkdir()
    Path(folder, "tokenizer.json").write_text(json.dumps(tokenizer))
    Path(folder, "tokenizer_config.json").write_text(json.dumps(config))


def write_word_tokenizer(folder):
    """An id is the word's index in WORDS. A sample is [CLS] text [SEP], of up to 16 tokens."""
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {word: index for index, word in enumerate(WORDS)}}
    tokenizer = {
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": model,
    }
    write_tokenizer(folder, tokenizer, model_max_length=16)


def write_byte_tokenizer(folder):
    """An id is a byte of UTF-8, and 256 ends a text. A sample has no special tokens."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    vocabulary = {chr(byte): byte for byte in shown} | {chr(256 + place): byte for place, byte in enumerate(hidden)}
    tokenizer = {
        "added_tokens": [{"id": 256, "content": "<|endoftext|>", "special": True}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    write_tokenizer(folder, tokenizer, eos_token="<|endoftext|>")


def review(draws, is_good):
    opinion = draws.choice(["good", "fine"] if is_good else ["bad", "dull"])
    return f"the {draws.choice(['film', 'plot'])} was {'very ' * draws.randrange(6)}{opinion}."


def write(count="80"):
    """The tokenizers `words` and `bytes`, the networks, reviews.csv and story.txt."""
    write_word_tokenizer("words")
    write_byte_tokenizer("bytes")
    for name, text in NETWORKS.items():
        Path(name).write_text(text)
    write_reviews(int(count))


def write_reviews(count):
    draws = random.Random(0)
    rows = [f"r{row},{review(draws, row % 2)},{['no', 'yes'][row % 2]},{1 + 4 * (row % 2)}" for row in range(count)]
    Path("reviews.csv").write_text("\n".join(["name,review,liked,stars", *rows, ""]))
    Path("story.txt").write_text("".join(review(draws, row % 2) + "\n" for row in range(count)))


def holds_bytes(array, context, *files):
    """The array has the files' bytes, with 256 between files, in rows of `context`."""
    ids = np.concatenate([np.append(256, np.fromfile(file, np.uint8)) for file in files])[1:]
    ids = ids[:-1] if len(ids) % int(context) == 1 else ids
    assert_array_equal(np.load(array), np.append(ids, [-1] * (-len(ids) % int(context))).reshape(-1, int(context)))


def logits_of(model, features):
    weights = read_tensors(Path(model))
    return features(weights["embed.weight"].astype(float)) @ weights["fc.weight"].T + weights["fc.bias"]


def log_softmax(logits):
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


def read_rows(file):
    with open(file, newline="") as stream:
        return list(csv.DictReader(stream))


def bag(model, array, predictions):
    """The predictions of bag.txtpb on the ids in the array."""
    for ids, row in zip(np.load(array), read_rows(predictions), strict=True):
        logits = logits_of(model, lambda table, ids=ids: table[ids[ids >= 0]].mean(0))
        assert_allclose([float(row["p_no"]), float(row["p_yes"])], np.exp(log_softmax(logits)), atol=1e-5)


def bigram(model, array, predictions, scores, outputs):
    """The predictions, scores and raw outputs of bigram.txtpb on the ids in the array."""
    table, everything = logits_of(model, lambda table: table), []
    for padded, row, found in zip(np.load(array), read_rows(predictions), np.load(outputs), strict=True):
        ids = padded[padded >= 0]
        losses = -log_softmax(table)[ids[:-1], ids[1:]]
        everything += list(losses)
        assert int(row["tokens"]) == len(ids)
        assert_allclose([float(row["loss"]), float(row["perplexity"])], [losses.mean(), np.exp(losses.mean())], 1e-4)
        assert_allclose(found.T, table[padded] * (padded >= 0)[:, None], atol=1e-5)
    found = json.loads(Path(scores).read_text())
    assert_allclose([found["loss"], found["perplexity"]], [np.mean(everything), np.exp(np.mean(everything))], 1e-5)


if __name__ == "__main__":
    {command.__name__: command for command in (write, holds_bytes, bag, bigram)}[sys.argv[1]](*sys.argv[2:])
