"""From the same weights and batches, convoy's steps are PyTorch's."""

import json
import sys
from collections import OrderedDict

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import lr_scheduler

import workloads
from tools import ToolTest, fashion_mnist, slow

STEPS = 20
TOLERANCE = 1e-4

EVERY_OP = """
layer { name: "a" conv { channels: 12 kernel: [3, 5] stride: [1, 2] padding: [1, 2] } }
layer { gelu {} }
layer { avg_pool { kernel: 3 stride: 2 padding: 1 } }
layer { name: "b" conv { channels: 7 kernel: 3 padding: 1 bias: false } }
layer { tanh {} }
layer { max_pool { kernel: 3 stride: 2 padding: 1 } }
layer { flatten {} }
layer { name: "c" dense { outputs: 9 } }
layer { sigmoid {} }
layer { name: "d" dense {} }
"""


def every_op():
    layers = OrderedDict(
        a=nn.Conv2d(3, 12, (3, 5), (1, 2), (1, 2)), gelu=nn.GELU(), avg=nn.AvgPool2d(3, 2, 1),
        b=nn.Conv2d(12, 7, 3, padding=1, bias=False), tanh=nn.Tanh(), max=nn.MaxPool2d(3, 2, 1),
        flatten=nn.Flatten(), c=nn.Linear(7 * 4 * 3, 9), sigmoid=nn.Sigmoid(), d=nn.Linear(9, 4),
    )  # fmt: skip
    return nn.Sequential(layers)


class TrainingTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def difference_after_steps(
        self, network, model, data, optimizer, options, scheduler=None, ranks=1, batch_size=64, loss=None
    ):
        """`scheduler` is told of each step, and of each epoch if it is a MultiStepLR."""
        inputs, targets = data
        self.shard("data", inputs.numpy(), targets.numpy())
        start = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        save_file(start, self.folder / "start.safetensors")
        self.convoy(
            "train", "--data", "data", "--model", model, "--init", "start.safetensors", "--normalize", "none",
            "--no-shuffle", "--steps", STEPS, "--batch-size", batch_size, *options.split(), "-o", "run", "--force",
            ranks=ranks,
        )  # fmt: skip

        loss = loss or (workloads.mse if targets.is_floating_point() else workloads.cross_entropy)
        batches = list(zip(inputs.split(batch_size), targets.split(batch_size)))
        for step in range(STEPS):
            x, y = batches[step % len(batches)]
            optimizer.zero_grad()
            loss(network(x), y).backward()
            optimizer.step()
            if scheduler and (not isinstance(scheduler, lr_scheduler.MultiStepLR) or (step + 1) % len(batches) == 0):
                scheduler.step()

        theirs = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        ours = load_file(self.folder / "run/model.safetensors")
        network.load_state_dict(ours, strict=True)
        difference = max((ours[name] - theirs[name]).abs().max().item() for name in theirs)
        moved = max((start[name] - theirs[name]).abs().max().item() for name in theirs)
        print(f"[largest difference {difference:.1e}, largest change {moved:.1e}]", end=" ", file=sys.stderr)
        self.assertGreater(moved, 10 * TOLERANCE)
        return difference

    def difference_by_sgd(self, network, model, data, options="", **settings):
        optimizer = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9)
        options = f"--optimizer sgd --schedule constant {options}"
        return self.difference_after_steps(network, model, data, optimizer, options, **settings)

    def test_mlp_by_sgd(self):
        for ranks in (1, 2):
            data = (torch.rand(1000, 6), torch.rand(1000, 1))
            self.assertLess(
                self.difference_by_sgd(workloads.mlp(), "mlp:256,256,256:elu", data, ranks=ranks), TOLERANCE
            )

    def test_cnn_by_sgd(self):
        images, labels = map(torch.tensor, fashion_mnist("t10k"))
        images, labels = images[:, None] / 255, labels.long()
        for ranks in (1, 2):
            self.assertLess(self.difference_by_sgd(workloads.cnn(), "cnn", (images, labels), ranks=ranks), TOLERANCE)

    @slow
    def test_cnn_on_noise_differs_only_at_ties(self):
        # Rounding decides whether a ReLU whose input is all but zero passes its gradient on. One such unit in the dense
        # layer is worth about TOLERANCE, so a run may miss only if PyTorch's own run met one, and only one run may.
        misses = 0
        for seed in range(8):
            torch.manual_seed(seed)
            network = workloads.cnn()
            gaps = []
            network[7].register_forward_hook(lambda _, __, output, gaps=gaps: gaps.append(output.abs().min().item()))
            data = workloads.images(1000, (1, 28, 28), 10)
            if self.difference_by_sgd(network, "cnn", data, ranks=1 + seed % 2) >= TOLERANCE:
                print(f"[a ReLU's input came within {min(gaps):.1e} of zero]", end=" ", file=sys.stderr)
                self.assertLess(min(gaps), 1e-7)
                misses += 1
        self.assertLessEqual(misses, 1)

    def test_every_op_on_both_devices(self):
        (self.folder / "net.txtpb").write_text(EVERY_OP)
        for device in ("cpu", "reference"):
            data = workloads.images(101, (3, 15, 17), 4)
            difference = self.difference_by_sgd(every_op(), "net.txtpb", data, f"--device {device}", batch_size=13)
            self.assertLess(difference, TOLERANCE)

    def test_mae_and_huber(self):
        for name, loss in (("mae", nn.L1Loss()), ("huber", nn.HuberLoss())):
            for device in ("cpu", "reference"):
                network = nn.Sequential(nn.Linear(5, 11), nn.Tanh(), nn.Linear(11, 3))
                data = (torch.randn(300, 5), 2 * torch.randn(300, 3))
                options = f"--loss {name} --device {device}"
                self.assertLess(self.difference_by_sgd(network, "mlp:11:tanh", data, options, loss=loss), TOLERANCE)

    def test_class_weights(self):
        data = (torch.randn(300, 5), torch.multinomial(torch.tensor([8.0, 3, 1]), 300, replacement=True))
        cases = {"balanced": 100 / data[1].bincount(), "2=30,0=0.5": torch.tensor([0.5, 1, 30])}
        for text, weights in cases.items():
            for ranks, name, make_optimizer in ((1, "adam", torch.optim.Adam), (3, "sgd", torch.optim.SGD)):
                network = nn.Sequential(nn.Linear(5, 11), nn.Tanh(), nn.Linear(11, 3))
                optimizer = make_optimizer(network.parameters(), lr=0.01, weight_decay=0.1)
                options = f"--class-weights {text} --optimizer {name} --lr 0.01 --weight-decay 0.1 --schedule constant"
                options += " --momentum 0 --micro-batch 3" if name == "sgd" else ""
                settings = {"ranks": ranks, "batch_size": 23, "loss": nn.CrossEntropyLoss(weights)}
                difference = self.difference_after_steps(network, "mlp:11:tanh", data, optimizer, options, **settings)
                self.assertLess(difference, TOLERANCE)

    def test_plateau(self):
        self.shard("data", torch.randn(100, 5).numpy(), torch.randint(3, (100,)).numpy())
        for key, mode, options in ((None, "min", ""), ("auc", "max", "--val data --monitor auc")):
            rates = {}
            for ranks in (1, 4):
                command = f"train --data data --model linear --schedule plateau --lr 0.1 --epochs 130 {options}"
                self.convoy(*command.split(), "--keep", 0, "-o", "run", "--force", ranks=ranks)
                lines = [json.loads(line) for line in (self.folder / "run/metrics.jsonl").read_text().splitlines()]
                rates[ranks] = [line["lr"] for line in lines]
            self.assertEqual(rates[1], rates[4])
            self.assertLess(rates[1][-1], 1e-4)
            optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.1)
            scheduler = lr_scheduler.ReduceLROnPlateau(optimizer, mode)
            for line in lines:
                self.assertEqual(line["lr"], optimizer.param_groups[0]["lr"])
                scheduler.step(line["val"][key] if key else line["loss"])

    def test_optimisers_with_their_schedules(self):
        cases = {
            "--optimizer adam --weight-decay 0.1": (
                lambda weights: torch.optim.Adam(weights, weight_decay=0.1),
                lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, STEPS),
            ),
            "--optimizer adamw --lr 0.01 --schedule linear": (
                lambda weights: torch.optim.AdamW(weights, lr=0.01),
                lambda optimizer: lr_scheduler.LinearLR(optimizer, 1, 0, STEPS),
            ),
            "--optimizer sgd --momentum 0 --weight-decay 0.05 --lr 0.1 --schedule step:1,3:0.5": (
                lambda weights: torch.optim.SGD(weights, lr=0.1, weight_decay=0.05),
                lambda optimizer: lr_scheduler.MultiStepLR(optimizer, [1, 3], 0.5),
            ),
        }
        for options, (make_optimizer, make_scheduler) in cases.items():
            with self.subTest(options):
                network = nn.Sequential(nn.Linear(5, 11), nn.Tanh(), nn.Linear(11, 3))
                optimizer = make_optimizer(network.parameters())
                data = (torch.randn(300, 5), torch.randn(300, 3))
                scheduler = make_scheduler(optimizer)
                difference = self.difference_after_steps(network, "mlp:11:tanh", data, optimizer, options, scheduler)
                self.assertLess(difference, TOLERANCE)
