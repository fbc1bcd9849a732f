"""ONNX Runtime, given an exported model and raw values, answers as `eval --predictions` does."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import torch
from PIL import Image
from safetensors.numpy import load_file
from torchvision.transforms import functional

from export_networks import DECODER, ENCODER, NETWORKS, SET_LAYERS, SHAPE, VISION, network_text, random_window
from tools import ToolTest, slow

REPO = Path(__file__).parents[2]

# Of a probability, or of a number as a share of its target's largest prediction.
TOLERANCE = 1e-5

LEVELS = onnxruntime.GraphOptimizationLevel


def sessions(path):
    """With the runtime's rewriting of the graph, and without."""
    for level in (LEVELS.ORT_ENABLE_ALL, LEVELS.ORT_DISABLE_ALL):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        options.intra_op_num_threads = 1
        yield onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def table_rows(path, columns):
    table = pd.read_csv(path, dtype=str)
    rows = np.full((len(table), len(columns)), np.nan, np.float32)
    for i, column in enumerate(columns):
        known = column["categories"]
        for row, cell in table[column["name"]].dropna().items():
            rows[row, i] = float(cell) if known is None else known.index(cell) if cell in known else -1
    return rows


class ExportTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)
        self.largest_difference = 0

    def tearDown(self):
        print(f"largest difference {self.largest_difference:.1e} ", end="", file=sys.stderr)

    def export(self, model, *options, steps=3):
        """Trains on `data`, checks the exported file, and returns its metadata."""
        self.convoy("train", "--data", "data", "--model", model, "--steps", steps, *options, "-o", "run", "--force")
        self.convoy("export-onnx", "run", "-o", "model.onnx", "--force")
        exported = onnx.load(self.folder / "model.onnx")
        onnx.checker.check_model(exported, full_check=True)
        graph = onnx.shape_inference.infer_shapes(exported, strict_mode=True, data_prop=True).graph
        self.assertEqual(len(graph.value_info) + len(graph.output), len(graph.node))
        return {entry.key: json.loads(entry.value) for entry in exported.metadata_props}

    def compare(self, inputs, data="data"):
        """`inputs` are the samples of `data` in source order."""
        self.convoy("eval", "run", "--data", data, "--predictions", "answers.csv", "--force")
        answers = pd.read_csv(self.folder / "answers.csv", dtype=str)
        for session in sessions(self.folder / "model.onnx"):
            metadata = session.get_modelmeta().custom_metadata_map
            if "classes" in metadata:
                output, names = "probabilities", [f"p_{name}" for name in json.loads(metadata["classes"])]
            else:
                output, names = "prediction", [f"prediction_{name}" for name in json.loads(metadata["targets"])]
            expected = answers[names if len(names) > 1 else [output]].to_numpy(float)
            scale = 1 if output == "probabilities" else np.abs(expected).max(0)
            self.assertGreater(
                (expected.std(0) / scale).max(), 20 * TOLERANCE, "the answers hardly depend on the input"
            )
            for batch in (slice(None), slice(1)):
                feed = {"input": inputs[batch].astype(np.float32)}
                (found,) = session.run([output], feed)
                self.assertEqual(found.shape, expected[batch].shape)
                difference = (np.abs(found - expected[batch]) / scale).max()
                self.assertLess(difference, TOLERANCE)
                self.largest_difference = max(self.largest_difference, difference)
                if output == "probabilities":
                    logits = torch.tensor(session.run(["logits"], feed)[0])
                    np.testing.assert_allclose(logits.softmax(1), found, rtol=0, atol=1e-6)

    def shard_images(self, *shape):
        labels = np.arange(48) % 3
        images = self.random.integers(0, 100, (48, *shape)) + 50 * labels[:, None, None, None]
        images[:, 0] //= 2
        self.shard("data", images.astype(np.uint8), labels)
        return images

    def test_dates_times_and_offsets(self):
        moments = pd.Timestamp("1968-06-01") + pd.to_timedelta(self.random.integers(0, 10**8, 3000), "s")
        table = pd.DataFrame(
            {
                "moment": moments.strftime("%Y-%m-%d %H:%M:%S").where(np.arange(3000) % 50 > 0),
                "kind": self.random.choice(["a", "b"], 3000),
                "day": (moments + pd.Timedelta(days=20000)).strftime("%Y-%m-%d"),
                "clock": moments[::-1].strftime("%H:%M:%S"),
                "code": 100_000_000 + self.random.integers(0, 4, 3000),
                "y": 1e9 + self.random.normal(0, 10, 3000),
            }
        )
        table.to_csv(self.folder / "new.csv", index=False)
        self.convoy("shard", "new.csv", "--regress", "y", "-o", "data")
        columns = self.export("mlp:16")["columns"]
        self.assertEqual([column.get("time") for column in columns], ["datetime", None, "date", "time", None])
        self.convoy("eval", "run", "--data", "data", "--predictions", "answers.csv")
        expected = pd.read_csv(self.folder / "answers.csv", float_precision="round_trip")[["prediction"]].to_numpy()
        rows = np.stack(
            [
                (pd.to_datetime(table["moment"]) - pd.Timestamp(0)).dt.total_seconds(),
                table["kind"] == "b",
                (pd.to_datetime(table["day"]) - pd.Timestamp(0)).dt.total_seconds(),
                pd.to_timedelta(table["clock"]).dt.total_seconds(),
                table["code"],
            ],
            1,
        )
        for session in sessions(self.folder / "model.onnx"):
            (found,) = session.run(["prediction"], {"input": rows})
            self.largest_difference = np.abs(found - expected).max() / np.abs(expected - 1e9).max()
            self.assertLess(self.largest_difference, TOLERANCE)

        self.convoy("shard", "new.csv", "--label", "kind", "-o", "data", "--force")
        self.export("mlp:16")
        self.convoy("eval", "run", "--data", "data", "--predictions", "answers.csv", "--force")
        found = self.run_example("convoy-export-onnx.1.md", 0)["probabilities"]
        np.testing.assert_allclose(found, pd.read_csv(self.folder / "answers.csv")[["p_a", "p_b"]], atol=TOLERANCE)

    def test_cnn(self):
        images = self.shard_images(1, 12, 10)
        for normalize in ("auto", "unit"):
            self.export("cnn", "--normalize", normalize)
            self.compare(images)

    def test_grey_arrays_for_a_colour_network(self):
        images = self.shard_images(1, 8, 8)
        for scaling in (["--normalize", "imagenet"], ["--mean", "0.2,0.3,0.4", "--std", "0.3,0.2,0.1"]):
            self.assertEqual(self.export("cnn", *scaling)["image"]["input_size"], [3, 8, 8])
            self.compare(images.repeat(3, 1))

    def test_resnet20_and_its_tensors(self):
        images = self.shard_images(3, 16, 16)
        self.export("resnet20", "--batch-size", 16, steps=6)
        self.compare(images)
        exported = {tensor.name: tensor for tensor in onnx.load(self.folder / "model.onnx").graph.initializer}
        for name, values in load_file(self.folder / "run/model.safetensors").items():
            if not name.endswith("num_batches_tracked"):
                np.testing.assert_array_equal(onnx.numpy_helper.to_array(exported[name]), values, strict=True)

    def write_photos(self, mode):
        paths = [self.folder / mode / ("cat", "dog", "owl")[i // 4] / f"{i:02}.png" for i in range(12)]
        for i, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            coarse = self.random.integers(40, 140, (4, 4, 3), np.uint8) + np.uint8(6 * i)
            Image.fromarray(coarse).resize(self.random.integers(20, 60, 2).tolist()).convert(mode).save(path)
        self.convoy("shard", mode, "-o", "data", "--force")
        return paths

    def test_photos_framed_as_the_metadata_says(self):
        for mode, normalize in (("RGB", "auto"), ("L", "auto"), ("RGB", "imagenet"), ("L", "imagenet")):
            with self.subTest(mode=mode, normalize=normalize):
                paths = self.write_photos(mode)
                metadata = self.export("cnn", "--image-size", 14, "--crop-pct", 0.875, "--normalize", normalize)
                self.assertEqual(metadata["classes"], ["cat", "dog", "owl"])
                recipe = metadata["image"]
                channels, side, _ = recipe["input_size"]
                interpolation = functional.InterpolationMode(recipe["interpolation"])

                def framed(band, side=side, share=recipe["crop_pct"], interpolation=interpolation):
                    # As floats, because convoy does not round the pixels that it resizes.
                    resized = functional.resize(band.convert("F"), int(side / share), interpolation)
                    return np.asarray(functional.center_crop(resized, side))

                photos = [Image.open(path).convert("RGB" if channels == 3 else "L") for path in paths]
                self.compare(np.array([[framed(band) for band in photo.split()] for photo in photos]))

    def write_table(self, name, count, colours, gaps):
        table = pd.DataFrame(
            {
                "colour": self.random.choice(colours, count),
                "mass": self.random.normal(4000, 800, count).round(1),
                "age": self.random.uniform(1, 80, count).round(2),
                "port": self.random.choice(["S", "C, 2", "Ærø"], count),
                "depth": self.random.normal(size=count).round(3),
            }
        )
        table["price"] = 250_000 + 40 * table.mass + 900 * table.age
        table["delay"] = table.depth / 1000 + (table.port == "S") / 500
        table["kind"] = np.where(table.depth > 0, "deep", np.where(table.colour == "red", "red", "other"))
        for column in gaps:
            table.loc[self.random.random(count) < 0.2, column] = None
        table.to_csv(self.folder / name, index=False)

    def compare_tables(self, *roles, gaps=("colour", "age"), model="mlp:16"):
        """The new rows have a category that training did not see, and gaps in every column."""
        self.write_table("old.csv", 200, ["red", "green", "blue"], gaps)
        self.write_table("new.csv", 100, ["red", "amber", "blue"], ["colour", "mass", "age", "port", "depth"])
        self.convoy("shard", "old.csv", *roles, "-o", "data", "--force")
        metadata = self.export(model, "--lr", 0.01, steps=20)
        names = [column["name"] for column in metadata["columns"]]
        self.assertEqual(names, self.convoy("inspect", "run/model.safetensors")["columns"])
        self.convoy("shard", "new.csv", "--like", "run", "-o", "new", "--force")
        self.compare(table_rows(self.folder / "old.csv", metadata["columns"]))
        self.compare(table_rows(self.folder / "new.csv", metadata["columns"]), "new")
        return metadata

    def test_tables_with_categories_and_gaps(self):
        for gaps in (("colour", "age"), ()):
            for dropped in ("price,delay", "price,delay,colour,port", "price,delay,mass,age,depth"):
                with self.subTest(gaps=gaps, dropped=dropped):
                    self.compare_tables("--label", "kind", "--drop", dropped, gaps=gaps)

    def test_regression(self):
        for targets in ("price,delay", "price"):
            self.assertEqual(self.compare_tables("--regress", targets, "--drop", "kind")["targets"], targets.split(","))

    def test_the_example_in_the_manual(self):
        self.compare_tables("--label", "kind", "--drop", "price,delay")
        names = self.run_example("convoy-export-onnx.1.md", 0)
        expected = pd.read_csv(self.folder / "answers.csv").filter(regex="^p_")
        np.testing.assert_allclose(names["probabilities"], expected, rtol=0, atol=TOLERANCE)

    def test_real_tables(self):
        if "CONVOY_TEST_DATA" not in os.environ:
            self.skipTest("CONVOY_TEST_DATA is not set")
        for name, label in (("titanic", "Survived"), ("penguins", "species")):
            path = Path(os.environ["CONVOY_TEST_DATA"], "tabular", f"{name}.csv").resolve()
            self.convoy("shard", path, "--label", label, "-o", "data", "--force")
            self.compare(table_rows(path, self.export("mlp:32,32", steps=200)["columns"]))

    def test_sparse_rows(self):
        rows = (self.random.normal(size=(60, 30)) * np.arange(1, 31) * (self.random.random((60, 30)) < 0.2)).round(3)
        for first in (0, 1):
            entries = [[f"{i + first}:{value}" for i, value in enumerate(row) if value] for row in rows]
            lines = [" ".join([str(i % 3), *row]) for i, row in enumerate(entries)]
            (self.folder / "rows.svm").write_text("\n".join(lines) + "\n")
            self.convoy("shard", "rows.svm", "-o", "data", "--force")
            self.assertEqual(self.export("mlp:8")["first_index"], first)
            self.compare(rows)

    def test_a_last_layer_that_leaves_no_node(self):
        rows = self.random.normal(size=(20, 5)).astype(np.float32)
        (self.folder / "net.txtpb").write_text("layer { dense {} } layer { dropout {} }")
        for targets in (np.arange(20) % 3, rows[:, :2]):
            self.shard("data", rows, targets)
            self.export("net.txtpb", "--normalize", "none")
            self.compare(rows)

    def compare_logits(self, feed, data="data"):
        """Also reads the file back. Returns the logits and the probabilities."""
        expected = self.raw_outputs("run", "--data", data)
        np.testing.assert_array_equal(self.raw_outputs("model.onnx", "--data", data), expected)
        self.assertGreater(expected.std(0).max(), 100 * TOLERANCE, "the answers hardly depend on the input")
        for session in sessions(self.folder / "model.onnx"):
            self.assertEqual([port.name for port in session.get_inputs()], list(feed))
            logits, probabilities = session.run(None, {name: each.astype(np.float32) for name, each in feed.items()})
            self.assertEqual(logits.shape, expected.shape)
            difference = np.abs(logits - expected).max() / np.abs(expected).max()
            self.assertLess(difference, TOLERANCE)
            self.largest_difference = max(self.largest_difference, difference)
        return torch.tensor(logits), probabilities

    def test_unets_for_signals_images_and_volumes(self):
        for layout, extent in (("ncl", [22]), ("nchw", [10, 13]), ("ncdhw", [6, 8, 9])):
            with self.subTest(layout):
                x = self.random.normal(5, 3, (4, 2, *extent)).astype(np.float32)
                mask = np.digitize(x[:, 0], [3, 7]).astype(np.uint8)
                self.shard_arrays("data", {"x": x}, "--layout", layout, "--label", "mask", mask=mask)
                metadata = self.export("unet:4,8")
                self.assertEqual((metadata["classes"], metadata["patch"]), (["0", "1", "2"], extent))
                logits, probabilities = self.compare_logits({"input": x})
                np.testing.assert_allclose(probabilities, logits.softmax(1), rtol=0, atol=1e-6)

    def test_numbers_for_each_pixel_and_autoencoders_keep_their_units(self):
        x = self.random.normal([[[5]], [[-40]]], 3, (4, 2, 8, 8)).astype(np.float32)
        self.shard_arrays("data", {"x": x}, "--layout", "nchw", "--regress", "y", y=100 * x[:, ::-1])
        for options in ([], ["--target", "input"]):
            self.export("unet:4,8", *options)
            self.convoy("eval", "run", "--data", "data", "--predictions", "answers", "--force")
            expected = np.stack([np.load(path) for path in sorted((self.folder / "answers").glob("*.npy"))])
            for session in sessions(self.folder / "model.onnx"):
                (found,) = session.run(["prediction"], {"input": x})
                np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE * np.abs(expected).max())

    def test_two_inputs_and_several_labels(self):
        inputs = {"image": self.random.normal(9, 4, (20, 2, 8, 8)), "logits": self.random.normal(-3, 50, (20, 3))}
        inputs = {name: values.astype(np.float32) for name, values in inputs.items()}
        tags = self.random.random((20, 3)) < 0.5
        self.shard_arrays("data", inputs, "--layout", "image=nchw", "--labels", "tags", tags=tags)
        metadata = self.export("cnn")
        self.assertEqual((len(metadata["labels"]), list(metadata["inputs"])), (3, ["image", "logits_"]))
        logits, probabilities = self.compare_logits({"image": inputs["image"], "logits_": inputs["logits"]})
        np.testing.assert_allclose(probabilities, logits.sigmoid(), rtol=0, atol=1e-6)

        self.convoy("shard", "arrays.npz", "--like", "model.onnx", "--no-shuffle", "-o", "again")
        self.convoy("train", "--model", "model.onnx", "--data", "again", "--lr", 0, "--steps", 1, "-o", "copy")
        np.testing.assert_allclose(self.raw_outputs("copy", "--data", "again"), logits, rtol=0, atol=TOLERANCE)

    def test_classes_trained_with_bce(self):
        images = self.shard_images(1, 8, 8)
        self.export("cnn", "--loss", "bce")
        logits, probabilities = self.compare_logits({"input": images})
        np.testing.assert_allclose(probabilities, logits.sigmoid() / logits.sigmoid().sum(1, keepdim=True), atol=1e-6)

    def test_a_set_of_particles(self):
        inputs = {
            "momenta": self.random.normal(20, 9, (30, 3, 5)).astype(np.float32),
            "kind": self.random.integers(-1, 6, (30, 5)),
            "present": (np.arange(5) < np.arange(30)[:, None] % 6).astype(np.uint8),
        }
        self.shard_arrays("data", inputs, "--layout", "momenta=ncl", "--label", "y", y=np.arange(30) % 3)
        (self.folder / "net.txtpb").write_text(network_text(SET_LAYERS))
        self.export("net.txtpb")
        logits, _ = self.compare_logits(inputs)
        session = next(sessions(self.folder / "model.onnx"))
        for unknown in (-7, np.nan, 6, 1e20):
            feed = inputs | {"kind": np.where(inputs["kind"] < 0, unknown, inputs["kind"])}
            (found,) = session.run(["logits"], {name: each.astype(np.float32) for name, each in feed.items()})
            np.testing.assert_allclose(found, logits, rtol=0, atol=TOLERANCE)

        # Without its metadata the file is anyone's, and its nodes become the same layers.
        model = onnx.load(self.folder / "model.onnx")
        model.ClearField("metadata_props")
        onnx.save(model, self.folder / "bare.onnx")
        found = self.raw_outputs("bare.onnx", "--data", "data", "--normalize", "none")
        np.testing.assert_allclose(found, logits, rtol=0, atol=TOLERANCE)
        for layer in ("embedding", "masked_avg_pool", "masked_max_pool"):
            self.assertIn(f" {layer} {{", self.convoy("inspect", "bare.onnx")["graph"])

    def test_a_tables_embedded_columns(self):
        colours = 'name: "colours" input: "colour" embedding { width: 3 }'
        ports = 'name: "ports" input: "port" embedding { width: 2 }'
        for dropped, layers in (
            ("price,delay", [colours, 'input: ["input", "colours"] concat {}']),
            ("price,delay,age", [colours, ports, 'input: ["ports", "input", "colours"] concat {}']),
            ("price,delay,mass,age,depth", [colours, ports, 'input: ["ports", "colours"] concat {}']),
        ):
            with self.subTest(dropped=dropped):
                (self.folder / "net.txtpb").write_text(network_text(layers))
                self.compare_tables("--label", "kind", "--drop", dropped, model="net.txtpb")

    def compare_networks(self, networks):
        samples = self.random.normal(1, 2, (6, *SHAPE)).astype(np.float32)
        self.shard("data", samples, self.random.normal(size=(6, 8)))
        for layers in networks:
            with self.subTest(layers):
                (self.folder / "net.txtpb").write_text(network_text(layers))
                # At this rate the norms' weights and the constants leave the values that they start with.
                self.export("net.txtpb", "--lr", 0.03)
                self.compare(samples)

    def test_every_op_and_setting(self):
        networks = [layers for family in NETWORKS.values() for layers in family]
        fields = set(re.findall(r"(\w+) = \d+;", (REPO / "formats/graph.proto").read_text()))
        used = set(re.findall(r"\w+", "".join(map(network_text, [*networks, SET_LAYERS])) + ENCODER + DECODER + VISION))
        self.assertEqual(fields - used, {"format_version", "input_shape"})
        self.compare_networks(networks)

    @slow
    def test_random_windows(self):
        def fits(layers):
            (self.folder / "net.txtpb").write_text(network_text(layers))
            command = ["convoy", "train", "--data", "data", "--model", "net.txtpb", "--dry-run"]
            return subprocess.run(command, cwd=self.folder, capture_output=True).returncode == 0

        self.shard("data", self.random.random((2, *SHAPE), np.float32), np.arange(2))
        draw = random.Random(0)
        networks = [layers for layers in (random_window(draw) for _ in range(150)) if fits(layers)]
        self.assertGreater(len(networks), 60)
        self.compare_networks(networks)
