"""The manual's Python. convoy-export-onnx(1)'s example for tables is in test_onnx_export.py."""

import numpy as np
import pandas as pd
import torch
from PIL import Image

from tools import ToolTest


class ManualTest(ToolTest):
    random = np.random.default_rng(0)

    def test_bringing_a_model(self):
        model = self.run_example("convoy-pytorch.7.md", 0)["model"]
        self.shard("data", self.random.integers(256, size=(6, 3, 64, 64), dtype="uint8"), np.arange(6) % 3)
        plan = self.convoy("train", "--data", "data", "--model", "net.onnx", "--normalize", "imagenet", "--dry-run")
        self.assertEqual(plan["trained_parameters"], sum(each.numel() for each in model.parameters()))

    def test_taking_one_back(self):
        self.shard("data", self.random.random((90, 6), "float32"), np.arange(90) % 3)
        self.convoy("train", "--data", "data", "--model", "mlp:64", "-o", "run")
        names = self.run_example("convoy-pytorch.7.md", 1)
        raw = names["x"] * torch.tensor(names["scaling"]["std"]) + torch.tensor(names["scaling"]["mean"])
        self.shard("new", raw.numpy(), np.arange(5) % 3)
        self.convoy("eval", "run", "--data", "new", "--predictions", "answers.csv")
        expected = pd.read_csv(self.folder / "answers.csv").filter(regex="^p_")
        np.testing.assert_allclose(names["net"](names["x"]).softmax(1).detach(), expected, atol=1e-5)

    def test_a_photo_in_onnx_runtime(self):
        for name in ("photos/cat/1.jpg", "photos/dog/1.jpg", "photo.jpg"):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(self.random.integers(256, size=(6, 8, 3), dtype="uint8")).resize((400, 300)).save(
                self.folder / name
            )
        self.convoy("shard", "photos", "-o", "data")
        view = ("--image-size", 224, "--crop-pct", 0.875)
        self.convoy("train", "--data", "data", "--model", "cnn", *view, "--lr", 0, "--steps", 1, "-o", "run")
        self.convoy("export-onnx", "run", "-o", "model.onnx")
        self.convoy("shard", "photo.jpg", "-o", "new")
        self.convoy("eval", "run", "--data", "new", "--predictions", "answers.csv")
        expected = pd.read_csv(self.folder / "answers.csv").filter(regex="^p_")
        np.testing.assert_allclose(self.run_example("convoy-export-onnx.1.md", 1)["probabilities"], expected, atol=2e-3)
