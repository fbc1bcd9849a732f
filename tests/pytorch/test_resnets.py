"""Pretrained ResNets give PyTorch's answers, take its steps, and fine-tune as well as it does."""

import copy
import sys
import unittest
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from safetensors.torch import load, load_file, save_file
from torch import nn
from torchvision import transforms

import workloads
from tools import ToolTest, fashion_mnist, slow

DOWNLOADS = Path(__file__).parents[2] / ".tools/models"
IMAGENET = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
WEIGHTS, STATISTICS = ("weight", "bias"), ("mean", "var")


def pretrained(name):
    path = DOWNLOADS / f"{name}.a1_in1k.safetensors"
    if not path.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        try:
            url = f"https://huggingface.co/timm/{name}.a1_in1k/resolve/main/model.safetensors"
            Path(urllib.request.urlretrieve(url, path.with_suffix(".part"))[0]).rename(path)
        except urllib.error.URLError as error:
            raise unittest.SkipTest(f"cannot download {name}: {error}") from error
    network = getattr(torchvision.models, name)()
    network.load_state_dict(load_file(path))
    return network, path


def colour_pictures(count, side):
    """Each has three garments, one in each channel."""
    images = fashion_mnist("train")[0][: 3 * count].reshape(count, 3, 28, 28)
    return transforms.functional.resize(torch.tensor(images), [side, side])


def say(text):
    print(f"[{text}]", end=" ", file=sys.stderr, flush=True)


def sgd_steps(network, batches, group, rate):
    """Batch norm over even groups: each is a forward pass from the same running statistics, and those are averaged."""
    optimizer = torch.optim.SGD([p for p in network.parameters() if p.requires_grad], lr=rate, momentum=0.9)
    for inputs, labels in batches:
        optimizer.zero_grad()
        before = {name: buffer.clone() for name, buffer in network.named_buffers()}
        afters = []
        groups = len(range(1, len(labels), group))
        for x, y in zip(inputs.tensor_split(groups), labels.tensor_split(groups)):
            network.load_state_dict(before, strict=False)
            (nn.functional.cross_entropy(network(x), y, reduction="sum") / len(labels)).backward()
            afters.append({name: buffer.double().clone() for name, buffer in network.named_buffers()})
        network.load_state_dict({name: sum(a[name] for a in afters) / len(afters) for name in before}, strict=False)
        optimizer.step()
    return network.state_dict()


def statistics_at(path, network, batches, group):
    """The running statistics after the batches, each of which meets the weights of the next state in `path`."""
    for state, batch in zip(path, batches, strict=True):
        network.load_state_dict({name: state[name] for name in state if name.endswith(WEIGHTS)}, strict=False)
        sgd_steps(network, [batch], group, rate=0)
    return network.state_dict()


def distance(one, other, names):
    return torch.cat([(one[name].double() - other[name].double()).flatten() for name in names]).norm().item()


@slow
class PretrainedTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def test_logits(self):
        pictures = colour_pictures(8, 224)
        # As 1,000 numbers to predict, the logits come out as they are.
        self.shard("data", pictures.numpy(), np.zeros((len(pictures), 1000), np.float32))
        for name in "resnet18", "resnet50":
            network, path = pretrained(name)
            options = "--data data --normalize imagenet --predictions out.csv --force"
            self.convoy("eval", path, "--model", name, *options.split())
            table = np.genfromtxt(self.folder / "out.csv", delimiter=",", names=True)
            ours = np.stack([table[key] for key in table.dtype.names if key.startswith("prediction")], axis=1)
            with torch.no_grad():
                theirs = network.eval()(IMAGENET(pictures / 255)).numpy()
            say(f"{name}: {np.abs(ours - theirs).max():.1e} among logits up to {np.abs(theirs).max():.0f}")
            self.assertLess(np.abs(ours - theirs).max(), 1e-3)

    def expect_three_steps(self, network, batch_size, group, options="", rate=1e-4):
        """Returns how many times larger the steps' change is than PyTorch's rounding, which is how keen the test is."""
        pictures, labels = colour_pictures(3 * batch_size, 64), torch.arange(3 * batch_size) % 10
        self.shard("data", pictures.numpy(), labels.numpy())
        start = copy.deepcopy(network.state_dict())
        save_file(start, self.folder / "start.safetensors")

        def batches(dtype):
            return zip(IMAGENET(pictures.to(dtype) / 255).split(batch_size), labels.split(batch_size))

        recipe = f"""--data data --model resnet18 --init start.safetensors --normalize imagenet --no-shuffle
            --batch-size {batch_size} --bn-group {group} --optimizer sgd --lr {rate} --schedule constant
            -o run --force {options}"""

        def after(steps, ranks):
            """A shorter run has the same bits as the beginning of a longer one."""
            self.convoy("train", *recipe.split(), "--steps", steps, ranks=ranks)
            return load((self.folder / "run/model.safetensors").read_bytes())

        dtypes = torch.float64, torch.float32
        stepped = [sgd_steps(copy.deepcopy(network).to(dtype), batches(dtype), group, rate) for dtype in dtypes]
        keenness = np.inf
        for ranks in 1, 2:
            *path, ours = start, *(after(steps, ranks) for steps in (1, 2, 3))
            copy.deepcopy(network).load_state_dict(ours, strict=True)
            # A ReLU that rounding tips over changes the weights a little, and the later statistics tenfold more than
            # rounding alone does. So PyTorch takes its statistics at the weights that convoy had in each step.
            followed = [
                statistics_at(path, copy.deepcopy(network).to(dtype), batches(dtype), group) for dtype in dtypes
            ]
            for kind, endings, (exact, rounded) in ("weights", WEIGHTS, stepped), ("statistics", STATISTICS, followed):
                names = [name for name in exact if name.endswith(endings)]
                error, rounding, moved = (distance(each, exact, names) for each in (ours, rounded, start))
                say(f"{ranks} ranks, {kind}: {error:.1e} from f64, PyTorch {rounding:.1e}, moved {moved:.1e}")
                self.assertLess(error, 4 * rounding)
                keenness = min(keenness, moved / rounding)
            for name in exact:
                if name.endswith("tracked"):
                    self.assertEqual(ours[name], exact[name], name)
        return keenness

    def resnet18_for_ten_classes(self):
        network = pretrained("resnet18")[0]
        network.fc = nn.Linear(512, 10)
        return network

    def test_three_steps_at_a_usual_rate(self):
        # ReLUs that rounding tips over move PyTorch's own f32 by a tenth of the change, so the others take small steps.
        self.expect_three_steps(self.resnet18_for_ten_classes(), 32, 32, rate=0.01)

    def test_three_steps_with_one_group_across_the_ranks(self):
        self.assertGreater(self.expect_three_steps(self.resnet18_for_ten_classes(), 32, 32), 50)

    def test_three_steps_with_several_groups(self):
        self.assertGreater(self.expect_three_steps(self.resnet18_for_ten_classes(), 42, 16), 50)

    def test_three_steps_with_frozen_layers(self):
        network = self.resnet18_for_ten_classes()
        for block in network.conv1, network.bn1, network.layer1, network.layer3:
            block.requires_grad_(False).eval()
        self.assertGreater(self.expect_three_steps(network, 32, 32, "--freeze conv1 bn1 layer[13].*", 4e-4), 50)

    def test_the_other_presets_load_strictly(self):
        for name, network, shape in [
            ("resnet34", torchvision.models.resnet34(num_classes=5), (3, 32, 32)),
            ("lartpc", workloads.lartpc(), (1, 3600, 3600)),
        ]:
            self.shard("data", torch.randint(256, (5, *shape), dtype=torch.uint8).numpy(), np.arange(5))
            self.convoy("train", *f"--data data --model {name} --steps 1 --batch-size 2 -o run --force".split())
            network.load_state_dict(load_file(self.folder / "run/model.safetensors"), strict=True)


@slow
class FineTuningTest(ToolTest):
    """The recipe of convoy-fine-tuning(7). Each side draws its own head, order and flips."""

    EPOCHS, BATCH, RATE, SIDE = 4, 64, 1e-3, 64

    def write_folder(self, name, split, count):
        images, labels = fashion_mnist(split)
        for index in range(count):
            path = self.folder / name / f"class{labels[index]}" / f"{index}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[index]).save(path)
        self.convoy("shard", name, "-o", f"data/{name}")

    def accuracy_in_pytorch(self, network):
        def loader(name, *augmentation):
            resize = transforms.Resize(self.SIDE, transforms.InterpolationMode.BICUBIC)
            steps = transforms.Compose([resize, *augmentation, transforms.ToTensor(), IMAGENET])
            images = torchvision.datasets.ImageFolder(self.folder / name, steps)
            return torch.utils.data.DataLoader(images, self.BATCH, shuffle=True)

        torch.manual_seed(0)
        network.fc = nn.Linear(512, 10)
        train = loader("train", transforms.RandomHorizontalFlip())
        optimizer = torch.optim.AdamW(network.parameters(), self.RATE)
        warm, rest = len(train), (self.EPOCHS - 1) * len(train)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda s: (s + 1) / warm if s < warm else (1 + np.cos(np.pi * (s - warm) / rest)) / 2
        )
        for _ in range(self.EPOCHS):
            for x, y in train:
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(x), y, label_smoothing=0.1).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1)
                optimizer.step()
                schedule.step()
        with torch.no_grad():
            return torch.cat([network.eval()(x).argmax(1) == y for x, y in loader("val")]).double().mean().item()

    def test_accuracy_is_within_a_point_of_pytorchs(self):
        network, path = pretrained("resnet18")
        self.write_folder("train", "train", 3000)
        self.write_folder("val", "t10k", 10000)
        theirs = self.accuracy_in_pytorch(network)
        recipe = f"""--data data/train --model resnet18 --normalize imagenet --image-size {self.SIDE} --augment hflip
            --optimizer adamw --lr {self.RATE} --epochs {self.EPOCHS} --batch-size {self.BATCH} --warmup 1epochs
            --label-smoothing 0.1 --clip-norm 1 -o run --force"""
        for ranks in 1, 2:
            self.convoy("train", "--init", path, *recipe.split(), ranks=ranks)
            ours = self.convoy("eval", "run", "--data", "data/val")["accuracy"]
            say(f"{ranks} ranks: {ours:.4f}, PyTorch {theirs:.4f}")
            self.assertAlmostEqual(ours, theirs, delta=0.01)


if __name__ == "__main__":
    unittest.main()
