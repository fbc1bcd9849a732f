"""From a Hugging Face folder, convoy gives the outputs and takes the steps of transformers, and exports a folder."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

from hub_folders import Loaded, save_tiny, save_tiny_timm, tokenize
from tools import ToolTest, slow

TEXTS = ["a cat sat", "no", "dogs bark at the moon", "rain", "seven old ships", "it is late"]
PAIRS = list(zip(TEXTS, TEXTS[2:] + TEXTS[:2]))
STORY = "The ferry left at dawn, and nobody on the quay knew when it would come back, or who would be on it by then. "
CLASSES = torch.tensor([0, 1, 2, 2, 0, 1])
STEPS = 3
# Adam would blow the rounding of a zero gradient, such as a key's bias has, up to a whole step.
EPSILON = 1e-5


class HubTest(ToolTest):
    tolerance = 1e-4
    lr = 1e-3

    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)
        self.figures = {}

    def check(self, name, ours, theirs, tolerance=None):
        theirs = theirs.detach().numpy()
        self.assertEqual(ours.shape, theirs.shape)
        self.figures[name] = np.abs(ours - theirs).max()
        self.assertLess(self.figures[name], tolerance or self.tolerance, name)

    def shard_texts(self, folder, texts=TEXTS, targets=CLASSES, option="--label"):
        """Writes the data set `data`, and returns the model's inputs."""
        rows = [[text] if isinstance(text, str) else list(text) for text in texts]
        columns = ["first", "second"][: len(rows[0])]
        with open(self.folder / "texts.csv", "w", newline="") as file:
            csv.writer(file).writerows([[*columns, "y"], *([*row, y] for row, y in zip(rows, np.asarray(targets)))])
        options = [word for column in columns for word in ("--text", column)]
        self.convoy(
            "shard", "texts.csv", *options, option, "y", "--tokenizer", folder, "--no-shuffle", "-o", "data", "--force"
        )
        family = json.loads((folder / "config.json").read_text())["model_type"]
        return tokenize(folder, texts, has_types=family in ("bert", "roberta"))

    def shard_story(self, folder, context):
        """Writes the data set `data`, and returns the inputs and the next tokens. The last sample is short."""
        ids = tokenize(folder, [STORY], False)["input_ids"][0].tolist()
        (self.folder / "story.txt").write_text(STORY)
        self.convoy("shard", "story.txt", "--tokenizer", folder, "--context", context, "--no-shuffle", "-o", "data")
        rows = [torch.tensor(ids[i : i + context]) for i in range(0, len(ids) - 1, context)]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        return {"input_ids": labels.clamp(min=0), "attention_mask": (labels >= 0).long()}, labels[:, 1:]

    def shard_pixels(self, folder, side, count=6):
        """Images of the network's own size, which `--crop-pct 1` leaves as they are."""
        pixels = self.random.integers(256, size=(count, 3, side, side), dtype="uint8")
        self.shard("data", pixels, CLASSES[:count].numpy())
        config = json.loads((folder / "config.json").read_text())
        if "pretrained_cfg" in config:
            mean, std = config["pretrained_cfg"]["mean"], config["pretrained_cfg"]["std"]
        else:
            processor = hf.AutoImageProcessor.from_pretrained(folder)
            mean, std = processor.image_mean, processor.image_std
        mean, std = (torch.tensor(values)[:, None, None] for values in (mean, std))
        return {"pixel_values": (torch.tensor(pixels) / 255 - mean) / std}

    def train_and_export(self, folder, name, *options, ranks=1):
        self.convoy(
            "train", "--data", "data", "--model", folder, "--no-shuffle", "--keep", 0, *options, "-o", "run", "--force",
            ranks=ranks,
        )  # fmt: skip
        self.convoy("export-hf", "run", "-o", name)
        return Loaded(self.folder / name, lacks_padding=False)

    def check_outputs(self, name, model, theirs, inputs, *options):
        ours = self.raw_outputs(model, "--data", "data", *options)
        with torch.no_grad():
            logits = theirs(inputs)
        if logits.dim() == 3:
            counts = inputs["attention_mask"].bool()
            ours, logits = ours.transpose(0, 2, 1)[counts], logits[counts]
        self.check(name, ours, logits)

    def check_steps(self, folder, inputs, targets, *options, ranks=1):
        """Trains on the whole of `data` in each step, and checks the weights and the outputs of the exported folder."""
        theirs = Loaded(folder)
        start = {name: tensor.clone() for name, tensor in theirs.model.state_dict().items()}
        optimizer = torch.optim.AdamW(theirs.model.parameters(), self.lr, eps=EPSILON)
        theirs.train()
        for _ in range(STEPS):
            optimizer.zero_grad()
            logits = theirs(inputs)
            F.cross_entropy(logits[:, :-1].transpose(1, 2) if logits.dim() == 3 else logits, targets).backward()
            optimizer.step()
        exported = self.train_and_export(
            folder, "tuned", "--optimizer", "adamw", "--lr", self.lr, "--eps", EPSILON, "--schedule", "constant",
            "--steps", STEPS, "--batch-size", len(targets), *options, ranks=ranks,
        )  # fmt: skip

        error = change = 0
        wanted = theirs.model.state_dict()
        trained = dict(theirs.model.named_parameters())
        for name, tensor in exported.model.state_dict().items():
            if name in trained:
                error += (tensor - wanted[name]).double().square().sum().item()
                change += (wanted[name] - start[name]).double().square().sum().item()
            else:
                torch.testing.assert_close(tensor, wanted[name], atol=1e-2, rtol=1e-2, msg=name)
        self.figures["steps"] = (error / change) ** 0.5
        self.assertLess(self.figures["steps"], 100 * self.tolerance)
        self.check_outputs("export", "run", exported, inputs)

    def check_text_model(self, folder, inputs, targets=CLASSES, ranks=1):
        self.check_outputs("outputs", folder, Loaded(folder), inputs)
        self.check_steps(folder, inputs, targets, "--dropout", 0, ranks=ranks)

    def check_image_model(self, folder, side):
        inputs = self.shard_pixels(folder, side)
        self.check_outputs("outputs", folder, Loaded(folder), inputs, "--crop-pct", 1)
        self.check_steps(folder, inputs, CLASSES, "--crop-pct", 1)

    def write_photos(self, sizes):
        """Returns them in the order of `data`. Every other one is a JPEG."""
        photos = [Image.fromarray(self.random.integers(256, size=(*size, 3), dtype="uint8")) for size in sizes]
        for number, photo in enumerate(photos):
            (self.folder / f"photos/{number}").mkdir(parents=True, exist_ok=True)
            path = self.folder / f"photos/{number}/photo.{'jpg' if number % 2 else 'png'}"
            photo.save(path)
            photos[number] = Image.open(path).convert("RGB")
        self.convoy("shard", "photos", "--no-shuffle", "-o", "data", "--force")
        return photos


class TinyModelTest(HubTest):
    def tiny(self, family, **settings):
        labels = {} if "kind" in settings or "id2label" in settings else {"num_labels": 3}
        return save_tiny(self.folder / family, family, **labels | settings)

    def test_bert_on_pairs_on_two_ranks(self):
        folder = self.tiny("bert")
        self.check_text_model(folder, self.shard_texts(folder, PAIRS), ranks=2)

    def test_roberta_on_pairs(self):
        folder = self.tiny("roberta", hidden_act="relu")
        self.check_text_model(folder, self.shard_texts(folder, PAIRS))

    def test_distilbert_in_shards_of_float16(self):
        folder = self.tiny("distilbert", dtype=torch.float16, shard_size="10KB")
        self.assertTrue((folder / "model.safetensors.index.json").exists())
        self.check_text_model(folder, self.shard_texts(folder))

    def test_gpt2_classifies_by_its_last_token(self):
        folder = self.tiny("gpt2", scale_attn_weights=False)
        self.check_text_model(folder, self.shard_texts(folder))

    def test_gpt2_predicts_next_tokens_with_tied_weights(self):
        folder = self.tiny("gpt2", kind=hf.AutoModelForCausalLM)
        self.check_text_model(folder, *self.shard_story(folder, 30))

    def test_a_language_model_scores_texts_without_labels_and_embeds_them(self):
        folder = self.tiny("gpt2", kind=hf.AutoModelForCausalLM)
        (self.folder / "texts.csv").write_text("\n".join(["text", *TEXTS]))
        self.convoy("shard", "texts.csv", "--text", "text", "--tokenizer", folder, "--no-shuffle", "-o", "data")
        inputs = tokenize(folder, TEXTS, False)
        labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
        theirs = Loaded(folder).model(**inputs, labels=labels, output_hidden_states=True)
        self.assertAlmostEqual(self.convoy("eval", folder, "--data", "data")["loss"], theirs.loss.item(), 4)
        last = theirs.hidden_states[-1][range(len(TEXTS)), inputs["attention_mask"].sum(1) - 1]
        self.check("pool", self.raw_outputs(folder, "--data", "data", "--layer", "pool"), last)

    def test_llama_predicts_next_tokens_with_grouped_queries_from_bfloat16(self):
        rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}
        rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
        folder = self.tiny(
            "llama", kind=hf.AutoModelForCausalLM, dtype=torch.bfloat16, head_dim=8, rope_parameters=rope
        )
        self.check_text_model(folder, *self.shard_story(folder, 30))

    def test_a_stored_head_that_is_not_the_tied_one_is_refused(self):
        folder = self.tiny("gpt2", kind=hf.AutoModelForCausalLM)
        self.shard_story(folder, 16)
        tensors = load_file(folder / "model.safetensors")
        tensors["lm_head.weight"] = tensors["transformer.wte.weight"].clone()
        save_file(tensors, folder / "model.safetensors")
        self.convoy("eval", folder, "--data", "data")
        tensors["lm_head.weight"] += 1
        save_file(tensors, folder / "model.safetensors")
        result = subprocess.run(["convoy", "eval", folder, "--data", self.folder / "data"], capture_output=True)
        self.assertIn(b"tie_word_embeddings", result.stderr)

    def test_a_folder_with_old_names_and_buffers_merges_with_its_export(self):
        folder = self.tiny("gpt2", kind=hf.AutoModelForCausalLM)
        self.shard_story(folder, 16)
        tuned = self.train_and_export(folder, "tuned", "--steps", 1, "--lr", 0.1).model.state_dict()
        start = load_file(folder / "model.safetensors")
        old = {name.removeprefix("transformer."): tensor for name, tensor in start.items()}
        save_file(old | {"h.0.attn.bias": torch.ones(1, 1, 4, 4)}, folder / "model.safetensors")
        self.convoy("merge-weights", folder, "tuned", "-o", "mean")
        mean = Loaded(self.folder / "mean").model.state_dict()
        for name, tensor in start.items():
            torch.testing.assert_close(mean[name], (tensor + tuned[name]) / 2)

    def test_llama_classifies_with_biases(self):
        rope = {"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0}
        folder = self.tiny("llama", attention_bias=True, mlp_bias=True, rope_parameters=rope)
        self.check_text_model(folder, self.shard_texts(folder))

    def test_vit(self):
        self.check_image_model(self.tiny("vit", qkv_bias=False), 32)

    def test_dinov2_resizes_its_positions(self):
        self.check_image_model(self.tiny("dinov2", use_mask_token=False), 30)

    def test_resnet(self):
        self.check_image_model(self.tiny("resnet", downsample_in_first_stage=True), 32)

    def test_timm_vit(self):
        arguments = {"embed_dim": 24, "depth": 2, "num_heads": 2, "img_size": 32, "init_values": 0.5}
        self.check_image_model(save_tiny_timm(self.folder / "vit", "vit_tiny_patch16_224", **arguments), 32)

    def test_timm_resnext_and_its_preparing_of_photos(self):
        folder = save_tiny_timm(self.folder / "net", "resnext50_32x4d", layers=[1, 1, 1, 1], zero_init_last=None)
        photos = self.write_photos([(50, 71), (45, 40), (20, 33)])
        theirs = Loaded(folder)
        ours = self.raw_outputs(folder, "--data", "data")
        self.check("outputs", ours, theirs(theirs.prepare(photos)))

    def test_photos_are_prepared_as_each_processor_does(self):
        photos = self.write_photos([(50, 71), (45, 40), (20, 33), (400, 470)])
        for family, layer in ("vit", "embeddings.patches"), ("dinov2", "embeddings.patches"), ("resnet", "conv1"):
            with self.subTest(family):
                theirs = Loaded(self.tiny(family))
                first = next(module for module in theirs.model.modules() if isinstance(module, torch.nn.Conv2d))
                ours = self.raw_outputs(theirs.folder, "--data", "data", "--layer", layer)
                self.check(family, ours, first(theirs.prepare(photos)["pixel_values"]))

    def test_the_export_has_the_size_crop_and_scaling_that_were_used(self):
        photos = self.write_photos([(50, 71), (65, 60), (64, 64)])
        arguments = {"embed_dim": 24, "depth": 1, "num_heads": 2, "img_size": 32}
        for folder in self.tiny("vit"), save_tiny_timm(self.folder / "timm", "vit_tiny_patch16_224", **arguments):
            with self.subTest(folder.name):
                options = "--steps", 1, "--image-size", 48, "--crop-pct", 0.8, "--mean", 0.4, "--std", 0.3
                exported = self.train_and_export(folder, f"{folder.name}-48", *options)
                ours = self.raw_outputs("run", "--data", "data")
                self.check("outputs", ours, exported(exported.prepare(photos)))
                np.testing.assert_allclose(self.raw_outputs(exported.folder, "--data", "data"), ours, atol=1e-4)

    def test_a_base_model_with_old_names_gives_embeddings_and_gets_a_head(self):
        folder = self.tiny("bert", kind=hf.AutoModel)
        inputs = self.shard_texts(folder, targets=["b", "c", "a", "a", "b", "c"])
        theirs = Loaded(folder).model(**inputs)
        tensors = load_file(folder / "model.safetensors")
        old = {
            key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensors[key] for key in tensors
        }
        save_file(old, folder / "model.safetensors")
        self.check(
            "pool", self.raw_outputs(folder, "--data", "data", "--layer", "pool"), theirs.last_hidden_state[:, 0]
        )

        model = self.train_and_export(folder, "tuned", "--lr", 0, "--steps", 1).model
        self.assertEqual(model.config.id2label, {0: "a", 1: "b", 2: "c"})
        self.assertEqual(model.config.problem_type, "single_label_classification")
        torch.testing.assert_close(model.bert(**inputs).pooler_output, theirs.pooler_output)
        self.assertAlmostEqual(model.classifier.weight.std().item(), model.config.initializer_range, delta=0.05)
        self.assertFalse(model.classifier.bias.any())
        tokenizer = hf.AutoTokenizer.from_pretrained(self.folder / "tuned")
        self.assertEqual(tokenizer(TEXTS[2])["input_ids"], inputs["input_ids"][2].tolist())

    def test_a_named_head_keeps_its_own_order(self):
        names = ["sun", "fog", "rain"]
        folder = self.tiny("distilbert", id2label=dict(enumerate(names)))
        inputs = self.shard_texts(folder, targets=[names[i] for i in CLASSES])
        self.check_text_model(folder, inputs)
        self.assertEqual(list(Loaded(self.folder / "tuned").model.config.id2label.values()), names)

    def test_the_exported_head_gives_numbers_in_the_units_of_the_data(self):
        for family in "bert", "llama":  # the second has no bias in its head
            with self.subTest(family):
                folder = self.tiny(family, kind=hf.AutoModel)
                inputs = self.shard_texts(folder, targets=500 + 30.5 * CLASSES, option="--regress")
                exported = self.train_and_export(folder, f"{family}-tuned", "--steps", 2)
                self.assertEqual(exported.model.config.problem_type, "regression")
                for model in "run", exported.folder:
                    self.convoy("eval", model, "--data", "data", "--predictions", "answers.csv", "--force")
                    with open(self.folder / "answers.csv") as file:
                        ours = np.array([[float(row["prediction"])] for row in csv.DictReader(file)])
                    self.check(family, ours, exported(inputs), 0.05)

    def test_several_labels(self):
        folder = self.tiny("roberta", kind=hf.AutoModelForMaskedLM)
        inputs = self.shard_texts(folder, targets=["x;y", "x", "z", "y;z", "y", "x;z"], option="--labels")
        exported = self.train_and_export(folder, "tuned", "--steps", 2)
        self.assertEqual(exported.model.config.problem_type, "multi_label_classification")
        self.check_outputs("export", "run", exported, inputs)
        self.check_outputs("again", exported.folder, exported, inputs)


@slow
class RealModelTest(HubTest):
    tolerance = 1e-3
    lr = 2e-5

    def download(self, name):
        patterns = ["*.json", "model.safetensors"]
        return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*"))

    def tearDown(self):
        print(", ".join(f"{name} {value:.1e}" for name, value in self.figures.items()), end=" ", file=sys.stderr)

    def with_new_head(self, folder, *options):
        return self.train_and_export(folder, "start", "--lr", 0, "--steps", 1, *options).folder

    def check_encoder(self, name, texts):
        folder = self.download(name)
        inputs = self.shard_texts(folder, texts)
        first = hf.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[:, 0]
        self.check("embeddings", self.raw_outputs(folder, "--data", "data", "--layer", "pool"), first)
        self.check_text_model(self.with_new_head(folder), inputs)

    def check_decoder(self, name):
        folder = self.download(name)
        self.check_text_model(folder, *self.shard_story(folder, 16))

    def check_image_classifier(self, name):
        folder = self.download(name)
        inputs = self.shard_pixels(folder, 224, 3)
        self.check_outputs("outputs", folder, Loaded(folder), inputs, "--crop-pct", 1)
        self.check_steps(self.with_new_head(folder, "--crop-pct", 1), inputs, CLASSES[:3])
        photos, theirs = self.write_photos([(300, 451), (640, 480), (28, 28)]), Loaded(folder)
        self.check_outputs("photos", folder, theirs, theirs.prepare(photos))

    def test_distilbert(self):
        self.check_encoder("distilbert/distilbert-base-uncased", TEXTS)

    def test_bert(self):
        self.check_encoder("google-bert/bert-base-uncased", PAIRS)

    def test_roberta(self):
        self.check_encoder("FacebookAI/roberta-base", PAIRS)

    def test_distilgpt2(self):
        self.check_decoder("distilbert/distilgpt2")

    def test_smollm2(self):
        self.check_decoder("HuggingFaceTB/SmolLM2-135M-Instruct")

    def test_vit(self):
        self.check_image_classifier("google/vit-base-patch16-224")

    def test_resnet50(self):
        self.check_image_classifier("microsoft/resnet-50")

    def test_timm_resnet18(self):
        self.check_image_classifier("timm/resnet18.a1_in1k")

    def test_dinov2(self):
        folder = self.download("facebook/dinov2-small")
        inputs = self.shard_pixels(folder, 224, 3)
        tokens = hf.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
        ours = self.raw_outputs(folder, "--data", "data", "--layer", "pool", "--crop-pct", 1)
        self.check("embeddings", ours, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
        self.check_steps(self.with_new_head(folder, "--crop-pct", 1), inputs, CLASSES[:3])
        photos = hf.AutoImageProcessor.from_pretrained(folder)(self.write_photos([(300, 451), (640, 480)]))
        tokens = hf.AutoModel.from_pretrained(folder)(torch.stack(photos["pixel_values"])).last_hidden_state
        ours = self.raw_outputs(folder, "--data", "data", "--layer", "pool")
        self.check("photos", ours, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
