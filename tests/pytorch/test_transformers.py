"""Transformers from network files and from the preset take the same three AdamW steps as plain PyTorch."""

import sys

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn
from torch.nn import functional

from tools import ToolTest

STEPS = 3
BATCH_SIZE = 6
SAMPLES = STEPS * BATCH_SIZE
TOLERANCE = 2e-5
# With the usual epsilon, Adam would turn the rounding errors in a gradient of zero into whole steps.
EPSILON = 1e-4
WORDS = [f"w{index}" for index in range(23)]

LLAMA = """
layer { name: "embed" input: "input_ids" embedding { width: 16 } }
layer { name: "norm1" rms_norm { epsilon: 1e-6 } }
layer { name: "qkv" dense { outputs: 48 bias: false } }
layer { name: "turned" rotary { heads: 4 kv_heads: 2 base: 100 } }
ATTENTION
layer { name: "out" dense { outputs: 16 } }
layer { name: "middle" input: ["out", "embed"] add {} }
layer { name: "norm2" rms_norm { epsilon: 1e-6 } }
layer { name: "gate" dense { outputs: 24 } }
layer { name: "active" silu {} }
layer { name: "up" input: "norm2" dense { outputs: 24 } }
layer { input: ["active", "up"] multiply {} }
layer { name: "down" dense { outputs: 16 } }
layer { name: "last" input: ["down", "middle"] add {} }
"""

LANGUAGE_MODEL = LLAMA.replace("ATTENTION", "layer { attention { heads: 4 kv_heads: 2 causal: true } }")
LANGUAGE_MODEL += 'layer { dense { bias: false } tensor_name { key: "weight" value: "embed.weight" } }'

CLASSIFIER = LLAMA.replace(
    "ATTENTION", 'layer { input: ["turned", "attention_mask"] attention { heads: 4 kv_heads: 2 } }'
)
CLASSIFIER += 'layer { input: ["last", "attention_mask"] token_pool { kind: "mean" } } layer { name: "fc" dense {} }'


def rotate(heads, base):
    tokens, width = heads.shape[-2:]
    angles = torch.outer(torch.arange(tokens), base ** (-torch.arange(0, width, 2) / width))
    first, second = heads.chunk(2, -1)
    return torch.cat([first * angles.cos() - second * angles.sin(), second * angles.cos() + first * angles.sin()], -1)


def attend(qkv, heads, kv_heads, mask=None, base=None, **options):
    split = qkv.unflatten(2, (heads + 2 * kv_heads, -1)).transpose(1, 2)
    queries, keys, values = split.split([heads, kv_heads, kv_heads], 1)
    if base:
        queries, keys = rotate(queries, base), rotate(keys, base)
    mask = None if mask is None else mask[:, None, None]
    mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True, **options)
    return mixed.transpose(1, 2).flatten(2)


def mean_of(tokens, mask):
    return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Llama(nn.Module):
    def __init__(self, classes=None):
        super().__init__()
        self.embed = nn.Embedding(len(WORDS), 16)
        self.norm1, self.norm2 = nn.RMSNorm(16, 1e-6), nn.RMSNorm(16, 1e-6)
        self.qkv, self.out = nn.Linear(16, 48, bias=False), nn.Linear(24, 16)
        self.gate, self.up, self.down = nn.Linear(16, 24), nn.Linear(16, 24), nn.Linear(24, 16)
        self.fc = nn.Linear(16, classes) if classes else None

    def forward(self, ids):
        mask, x = ids >= 0, self.embed(ids.clamp(min=0))
        options = {"mask": mask} if self.fc else {"is_causal": True}
        x = x + self.out(attend(self.qkv(self.norm1(x)), 4, 2, base=100, **options))
        x = x + self.down(functional.silu(self.gate(self.norm2(x))) * self.up(self.norm2(x)))
        if self.fc:
            return self.fc(mean_of(x, mask))
        return functional.linear(x, self.embed.weight).mT


def modules(**named):
    return nn.ModuleDict(named)


class Preset(nn.Module):
    """The blocks and the head of transformer:2,16,4."""

    def __init__(self, embed):
        super().__init__()
        self.embed, self.norm, self.head = embed, nn.LayerNorm(16), nn.Linear(16, 3)
        self.blocks = nn.ModuleList(
            modules(
                attention=modules(norm=nn.LayerNorm(16), qkv=nn.Linear(16, 48), out=nn.Linear(16, 16)),
                mlp=modules(norm=nn.LayerNorm(16), up=nn.Linear(16, 64), down=nn.Linear(64, 16)),
            )
            for _ in range(2)
        )

    def body(self, x, **options):
        for block in self.blocks:
            x = x + block.attention.out(attend(block.attention.qkv(block.attention.norm(x)), 4, 4, **options))
            x = x + block.mlp.down(functional.gelu(block.mlp.up(block.mlp.norm(x))))
        return self.norm(x)


def constant(*shape):
    return nn.ParameterDict({"weight": nn.Parameter(torch.randn(shape))})


class SetPreset(Preset):
    def __init__(self):
        super().__init__(nn.Linear(3, 16))
        self.class_token = constant(16, 1)
        self.items = modules(shift=constant(3, 1).requires_grad_(False))

    def forward(self, items):
        embedded = self.embed(items + self.get_parameter("items.shift.weight").T)
        x = torch.cat([self.class_token.weight.T.expand(len(items), 1, -1), embedded], 1)
        mask = functional.pad(items.any(2), (1, 0), value=True)
        return self.head(mean_of(self.body(x, mask=mask), mask))


class SignalPreset(Preset):
    def __init__(self):
        super().__init__(nn.Conv1d(2, 16, 4, 4))
        self.positions = constant(13, 16)

    def forward(self, signal):
        x = self.embed(functional.pad(signal, (0, 2))).mT + self.positions.weight
        return self.head(self.body(x, base=10000).mean(1))


class TransformersTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.labels = torch.arange(SAMPLES) % 3

    def check(self, network, model, inputs, targets):
        if "layer" in model:
            (self.folder / "net.txtpb").write_text(model)
        start = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        save_file(start, self.folder / "start.safetensors")
        command = (
            f"train --data data --model {'net.txtpb' if 'layer' in model else model} --init start.safetensors "
            f"--normalize none --no-shuffle --steps {STEPS} --batch-size {BATCH_SIZE} --optimizer adamw --lr 0.01 "
            f"--eps {EPSILON} --weight-decay 0.1 --schedule constant -o run"
        )
        self.convoy(*command.split())

        optimizer = torch.optim.AdamW(network.parameters(), lr=0.01, eps=EPSILON, weight_decay=0.1)
        for batch, wanted in zip(inputs.split(BATCH_SIZE), targets.split(BATCH_SIZE), strict=True):
            optimizer.zero_grad()
            functional.cross_entropy(network(batch), wanted, ignore_index=-1).backward()
            optimizer.step()
        ours, theirs = load_file(self.folder / "run/model.safetensors"), network.state_dict()
        self.assertEqual(ours.keys(), theirs.keys())
        difference = max((ours[name] - theirs[name]).abs().max().item() for name in theirs)
        moved = max((start[name] - theirs[name]).abs().max().item() for name in theirs)
        print(f"[largest difference {difference:.1e}, largest change {moved:.1e}]", end=" ", file=sys.stderr)
        self.assertGreater(moved, 100 * TOLERANCE)
        self.assertLess(difference, TOLERANCE)

    def shard_text(self, name, text, *options):
        tokenizer = Tokenizer(models.WordPiece({word: index for index, word in enumerate(WORDS)}, unk_token="w0"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.save(str(self.folder / "tokenizer.json"))
        (self.folder / name).write_text(text)
        self.convoy("shard", name, "--tokenizer", "tokenizer.json", *options, "--no-shuffle", "-o", "data")

    def test_masked_attention_on_padded_text(self):
        ids = torch.randint(len(WORDS), (SAMPLES, 11))
        ids[torch.arange(11) > torch.randint(11, (SAMPLES, 1))] = -1
        rows = [f"{text_of(row)},{label}" for row, label in zip(ids, self.labels.tolist(), strict=True)]
        self.shard_text("texts.csv", "\n".join(["text,label", *rows, ""]), "--text", "text", "--label", "label")
        self.check(Llama(classes=3), CLASSIFIER, ids, self.labels)

    def test_causal_attention_and_a_tied_head(self):
        ids = torch.randint(len(WORDS), (SAMPLES, 9))
        ids[-1, 4:] = -1
        self.shard_text("story.txt", text_of(ids.flatten()), "--context", 9)
        self.check(Llama(), LANGUAGE_MODEL, ids, functional.pad(ids[:, 1:], (0, 1), value=-1))

    def test_preset_on_sets_padded_with_zeros(self):
        items = torch.randn(SAMPLES, 10, 3)
        items[torch.arange(10) >= torch.arange(SAMPLES)[:, None] % 11] = 0
        self.shard_arrays("data", {"x": items.numpy()}, "--layout", "nlc", "--label", "y", y=self.labels.numpy())
        self.check(SetPreset(), "transformer:2,16,4", items, self.labels)

    def test_preset_on_signals(self):
        signals = torch.randn(SAMPLES, 2, 50)
        self.shard_arrays("data", {"x": signals.numpy()}, "--layout", "ncl", "--label", "y", y=self.labels.numpy())
        self.check(SignalPreset(), "transformer:2,16,4", signals, self.labels)


def text_of(ids):
    return " ".join(np.take(WORDS, ids[ids >= 0]))
