"""The fine-tuning flags mean what they mean in PyTorch, torchvision and Pillow."""

import itertools
import json
import math
import shutil

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from scipy import stats
from torch import nn
from torch.optim import lr_scheduler
from torchvision import transforms
from torchvision.transforms import functional

from tools import ToolTest

BICUBIC = transforms.InterpolationMode.BICUBIC
IMAGENET = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
EXIF_ORIENTATION = 0x0112


def nearest(images, candidates):
    """For each image, the index of the closest candidate; and the largest difference from those."""
    index = torch.cdist(images.flatten(1).double(), candidates.flatten(1).double()).argmin(1)
    return index, (images - candidates[index]).abs().max().item()


def as_tensor(image):
    return functional.pil_to_tensor(image).float()


class InputsTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def shard_arrays(self, images):
        self.shard("data", np.asarray(images), np.eye(len(images), dtype="float32"))

    def shard_files(self, images, suffix="png", exifs=None):
        names = [f"t{number}" for number in range(len(images))]
        lines = [",".join(["path", *names])]
        shutil.rmtree(self.folder / "files", ignore_errors=True)
        (self.folder / "files").mkdir()
        for number, image in enumerate(images):
            image.save(
                self.folder / f"files/{number}.{suffix}", quality=95, **({"exif": exifs[number]} if exifs else {})
            )
            lines.append(",".join([f"files/{number}.{suffix}", *(str(int(name == names[number])) for name in names)]))
        (self.folder / "files.csv").write_text("\n".join(lines))
        self.convoy("shard", "files.csv", "--regress", ",".join(names), "--no-shuffle", "-o", "data", "--force")

    def seen(self, count, shape, options):
        """What training gives the network. Sample i has the target 1 for output i alone, so one step from zero weights
        leaves its input in row i of a linear model."""
        zeros = {"0.weight": torch.zeros(count, math.prod(shape)), "0.bias": torch.zeros(count)}
        save_file(zeros, self.folder / "zeros.safetensors")
        command = (
            f"train --data data --model linear --init zeros.safetensors --steps 1 --batch-size {count} --no-shuffle"
        )
        command += f" --optimizer sgd --lr {count**2 / 2} --keep 0 -o run --force {options}"
        self.convoy(*command.split())
        return load_file(self.folder / "run/model.safetensors")["0.weight"].reshape(count, *shape)

    def test_crops_and_flips_are_torchvisions_and_equally_likely(self):
        image = torch.randint(1, 256, (3, 6, 7), dtype=torch.uint8)
        padded = functional.pad(image, 2)
        candidates = torch.stack([
            IMAGENET(flip(functional.crop(padded, top, left, 6, 7)) / 255)
            for top, left in itertools.product(range(5), repeat=2)
            for flip in (torch.clone, functional.hflip, functional.vflip, lambda crop: crop.flip(1, 2))
        ])  # fmt: skip
        self.shard_arrays(image.expand(1000, -1, -1, -1))
        options = "--normalize imagenet --augment hflip,vflip,crop:2"
        arrays = self.seen(1000, (3, 6, 7), options)
        index, error = nearest(arrays, candidates)
        self.assertLess(error, 1e-5)
        self.assertGreater(stats.chisquare(index.bincount(minlength=100)).pvalue, 1e-3)

        # The last file differs, since `shard` refuses a set that holds only copies of one image.
        self.shard_files([functional.to_pil_image(each) for each in [image] * 50 + [image // 2]])
        torch.testing.assert_close(self.seen(51, (3, 6, 7), options)[:50], arrays[:50])

    def test_resized_crops_are_torchvisions_and_so_is_their_distribution(self):
        # The last image is so long that most draws fail, and its centre is taken.
        for height, width, least, option in ((9, 12, 0.08, ""), (11, 10, 0.5, ":0.5"), (4, 24, 0.2, ":0.2")):
            image = 64 + 128 * torch.rand(2, height, width)
            spans = [[(a, b - a) for a, b in itertools.combinations(range(side + 1), 2)] for side in (height, width)]
            boxes = [(top, left, rows, columns) for (top, rows), (left, columns) in itertools.product(*spans)]
            candidates = torch.stack([functional.resized_crop(image, *box, (7, 8), BICUBIC) for box in boxes])
            self.shard_arrays(image.expand(1000, -1, -1, -1))
            seen = self.seen(1000, (2, 7, 8), f"--normalize none --image-size 7x8 --augment resized-crop{option}")
            index, error = nearest(seen, candidates)
            self.assertLess(error, 1e-3)

            ours = np.array(boxes)[index]
            draw = transforms.RandomResizedCrop.get_params
            theirs = np.array([draw(image, (least, 1), (3 / 4, 4 / 3)) for _ in range(5000)])
            for measure in (*(lambda box, i=i: box[:, i] for i in range(4)), lambda box: box[:, 2] / box[:, 3]):
                self.assertGreater(stats.ks_2samp(measure(ours), measure(theirs), method="asymp").pvalue, 1e-3)

    def test_resized_crops_of_files_are_cut_from_the_upright_image(self):
        """The same seed draws the same regions from files as from arrays, which the test above holds to torchvision."""
        exifs = [Image.Exif() for _ in range(16)]
        for number, exif in enumerate(exifs):
            exif[EXIF_ORIENTATION] = 1 + number % 8
        noise = functional.to_pil_image(torch.randint(64, 192, (3, 9, 12), dtype=torch.uint8))
        # The large JPEG files are decoded at a fraction of their size, which moves values a little.
        for side, tolerance in ((30, 1e-3), (403, 2)):
            sizes = [(side, side + 11) if exif[EXIF_ORIENTATION] > 4 else (side + 11, side) for exif in exifs]
            self.shard_files([noise.resize(size, Image.BICUBIC) for size in sizes], "jpg", exifs)
            options = "--normalize none --image-size 16 --augment resized-crop"
            files = self.seen(16, (3, 16, 16), options)
            paths = [self.folder / f"files/{number}.jpg" for number in range(16)]
            self.shard_arrays(torch.stack([as_tensor(ImageOps.exif_transpose(Image.open(path))) for path in paths]))
            self.assertLess((files - self.seen(16, (3, 16, 16), options)).abs().mean((1, 2, 3)).max(), tolerance)

    def test_a_model_cards_numbers_serve_every_type_of_pixel(self):
        grey = np.random.RandomState(0).randint(0, 256, (5, 6, 7), "uint8")
        deep = 257 * grey.astype("uint16")
        expected = torch.stack([IMAGENET(functional.to_tensor(Image.fromarray(one).convert("RGB"))) for one in grey])
        card = "--mean 0.485 0.456 0.406 --std [0.229,0.224,0.225]"
        cases = [
            (self.shard_arrays, grey, "--normalize imagenet"),
            (self.shard_arrays, deep, card),
            (self.shard_arrays, grey / np.float32(255), "--normalize imagenet"),
            (self.shard_arrays, grey.astype("float32"), f"--normalize unit {card}"),
            (self.shard_arrays, grey, "--normalize none --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"),
            (self.shard_files, list(map(Image.fromarray, grey)), card),
            (self.shard_files, list(map(Image.fromarray, deep)), "--normalize imagenet"),
        ]
        for shard, images, options in cases:
            shard(images)
            torch.testing.assert_close(self.seen(5, (3, 6, 7), options), expected)


class StepsTest(ToolTest):
    """Each run has 4 epochs of 5 steps."""

    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.inputs, self.labels = 3 * torch.randn(93, 5), torch.arange(93) % 4
        self.shard("data", self.inputs.numpy(), self.labels.numpy())

    def assert_same_steps(self, options, ranks=1, loss=None, factor=lambda _: 1, clip=math.inf):
        """Returns the gradients' norms."""
        network = nn.Sequential(nn.Linear(5, 11), nn.Tanh(), nn.Linear(11, 4))
        save_file(network.state_dict(), self.folder / "start.safetensors")
        command = (
            "train --data data --val data --model mlp:11:tanh --init start.safetensors --normalize none --epochs 4"
        )
        command += " --batch-size 20 --no-shuffle --optimizer sgd --lr 0.1 --weight-decay 0.01 --schedule constant"
        result = self.convoy(*f"{command} -o run --force {options}".split(), ranks=ranks)

        optimizer = torch.optim.SGD(network.parameters(), lr=0.1, momentum=0.9, weight_decay=0.01)
        scheduler = lr_scheduler.LambdaLR(optimizer, factor)
        norms = []
        for inputs, labels in 4 * list(zip(self.inputs.split(20), self.labels.split(20))):
            optimizer.zero_grad()
            (loss or nn.CrossEntropyLoss())(network(inputs), labels).backward()
            norms.append(nn.utils.clip_grad_norm_(network.parameters(), clip).item())
            optimizer.step()
            scheduler.step()
        torch.testing.assert_close(load_file(self.folder / "run/model.safetensors"), dict(network.state_dict()))
        plain = nn.functional.cross_entropy(network(self.inputs), self.labels).item()
        self.assertAlmostEqual(result["val"]["loss"], plain, places=5)
        return norms

    def test_warmup_with_each_schedule(self):
        cases = {
            "--warmup 7steps": lambda s: min(1, (s + 1) / 7),
            "--warmup 1epochs --schedule cosine": (
                lambda s: (s + 1) / 5 if s < 5 else (1 + math.cos(math.pi * (s - 5) / 15)) / 2
            ),
            "--warmup 3steps --schedule linear": lambda s: (s + 1) / 3 if s < 3 else 1 - (s - 3) / 17,
            "--warmup 7steps --schedule step:1,3:0.5": lambda s: min(1, (s + 1) / 7) * 0.5 ** ((s >= 5) + (s >= 15)),
            "--warmup 2epochs --schedule plateau": lambda s: min(1, (s + 1) / 10),
        }
        for options, factor in cases.items():
            with self.subTest(options):
                self.assert_same_steps(options, factor=factor)

    def test_plateau_starts_when_the_warmup_ends(self):
        command = "train --data data --model linear --schedule plateau --warmup 30epochs --lr 1 --epochs 90 --keep 0"
        self.convoy(*command.split(), "--batch-size", 47, "-o", "run")
        lines = [json.loads(line) for line in (self.folder / "run/metrics.jsonl").read_text().splitlines()]
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
        scheduler = lr_scheduler.ReduceLROnPlateau(optimizer)
        for line in lines:
            self.assertAlmostEqual(line["lr"], min(1, line["step"] / 60) * optimizer.param_groups[0]["lr"], places=12)
            if line["step"] >= 60:
                scheduler.step(line["loss"])
        self.assertLess(lines[-1]["lr"], 1)

    def test_clipping(self):
        weighted = nn.CrossEntropyLoss(torch.tensor([0.5, 1, 30, 1]))
        for ranks, options, loss in ((1, "", None), (3, "--class-weights 0=0.5,2=30", weighted)):
            norms = self.assert_same_steps(f"--clip-norm 0.6 {options}", ranks, loss, clip=0.6)
            self.assertTrue(min(norms) < 0.6 < max(norms), norms)

    def test_parameter_groups(self):
        # In the order of the network's parameters: the factor on the rate, and the weight decay.
        settings = ((0.25, 0.3), (0.25, 0), (3, 0.3), (0.5, 0))
        command = "train --data data --model mlp:11:tanh --init start.safetensors --normalize none --epochs 4"
        command += " --batch-size 20 --no-shuffle --lr 0.02 --weight-decay 0.3 --schedule linear -o run --force"
        command += " --no-decay *.bias --lr-scale *=0.25 --lr-scale 2=3 --lr-scale 2.bias=0.5"
        adam = {"betas": (0.9, 0.8), "eps": 1e-3}
        cases = {
            "sgd": (torch.optim.SGD, {"momentum": 0.9}),
            "adam --beta2 0.8 --eps 1e-3": (torch.optim.Adam, adam),
            "adamw --beta2 0.8 --eps 1e-3": (torch.optim.AdamW, adam),
        }
        for options, (kind, arguments) in cases.items():
            network = nn.Sequential(nn.Linear(5, 11), nn.Tanh(), nn.Linear(11, 4))
            save_file(network.state_dict(), self.folder / "start.safetensors")
            groups = [
                {"params": [parameter], "lr": 0.02 * scale, "weight_decay": decay}
                for parameter, (scale, decay) in zip(network.parameters(), settings, strict=True)
            ]
            optimizer = kind(groups, **arguments)
            scheduler = lr_scheduler.LambdaLR(optimizer, lambda s: 1 - s / 20)
            for inputs, labels in 4 * list(zip(self.inputs.split(20), self.labels.split(20))):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs), labels).backward()
                optimizer.step()
                scheduler.step()
            for device, ranks in (("cpu", 1), ("cpu", 3), ("reference", 1)):
                with self.subTest(options, device=device, ranks=ranks):
                    self.convoy(*f"{command} --device {device} --optimizer {options}".split(), ranks=ranks)
                    found = load_file(self.folder / "run/model.safetensors")
                    torch.testing.assert_close(found, dict(network.state_dict()))

    def test_label_smoothing(self):
        for device, ranks in (("cpu", 1), ("cpu", 2), ("reference", 1)):
            for option, weights in (("", None), ("--class-weights 0=0,2=5", torch.tensor([0.0, 1, 5, 1]))):
                loss = nn.CrossEntropyLoss(weights, label_smoothing=0.2)
                self.assert_same_steps(f"--label-smoothing 0.2 --device {device} {option}", ranks, loss)
