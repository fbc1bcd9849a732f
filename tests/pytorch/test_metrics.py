"""eval's scores are scikit-learn's. The model passes its inputs on, so the tests choose its outputs."""

import warnings

import numpy as np
import pandas as pd
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn import metrics

from tools import ToolTest

SCORE_COLUMNS = ("precision", "recall", "f1", "support")


def number_scores(targets, outputs, weights=None):
    pair = (targets.astype(float), outputs.astype(float))
    return {
        "mse": metrics.mean_squared_error(*pair, sample_weight=weights),
        "rmse": metrics.root_mean_squared_error(*pair, sample_weight=weights),
        "mae": metrics.mean_absolute_error(*pair, sample_weight=weights),
        "r2": metrics.r2_score(*pair, sample_weight=weights),
    }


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
        for key, values in zip((*SCORE_COLUMNS, "auc"), (*columns, areas)):
            ours = np.array([row[key] for row in found["per_class"]], float)
            np.testing.assert_allclose(ours, values, rtol=0, atol=1e-6, err_msg=key)

    def test_numbers(self):
        random = np.random.default_rng(1)
        for width in (1, 3):
            targets = (random.normal(size=(611, width)) * np.arange(1, width + 1)).astype(np.float32)
            outputs = (targets + random.normal(size=targets.shape)).astype(np.float32)
            pair = (targets.astype(float), outputs.astype(float))
            found = self.evaluate(outputs, targets, ranks=width)
            self.check_scores(found, number_scores(targets, outputs))
            each = [row["r2"] for row in found["per_target"]]
            np.testing.assert_allclose(each, metrics.r2_score(*pair, multioutput="raw_values"), rtol=0, atol=1e-6)


def weights_of_all_kinds(random, count):
    """Ordinary weights with some zeros, tiny ones, and ones from 1e-12 to 1e9."""
    usual = random.random(count) * (np.arange(count) % 7 > 0)
    return usual, 1e-12 * usual, 10 ** random.uniform(-12, 9, count)


class FieldMetricsTest(ToolTest):
    """Weights, several labels, masks and autoencoders."""

    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(3)

    def evaluate(self, arrays, shard_options, train_options="", eval_options=""):
        """The outputs are the array x. Returns the results, which must be the same on 1 and 3 ranks."""
        np.savez(self.folder / "arrays.npz", **arrays)
        self.convoy("shard", "arrays.npz", "--array", "x", *shard_options.split(), "-o", "data", "--force")
        width = arrays["x"].shape[1]
        layer = "dense {}" if arrays["x"].ndim == 2 else "conv { kernel: 1 }"
        (self.folder / "net.txtpb").write_text(f'layer {{ name: "0" {layer} }}')
        weight = torch.eye(width).reshape(width, width, *[1] * (arrays["x"].ndim - 2))
        save_file({"0.weight": weight, "0.bias": torch.zeros(width)}, self.folder / "identity.safetensors")
        start = f"--model net.txtpb --init identity.safetensors --normalize none --lr 0 --steps 1 {train_options}"
        self.convoy("train", "--data", "data", *start.split(), "-o", "run", "--force")
        command = ["eval", "run", "--data", "data", "--force", *eval_options.split()]
        found = self.convoy(*command)
        self.assertEqual(self.convoy(*command, ranks=3), found)
        return found

    def check(self, found, expected, rtol=1e-9):
        for key, value in expected.items():
            np.testing.assert_allclose(found[key], value, rtol=rtol, err_msg=key)

    def predictions(self):
        return pd.read_csv(self.folder / "out.csv", float_precision="round_trip", keep_default_na=False)

    def test_weighted_classes(self):
        for classes in (2, 8):
            labels = self.random.integers(classes, size=503)
            scores = (self.random.integers(3, size=(503, classes)) + np.eye(classes)[labels]).astype(np.float32)
            for weights in weights_of_all_kinds(self.random, 503):
                arrays = {"x": scores, "y": labels, "w": weights}
                found = self.evaluate(arrays, "--label y --weight w", eval_options="--predictions out.csv")
                rows = self.predictions()
                np.testing.assert_array_equal(rows["weight"], weights)
                chances = rows.filter(regex="^p_").to_numpy(np.float32)
                pair, weighted = (labels, scores.argmax(1)), {"sample_weight": weights}
                areas = [metrics.roc_auc_score(labels == c, chances[:, c], **weighted) for c in range(classes)]
                expected = {
                    "accuracy": metrics.accuracy_score(*pair, **weighted),
                    "balanced_accuracy": metrics.balanced_accuracy_score(*pair, **weighted),
                    "macro_f1": metrics.f1_score(*pair, average="macro", **weighted),
                    "top5_accuracy": metrics.top_k_accuracy_score(labels, scores, k=5, **weighted)
                    if classes > 5
                    else 1,
                    "auc": areas[1] if classes == 2 else np.mean(areas),
                    "confusion": metrics.confusion_matrix(*pair, **weighted),
                }
                self.check(found, expected)
                self.check(found, {"loss": metrics.log_loss(labels, chances, **weighted)}, rtol=1e-6)

    def test_weighted_numbers(self):
        targets = (self.random.normal(size=(611, 3)) * [1, 2, 3]).astype(np.float32)
        outputs = (targets + self.random.normal(size=targets.shape)).astype(np.float32)
        for weights in weights_of_all_kinds(self.random, 611):
            found = self.evaluate({"x": outputs, "y": targets, "w": weights}, "--regress y --weight w")
            self.check(found, number_scores(targets, outputs, weights))

    def test_several_labels(self):
        # The last label is predicted, but never true.
        truth = self.random.random((409, 5)) < [0.5, 0.3, 0.1, 0.8, 0]
        logits = (self.random.integers(-3, 2, size=truth.shape) + 2 * truth).astype(np.float32)
        for weights in (None, *weights_of_all_kinds(self.random, 409)):
            arrays = {"x": logits, "y": truth} | ({} if weights is None else {"w": weights})
            options = "--labels y" + ("" if weights is None else " --weight w")
            found = self.evaluate(arrays, options, eval_options="--predictions out.csv")
            pair, ranked, weighted = (truth, logits > 0), (truth[:, :4], logits[:, :4]), {"sample_weight": weights}
            expected = {
                "accuracy": metrics.accuracy_score(*pair, **weighted),
                "micro_f1": metrics.f1_score(*pair, average="micro", **weighted),
                "macro_f1": metrics.f1_score(*pair, average="macro", **weighted),
                "average_precision": metrics.average_precision_score(*ranked, **weighted),
                "auc": metrics.roc_auc_score(*ranked, **weighted),
            }
            self.check(found, expected)
            columns = metrics.precision_recall_fscore_support(*pair, zero_division=np.nan, **weighted)
            each = {key: np.array([row[key] for row in found["per_label"]], float) for key in SCORE_COLUMNS}
            self.check(each, dict(zip(SCORE_COLUMNS, columns)))
            self.assertIsNone(found["per_label"][4]["average_precision"])

        rows, names = self.predictions(), np.array(found["labels"])
        self.assertEqual(list(rows["label"]), [";".join(names[row]) for row in truth])
        self.assertEqual(list(rows["prediction"]), [";".join(names[row]) for row in logits > 0])
        np.testing.assert_allclose(rows.filter(regex="^p_"), torch.tensor(logits).sigmoid(), rtol=1e-6)

    def test_one_against_the_rest(self):
        logits = self.random.normal(size=(50, 3)).astype(np.float32)
        self.evaluate({"x": logits, "y": np.arange(50) % 3}, "--label y", "--loss bce", "--predictions out.csv")
        sigmoids = torch.tensor(logits).sigmoid()
        np.testing.assert_allclose(self.predictions().filter(regex="^p_"), sigmoids / sigmoids.sum(1, True), rtol=1e-6)

    def test_masks_through_a_sliding_window(self):
        values = np.array([0, 100, 255], np.uint8)
        classes = self.random.integers(3, size=(9, 37, 29))
        logits = self.random.normal(size=(9, 3, 37, 29)) + np.eye(3)[classes].transpose(0, 3, 1, 2)
        logits = logits.astype(np.float32)
        masks = np.where(self.random.random(classes.shape) < 0.1, 9, values[classes])
        answers, counts = values[logits.argmax(1)], masks != 9
        for weights in (None, *weights_of_all_kinds(self.random, 9)):
            arrays = {"x": logits, "y": masks} | ({} if weights is None else {"w": weights})
            options = "--layout nchw --label y --ignore-label 9" + ("" if weights is None else " --weight w")
            found = self.evaluate(arrays, options, "--patch 16x12", "--predictions masks --npy logits.npy")
            pair = masks[counts], answers[counts]
            weighted = {"sample_weight": None if weights is None else weights[np.nonzero(counts)[0]]}
            expected = {
                "samples": 9,
                "accuracy": metrics.accuracy_score(*pair, **weighted),
                "iou": metrics.jaccard_score(*pair, average=None, **weighted),
                "miou": metrics.jaccard_score(*pair, average="macro", **weighted),
                "dice": metrics.f1_score(*pair, average="macro", **weighted),
                "confusion": metrics.confusion_matrix(*pair, **weighted),
            }
            self.check(found, expected)
            chances = torch.tensor(logits).double().softmax(1).permute(0, 2, 3, 1).numpy()[counts]
            self.check(found, {"loss": metrics.log_loss(pair[0], chances, **weighted)}, rtol=1e-5)
        np.testing.assert_array_equal(np.load(self.folder / "logits.npy"), logits)
        np.testing.assert_array_equal([Image.open(self.folder / f"masks/{row}.png") for row in range(1, 10)], answers)

    def test_numbers_for_each_pixel(self):
        targets = (50 + 9 * self.random.normal(size=(7, 2, 21, 18))).astype(np.float32)
        outputs = (targets + self.random.normal(size=targets.shape)).astype(np.float32)
        counts = self.random.random((7, 21, 18)) > 0.1
        weights = self.random.random(7)
        arrays = {"x": outputs, "y": np.where(counts[:, None], targets, np.nan), "w": weights}
        found = self.evaluate(arrays, "--layout nchw --regress y --weight w", "--patch 8", "--predictions out")
        pair = (values.transpose(0, 2, 3, 1)[counts] for values in (targets, outputs))
        self.check(found, number_scores(*pair, weights[np.nonzero(counts)[0]]))
        np.testing.assert_array_equal([np.load(self.folder / f"out/{row}.npy") for row in range(1, 8)], outputs)

    def test_an_autoencoder_and_its_codes(self):
        inputs = (1000 + 30 * self.random.normal(size=(101, 6))).astype(np.float32)
        np.save(self.folder / "inputs.npy", inputs)
        self.convoy("shard", "inputs.npy", "-o", "data")
        (self.folder / "net.txtpb").write_text(
            'layer { name: "encode" dense { outputs: 3 } } layer { name: "code" tanh {} }\n'
            'layer { name: "decode" dense {} }'
        )
        self.convoy(*"train --data data --target input --model net.txtpb --steps 5 -o run".split())
        found = self.convoy("eval", "run", "--data", "data", "--predictions", "out.csv", ranks=3)
        self.convoy("eval", "run", "--data", "data", "--npy", "codes.npy", "--layer", "code", ranks=3)

        weights = {
            name: tensor.double().numpy() for name, tensor in load_file(self.folder / "run/model.safetensors").items()
        }
        mean, deviation = inputs.mean(0, dtype=float), inputs.std(0, dtype=float)
        codes = np.tanh((inputs - mean) / deviation @ weights["encode.weight"].T + weights["encode.bias"])
        outputs = (codes @ weights["decode.weight"].T + weights["decode.bias"]) * deviation + mean
        np.testing.assert_allclose(np.load(self.folder / "codes.npy"), codes, rtol=0, atol=1e-5)
        np.testing.assert_allclose(self.predictions()["error"], ((outputs - inputs) ** 2).mean(1), rtol=1e-4)
        self.check(found, number_scores(inputs, outputs), rtol=1e-4)
