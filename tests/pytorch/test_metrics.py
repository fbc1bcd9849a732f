"""eval's scores are scikit-learn's. The model passes its inputs on, so the tests choose its outputs."""

import warnings

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from sklearn import metrics

from tools import ToolTest


class MetricsTest(ToolTest):
    def evaluate(self, outputs, targets, ranks=1):
        width = outputs.shape[1]
        self.shard("data", outputs.astype(np.float32), targets)
        save_file({"0.weight": torch.eye(width), "0.bias": torch.zeros(width)}, self.folder / "identity.safetensors")
        command = ["eval", "identity.safetensors", "--model", "linear", "--normalize", "none", "--data", "data"]
        return self.convoy(*command, ranks=ranks)

    def check_scores(self, found, expected):
        for key, value in expected.items():
            self.assertAlmostEqual(found[key], value, delta=1e-6, msg=key)

    def test_classes_with_ties(self):
        random = np.random.default_rng(0)
        for classes, ranks in ((2, 1), (3, 2), (9, 4)):
            labels = random.integers(classes, size=503)
            scores = random.integers(3, size=(503, classes)) + np.eye(classes)[labels]
            probabilities = torch.tensor(scores).softmax(1).float().numpy()
            answers = scores.argmax(1)
            found = self.evaluate(scores, labels, ranks)
            chances = probabilities[:, 1] if classes == 2 else probabilities
            with warnings.catch_warnings(action="ignore"):  # that five is as many as there are classes
                top5 = metrics.top_k_accuracy_score(labels, chances, k=5)
            expected = {
                "samples": 503,
                "loss": metrics.log_loss(labels, probabilities),
                "accuracy": metrics.accuracy_score(labels, answers),
                "balanced_accuracy": metrics.balanced_accuracy_score(labels, answers),
                "macro_f1": metrics.f1_score(labels, answers, average="macro"),
                "top5_accuracy": top5,
                "auc": metrics.roc_auc_score(labels, chances, multi_class="ovr"),
            }
            self.check_scores(found, expected)
            self.assertEqual(found["confusion"], metrics.confusion_matrix(labels, answers).tolist())

    def test_absent_classes_and_the_scores_of_each(self):
        random = np.random.default_rng(2)
        self.evaluate(np.eye(8), np.arange(8))
        start = "--model linear --init identity.safetensors --normalize none --lr 0 --steps 1"
        self.convoy("train", "--data", "data", *start.split(), "-o", "run")
        # Classes 0 and 7 are never true; 6 and 7 are never predicted.
        labels = random.integers(1, 7, size=701)
        outputs = random.integers(3, size=(701, 8)) + np.eye(8)[labels] - 9 * (np.arange(8) >= 6)
        self.shard("fewer", outputs.astype(np.float32), labels)
        found = self.convoy("eval", "run", "--data", "fewer", "--predictions", "out.csv", ranks=3)

        rows = pd.read_csv(self.folder / "out.csv", float_precision="round_trip")
        answers, chances = outputs.argmax(1), rows.filter(regex="^p_").to_numpy(np.float32)
        np.testing.assert_array_equal(rows.iloc[:, :3].T, [np.arange(1, 702), labels, answers])
        np.testing.assert_array_equal(chances, torch.tensor(outputs).softmax(1).float().numpy())
        every = np.arange(8)
        areas = [metrics.roc_auc_score(labels == c, chances[:, c]) if c in labels else np.nan for c in every]
        with warnings.catch_warnings(action="ignore"):  # that a class was predicted and is never true
            expected = {
                "balanced_accuracy": metrics.balanced_accuracy_score(labels, answers),
                "macro_f1": metrics.f1_score(labels, answers, average="macro"),
                "top5_accuracy": metrics.top_k_accuracy_score(labels, chances, k=5, labels=every),
                "auc": np.nanmean(areas),
            }
        self.check_scores(found, expected)
        columns = metrics.precision_recall_fscore_support(labels, answers, labels=every, zero_division=np.nan)
        for key, values in zip(("precision", "recall", "f1", "support", "auc"), (*columns, areas)):
            ours = np.array([row[key] for row in found["per_class"]], float)
            np.testing.assert_allclose(ours, values, rtol=0, atol=1e-6, err_msg=key)

    def test_numbers(self):
        random = np.random.default_rng(1)
        for width in (1, 3):
            targets = (random.normal(size=(611, width)) * np.arange(1, width + 1)).astype(np.float32)
            outputs = (targets + random.normal(size=targets.shape)).astype(np.float32)
            pair = (targets.astype(float), outputs.astype(float))
            expected = {
                "mse": metrics.mean_squared_error(*pair),
                "rmse": metrics.root_mean_squared_error(*pair),
                "mae": metrics.mean_absolute_error(*pair),
                "r2": metrics.r2_score(*pair),
            }
            found = self.evaluate(outputs, targets, ranks=width)
            self.check_scores(found, expected)
            each = [row["r2"] for row in found["per_target"]]
            np.testing.assert_allclose(each, metrics.r2_score(*pair, multioutput="raw_values"), rtol=0, atol=1e-6)
