"""With masks, weights, several labels and several inputs, convoy's steps are PyTorch's, on any number of ranks."""

import sys

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from tools import ToolTest
from unet import Unet

STEPS = 3
BATCH_SIZE = 6
SAMPLES = STEPS * BATCH_SIZE
TOLERANCE = 1e-5

TWO_INPUTS = """
layer { name: "conv" input: "image" conv { channels: 5 kernel: 3 } }
layer { tanh {} }
layer { name: "features" flatten {} }
layer { input: ["features", "scalars"] concat {} }
layer { name: "fc" dense {} }
"""

PARTICLES = """
layer { name: "kinds" input: "kind" embedding { width: 3 } }
layer { input: ["momenta", "kinds"] concat {} }
layer { name: "conv" conv1d { channels: 8 kernel: 1 } }
layer { name: "items" tanh {} }
layer { name: "mask" input: "present" reshape { shape: [1, -1] } }
layer { input: ["items", "mask"] masked_avg_pool {} }
layer { name: "fc" dense {} }
"""


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(2, 5, 3), nn.Linear(5 * 7 * 8 + 4, 3)

    def forward(self, image, scalars):
        return self.fc(torch.cat([self.conv(image).tanh().flatten(1), scalars], 1))


class Particles(nn.Module):
    def __init__(self):
        super().__init__()
        self.kinds, self.conv, self.fc = nn.Embedding(5, 3), nn.Conv1d(7, 8, 1), nn.Linear(8, 2)

    def forward(self, momenta, kind, present):
        items = self.conv(torch.cat([momenta, self.kinds(kind)], 2).mT).tanh()
        return self.fc((items * present[:, None]).sum(2) / present.sum(1, keepdim=True))


def dice(logits, mask):
    probabilities = logits.softmax(1).flatten(2)
    truth = functional.one_hot(mask, logits.shape[1]).flatten(1, -2).mT
    return 1 - ((2 * (probabilities * truth).sum(2) + 1) / (probabilities.sum(2) + truth.sum(2) + 1)).mean()


class FieldsTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def check(self, network, model, arrays, inputs, shard_options, loss, options=""):
        """`loss(outputs, batch)` gets the batch's part of each of `arrays`."""
        np.savez(self.folder / "arrays.npz", **{name: array.numpy() for name, array in arrays.items()})
        named = [word for name in inputs for word in ("--array", name)]
        self.convoy("shard", "arrays.npz", *named, *shard_options.split(), "--no-shuffle", "-o", "data", "--force")
        if "layer" in model:
            (self.folder / "net.txtpb").write_text(model)
        start = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        save_file(start, self.folder / "start.safetensors")
        command = (
            f"train --data data --model {'net.txtpb' if 'layer' in model else model} --init start.safetensors "
            f"--normalize none --no-shuffle --steps {STEPS} --batch-size {BATCH_SIZE} --optimizer sgd --lr 0.05 "
            f"--schedule constant --force {options}"
        )
        hashes = {self.convoy(*command.split(), "-o", f"run{ranks}", ranks=ranks)["weights_hash"] for ranks in (1, 3)}
        self.assertEqual(len(hashes), 1)

        optimizer = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
        for first in range(0, SAMPLES, BATCH_SIZE):
            batch = {name: array[first : first + BATCH_SIZE] for name, array in arrays.items()}
            optimizer.zero_grad()
            loss(network(*(batch[name] for name in inputs)), batch).backward()
            optimizer.step()
        ours, theirs = load_file(self.folder / "run1/model.safetensors"), network.state_dict()
        self.assertEqual(ours.keys(), theirs.keys())
        difference = max((ours[name] - theirs[name]).abs().max().item() for name in theirs)
        moved = max((start[name] - tensor).abs().max().item() for name, tensor in network.named_parameters())
        print(f"[largest difference {difference:.1e}, largest change {moved:.1e}]", end=" ", file=sys.stderr)
        self.assertGreater(moved, 100 * TOLERANCE)
        self.assertLess(difference, TOLERANCE)

    def check_unet(self, extent, layout, loss, options="", shard_options="", lowest=0):
        arrays = {"x": torch.randn(SAMPLES, 2, *extent), "mask": torch.randint(lowest, 3, (SAMPLES, *extent))}
        shard_options = f"--layout {layout} --label mask {shard_options}"
        network = Unet(len(extent), 2, 3, (8, 16, 32))
        self.check(network, "unet:8,16,32", arrays, ["x"], shard_options, lambda y, b: loss(y, b["mask"]), options)

    def test_unet_on_images_of_odd_size(self):
        self.check_unet((21, 26), "nchw", functional.cross_entropy)

    def test_unet_on_volumes(self):
        self.check_unet((8, 13, 12), "ncdhw", functional.cross_entropy)

    def test_unet_on_signals_with_ignored_places_and_class_weights(self):
        loss = nn.CrossEntropyLoss(torch.tensor([1.0, 4, 0.5]), ignore_index=-1)
        self.check_unet((45,), "ncl", loss, "--class-weights 1=4,2=0.5", "--ignore-label -1", lowest=-1)

    def test_dice_and_bce_on_masks(self):
        losses = {
            "dice": dice,
            "cross-entropy+dice": lambda y, mask: functional.cross_entropy(y, mask) + dice(y, mask),
            "bce": lambda y, mask: functional.binary_cross_entropy_with_logits(
                y, functional.one_hot(mask).movedim(-1, 1).float()
            ),
        }
        for name, loss in losses.items():
            with self.subTest(name):
                self.check_unet((12, 12), "nchw", loss, f"--loss {name}")

    def test_image_shaped_targets(self):
        arrays = {"x": torch.randn(SAMPLES, 2, 12, 13), "y": torch.randn(SAMPLES, 3, 12, 13)}
        network, options = Unet(2, 2, 3, (8, 16)), "--layout nchw --regress y"
        self.check(network, "unet:8,16", arrays, ["x"], options, lambda y, batch: functional.mse_loss(y, batch["y"]))

    def test_two_inputs(self):
        arrays = {"image": torch.randn(SAMPLES, 2, 9, 10), "scalars": torch.randn(SAMPLES, 4)}
        arrays["y"] = torch.arange(SAMPLES) % 3
        inputs, options = ["image", "scalars"], "--layout image=nchw --label y"
        self.check(TwoInputs(), TWO_INPUTS, arrays, inputs, options, lambda y, b: functional.cross_entropy(y, b["y"]))

    def test_a_padded_set_with_embedded_kinds(self):
        arrays = {"momenta": torch.randn(SAMPLES, 11, 4), "kind": torch.randint(5, (SAMPLES, 11))}
        arrays |= {"present": torch.arange(11) <= torch.randint(11, (SAMPLES, 1)), "y": torch.arange(SAMPLES) % 2}
        inputs, options = ["momenta", "kind", "present"], "--layout momenta=nlc --label y"
        self.check(Particles(), PARTICLES, arrays, inputs, options, lambda y, b: functional.cross_entropy(y, b["y"]))

    def test_weighted_samples_with_several_labels(self):
        arrays = {"x": torch.randn(SAMPLES, 7), "tags": torch.randint(2, (SAMPLES, 4)), "w": 1e-6 * torch.rand(SAMPLES)}

        def loss(logits, batch):
            each = functional.binary_cross_entropy_with_logits(logits, batch["tags"].float(), reduction="none")
            return (batch["w"] * each.mean(1)).sum() / batch["w"].sum()

        network = nn.Sequential(nn.Linear(7, 16), nn.Tanh(), nn.Linear(16, 4))
        self.check(network, "mlp:16:tanh", arrays, ["x"], "--labels tags --weight w", loss)

    def test_an_autoencoder(self):
        network = nn.Sequential(nn.Linear(7, 3), nn.Tanh(), nn.Linear(3, 7))
        arrays, options = {"x": torch.randn(SAMPLES, 7)}, "--target input"
        self.check(network, "mlp:3:tanh", arrays, ["x"], "", lambda y, b: functional.mse_loss(y, b["x"]), options)
