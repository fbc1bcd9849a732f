"""Transformers into ONNX, against ONNX Runtime, and out of it, against PyTorch."""

import json

import numpy as np
import onnx
import pandas as pd
import timm
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import nn
from torch.nn import functional as F

from export_networks import DECODER, ENCODER, TEXT_CNN, VISION
from test_onnx_export import sessions
from tools import ToolTest, slow

WORDS = [f"w{i}" for i in range(20)]
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", *WORDS]


class TransformerExportTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)
        self.tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(VOCABULARY)}, unk_token="[UNK]"))
        self.tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self.tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        (self.folder / "tokenizer").mkdir()
        self.tokenizer.save(str(self.folder / "tokenizer/tokenizer.json"))

    def text(self, most):
        return " ".join(self.random.choice(WORDS, self.random.integers(1, most + 1)))

    def shard_pairs(self, name, most):
        pairs = [(self.text(most), self.text(most)) for _ in range(9)]
        pd.DataFrame(pairs, columns=["a", "b"]).assign(y=np.arange(9) % 3).to_csv(self.folder / "t.csv", index=False)
        text = ("--text", "a", "--text", "b", "--tokenizer", "tokenizer", "--max-length", 32)
        self.convoy("shard", "t.csv", *text, "--label", "y", "-o", name)
        return pairs

    def feed(self, texts, length=None):
        self.tokenizer.enable_padding(pad_id=3, length=length)
        rows = self.tokenizer.encode_batch(texts)
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        return {name: np.array([getattr(row, field) for row in rows]) for name, field in fields.items()}

    def export(self, network):
        (self.folder / "net.txtpb").write_text(network)
        self.convoy("train", "--data", "data", "--model", "net.txtpb", "--steps", 3, "--lr", 0.05, "-o", "run")
        facts = self.convoy("export-onnx", "run", "-o", "model.onnx")
        onnx.checker.check_model(self.folder / "model.onnx", full_check=True)
        return facts

    def assert_runtime_gives(self, expected, feed):
        self.assertGreater(expected.std(0).max(), 1e-3)
        for session in sessions(self.folder / "model.onnx"):
            (found,) = session.run(["logits"], {port.name: feed[port.name] for port in session.get_inputs()})
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)

    def test_a_classifier_takes_a_tokenizers_batch_of_any_length(self):
        self.shard_pairs("data", 4)
        inputs = self.export(ENCODER)["inputs"]
        names = ("input_ids", "attention_mask", "token_type_ids")
        self.assertEqual(inputs, [{"name": name, "shape": [None], "dtype": "int64"} for name in names])
        pairs = self.shard_pairs("longer", 12)
        expected = self.raw_outputs("run", "--data", "longer")
        self.assert_runtime_gives(expected, self.feed(pairs))
        self.assert_runtime_gives(expected, self.feed(pairs, length=38))

        np.testing.assert_array_equal(self.raw_outputs("model.onnx", "--data", "longer"), expected)
        for model, folder in (("run", "a"), ("model.onnx", "b")):
            self.convoy("train", "--data", "longer", "--model", model, "--steps", 2, "-o", folder)
        torch.testing.assert_close(*(load_file(self.folder / each / "model.safetensors") for each in "ab"))

    def test_a_language_model_gives_logits_and_stores_its_tied_weight_once(self):
        def shard(name, context):
            words = self.random.choice(WORDS, 3 * context)
            (self.folder / "t.txt").write_text(" ".join(words))
            self.convoy("shard", "t.txt", "--tokenizer", "tokenizer", "--context", context, "-o", name)
            return torch.tensor([VOCABULARY.index(word) for word in words]).view(3, context)

        shard("data", 6)
        self.assertEqual(self.export(DECODER)["outputs"], ["logits"])
        tensors = onnx.load(self.folder / "model.onnx").graph.initializer
        self.assertEqual([tensor.name for tensor in tensors if sorted(tensor.dims) == [8, 24]], ["words.weight"])
        ids = shard("longer", 17)
        loss = self.convoy("eval", "run", "--data", "longer")["loss"]
        self.assertEqual(self.convoy("eval", "model.onnx", "--data", "longer")["loss"], loss)
        padded = {"input_ids": F.pad(ids, (0, 2), value=999), "attention_mask": F.pad(torch.ones_like(ids), (0, 2))}
        for session in sessions(self.folder / "model.onnx"):
            (logits,) = session.run(None, {name: each.numpy() for name, each in padded.items()})
            self.assertEqual(logits.shape, (3, 19, len(VOCABULARY)))
            found = F.cross_entropy(torch.tensor(logits[:, :16]).transpose(1, 2), ids[:, 1:])
            self.assertAlmostEqual(found.item(), loss, delta=1e-5)
            self.assertEqual(json.loads(session.get_modelmeta().custom_metadata_map["max_length"]), 6)
        self.convoy("train", "--data", "longer", "--model", "model.onnx", "--steps", 1, "-o", "again")

    def test_a_convolution_over_tokens_fixes_the_length(self):
        feed = self.feed(self.shard_pairs("data", 6))
        self.assertEqual(self.export(TEXT_CNN)["input_shape"], [feed["input_ids"].shape[1]])
        self.assert_runtime_gives(self.raw_outputs("run", "--data", "data"), feed)

    def test_a_vision_transformer_with_resized_positions(self):
        images = self.random.random((9, 3, 6, 8), "float32")
        self.shard("data", images, np.arange(9) % 3)
        self.export(VISION)
        self.assert_runtime_gives(self.raw_outputs("run", "--data", "data"), {"input": images})


class GroupedAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.plain_norm = nn.RMSNorm(8), nn.RMSNorm(8, elementwise_affine=False)
        self.q, self.kv, self.fc = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 3)
        nn.init.normal_(self.norm.weight)

    def forward(self, x, present):
        x = self.norm(x)
        heads = (each.unflatten(2, (-1, 2)).transpose(1, 2) for each in (self.q(x), *self.kv(x).chunk(2, 2)))
        y = F.scaled_dot_product_attention(*heads, attn_mask=(present != 0)[:, None, None, :], enable_gqa=True)
        y = F.scaled_dot_product_attention(y, y, y, is_causal=True, scale=0.3)
        return self.fc(self.plain_norm(y.transpose(1, 2).flatten(2)).mean(1))


class TransformerImportTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def export(self, network, inputs, batch, opset=23):
        examples = tuple(each[:batch] for each in inputs.values())
        options = {"input_names": list(inputs), "opset_version": opset, "optimize": False, "verbose": False}
        torch.onnx.export(network.eval(), examples, self.folder / "net.onnx", **options)

    def check(self, network, inputs, layout, batch):
        """The outputs, and a step of SGD, are PyTorch's."""
        labels = torch.arange(6) % 3
        self.shard_arrays("data", inputs, "--layout", layout, "--label", "y", y=labels)
        self.export(network, inputs, batch)
        expected = network(*inputs.values())
        data = ("--normalize", "none", "--data", "data")
        np.testing.assert_allclose(self.raw_outputs("net.onnx", *data), expected.detach(), rtol=0, atol=1e-5)

        F.cross_entropy(expected, labels).backward()
        torch.optim.SGD(network.parameters(), lr=0.1).step()
        step = ("--optimizer", "sgd", "--lr", 0.1, "--schedule", "constant", "--steps", 1, "--batch-size", 6)
        self.convoy("train", "--model", "net.onnx", *data, *step, "-o", "run")
        stepped = network(*inputs.values()).detach()
        np.testing.assert_allclose(self.raw_outputs("run", "--data", "data"), stepped, rtol=0, atol=1e-4)

    def test_grouped_queries_masks_and_rms_norms(self):
        inputs = {"x": torch.randn(6, 5, 8), "present": (torch.arange(5) <= torch.arange(6)[:, None]).float()}
        self.check(GroupedAttention(), inputs, "x=nlc", batch=2)

    @slow
    def test_pytorchs_encoder_layer(self):
        network = nn.Sequential(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), nn.Flatten(), nn.Linear(40, 3))
        self.check(network, {"x": torch.randn(6, 5, 8)}, "nlc", batch=1)

    @slow
    def test_timms_vision_transformer(self):
        network = timm.models.VisionTransformer(8, 4, num_classes=3, embed_dim=8, depth=2, num_heads=2)
        inputs = {"x": torch.randn(6, 3, 8, 8)}
        self.check(network, inputs, "nchw", batch=1)
        self.export(network, inputs, batch=1, opset=18)
        with self.assertRaisesRegex(AssertionError, "(?s)MatMul: other than.*--model DIR.*opset_version=23"):
            self.convoy("inspect", "net.onnx")
