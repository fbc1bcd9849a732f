"""Every layer and setting of a network file means what it does in PyTorch, in training and in inference."""

import sys
from collections import namedtuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional as F

from tools import ToolTest

SAMPLES = 41
BATCH = 13  # one group of a batch norm
STEPS = 6
RATE = 0.002
OUTPUTS = 3
TOLERANCE = 2e-5

Layer = namedtuple("Layer", "name text function inputs", defaults=[()])


class Network(nn.Module):
    """Runs layers as a network file does. A layer's function is a module if it has tensors."""

    def __init__(self, layers):
        super().__init__()
        self.layers = layers
        for layer in layers:
            if isinstance(layer.function, nn.Module):
                self.add_module(layer.name, layer.function)

    def forward(self, last):
        values = {"input": last}
        for name, _, function, inputs in self.layers:
            last = values[name] = function(*([values[source] for source in inputs] or [last]))
        return last

    def text(self):
        return "".join(
            f'layer {{ name: "{name}" input: {list(inputs)} {text} }}\n' for name, text, _, inputs in self.layers
        )


class Constant(nn.Module):
    def __init__(self, shape, trained):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(shape), requires_grad=trained)

    def forward(self, last):
        return self.weight.expand(len(last), *self.weight.shape)


def padded(module, amounts, value=0):
    """For padding that differs at the two ends, which PyTorch's modules lack."""
    module.register_forward_pre_hook(lambda _, inputs: F.pad(inputs[0], amounts, value=value))
    return module


def stem(channels):
    """Its tensors move by the gradients that the layers under test pass back."""
    return Layer("stem", f"conv {{ channels: {channels} kernel: 1 }}", nn.LazyConv2d(channels, 1))


def reshaped(*shape):
    return Layer("reshaped", f"reshape {{ shape: {list(shape)} }}", lambda x: x.reshape(len(x), *shape))


def resized(**settings):
    return lambda x: F.interpolate(x, **settings)


def masked(pool):
    """`pool` gets the values and the mask as booleans. A sample in which no item counts gives zeros."""
    return lambda x, mask: torch.where((mask != 0).any(2), pool(x, mask != 0), 0)


class OverChannels(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


class Embedding(nn.Embedding):
    """Takes floats, gives zeros for an index outside the table, and puts the channels first."""

    def forward(self, x):
        is_known = (x >= 0) & (x < self.num_embeddings)
        return (super().forward((x * is_known).long()) * is_known[..., None]).movedim(-1, 1).squeeze(2)


def head(branches):
    """Puts every value of the branches into one row, and that through a dense layer."""
    rows = [Layer(f"{branch.name}_row", "flatten {}", nn.Flatten(), [branch.name]) for branch in branches]
    names = [row.name for row in rows]
    joined = [Layer("rows", "concat {}", lambda *parts: torch.cat(parts, 1), names)] if len(rows) > 1 else []
    return [*rows, *joined, Layer("head", "dense {}", nn.LazyLinear(OUTPUTS))]


def side_by_side(source, functions):
    branches = [Layer(f"branch{i}", text, function, [source]) for i, (text, function) in enumerate(functions.items())]
    return [*branches, *head(branches)]


class LayerTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def check(self, shape, layers, spread=1, draw=torch.randn):
        inputs, targets = spread * draw(SAMPLES, *shape), torch.randn(SAMPLES, OUTPUTS)
        self.shard("data", inputs.numpy(), targets.numpy())
        network = Network(layers)
        network.eval()(inputs)  # gives the lazy modules their tensors
        for tensor in network.state_dict().values():
            if tensor.dim() == 1:  # a norm's ones and zeros would hide mistakes
                tensor += torch.rand_like(tensor) / 2
        start = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        save_file(start, self.folder / "start.safetensors")
        (self.folder / "net.txtpb").write_text(network.text())

        network.double().train()
        optimizer = torch.optim.SGD(network.parameters(), lr=RATE, momentum=0.9)
        batches = list(zip(inputs.double().split(BATCH), targets.double().split(BATCH)))
        for step in range(STEPS):
            x, y = batches[step % len(batches)]
            optimizer.zero_grad()
            F.mse_loss(network(x), y).backward()
            optimizer.step()

        for options in ("--device reference", "--device cpu", "--device cpu --threads 2 --micro-batch 3"):
            with self.subTest(options):
                self.convoy(
                    "train", "--data", "data", "--model", "net.txtpb", "--init", "start.safetensors",
                    "--normalize", "none", "--no-shuffle", "--steps", STEPS, "--batch-size", BATCH,
                    "--optimizer", "sgd", "--lr", RATE, "--schedule", "constant", *options.split(), "-o", "run",
                    "--force",
                )  # fmt: skip
                self.check_tensors(start, network.state_dict())
                self.check_predictions(network.eval()(inputs.double()), options)

    def check_tensors(self, start, theirs):
        """A tensor's error is measured against its own change, so that one with small gradients is tested too."""
        ours = load_file(self.folder / "run/model.safetensors")
        self.assertEqual({name: ours[name].shape for name in ours}, {name: theirs[name].shape for name in theirs})
        worst = 0
        for name, expected in theirs.items():
            error = (ours[name] - expected).abs().max().item()
            change = (start[name] - expected).abs().max().item()
            rounding = STEPS * 2**-24 * expected.abs().max().item()
            self.assertLessEqual(error, TOLERANCE * change + rounding, name)
            worst = max(worst, error)
        print(f"[largest difference {worst:.1e}]", end=" ", file=sys.stderr)

    def check_predictions(self, expected, options):
        self.convoy("eval", "run", "--data", "data", "--predictions", "predictions.csv", "--force", *options.split())
        table = np.genfromtxt(self.folder / "predictions.csv", delimiter=",", names=True)
        found = np.stack([table[name] for name in table.dtype.names if name.startswith("prediction")], 1)
        np.testing.assert_allclose(found, expected.detach().numpy(), atol=TOLERANCE, rtol=0)

    def test_activations(self):
        functions = {
            "relu {}": F.relu,
            "elu {}": F.elu,
            "elu { alpha: 0.3 }": nn.ELU(0.3),
            "tanh {}": F.tanh,
            "sigmoid {}": F.sigmoid,
            "gelu {}": F.gelu,
            "gelu_tanh {}": nn.GELU("tanh"),
            "silu {}": F.silu,
            "leaky_relu {}": F.leaky_relu,
            "leaky_relu { slope: 0.2 }": nn.LeakyReLU(0.2),
            "hard_swish {}": F.hardswish,
            "hard_sigmoid {}": F.hardsigmoid,
            "hard_sigmoid { slope: 0.2 offset: 0.4 }": lambda x: (0.2 * x + 0.4).clamp(0, 1),
            "clip { min: 0 max: 6 }": F.relu6,
            "clip { max: 0.5 }": lambda x: x.clamp(max=0.5),
            "scale { slope: -0.5 offset: 1 }": lambda x: 1 - x / 2,
            "softmax {}": nn.Softmax(1),
            "dropout { rate: 0 }": nn.Identity(),
        }
        first = Layer("stem", "dense { outputs: 19 bias: false }", nn.LazyLinear(19, bias=False))
        self.check([7], [first, *side_by_side("stem", functions)], spread=4)

    def test_convolutions(self):
        functions = {
            "conv { channels: 5 kernel: [3, 2] stride: [1, 2] padding: [2, 1] dilation: [2, 3] }": nn.Conv2d(
                12, 5, (3, 2), (1, 2), (2, 1), (2, 3)
            ),
            "conv { channels: 6 kernel: 3 groups: 3 bias: false he_init: true }": nn.Conv2d(
                12, 6, 3, groups=3, bias=False
            ),
            "conv { channels: 12 kernel: 5 stride: 2 padding: 2 groups: 12 }": nn.Conv2d(12, 12, 5, 2, 2, groups=12),
            "conv { channels: 12 kernel: 3 dilation: 2 groups: 12 }": nn.Conv2d(12, 12, 3, dilation=2, groups=12),
            "conv { channels: 24 kernel: 3 stride: 3 groups: 12 }": nn.Conv2d(12, 24, 3, 3, groups=12),
            "conv { channels: 4 kernel: 3 stride: 2 padding: [0, 1] end_padding: [1, 2] }": padded(
                nn.Conv2d(12, 4, 3, 2), (1, 2, 0, 1)
            ),
        }
        self.check([3, 8, 9], [stem(12), *side_by_side("stem", functions)])

    def test_pools(self):
        functions = {
            "max_pool { kernel: 2 }": nn.MaxPool2d(2),
            "max_pool { kernel: 3 stride: 2 padding: 1 ceil_mode: true }": nn.MaxPool2d(3, 2, 1, ceil_mode=True),
            "max_pool { kernel: 2 stride: 3 padding: 1 ceil_mode: true }": nn.MaxPool2d(2, 3, 1, ceil_mode=True),
            "max_pool { kernel: [3, 2] stride: 1 padding: 1 dilation: [2, 3] }": nn.MaxPool2d((3, 2), 1, 1, (2, 3)),
            "max_pool { kernel: 3 stride: 2 end_padding: 1 }": padded(nn.MaxPool2d(3, 2), (0, 1, 0, 1), -torch.inf),
            "avg_pool { kernel: 3 stride: 2 padding: 1 ceil_mode: true }": nn.AvgPool2d(3, 2, 1, ceil_mode=True),
            "avg_pool { kernel: 3 stride: 2 padding: 1 ceil_mode: true count_padding: false }": nn.AvgPool2d(
                3, 2, 1, ceil_mode=True, count_include_pad=False
            ),
            "avg_pool { kernel: 3 end_padding: [1, 2] }": padded(nn.AvgPool2d(3), (0, 2, 0, 1)),
            "avg_pool { kernel: 2 dilation: 3 }": lambda x: F.conv2d(
                x, x.new_full((5, 1, 2, 2), 1 / 4), stride=2, dilation=3, groups=5
            ),
            "global_max_pool {}": nn.AdaptiveMaxPool2d(1),
            "global_avg_pool {}": nn.AdaptiveAvgPool2d(1),
        }
        self.check([3, 8, 10], [stem(5), *side_by_side("stem", functions)])

    def test_layers_of_one_dimension(self):
        functions = {
            "conv1d { channels: 4 kernel: 3 stride: 2 padding: 2 dilation: 2 groups: 2 }": nn.Conv1d(
                6, 4, 3, 2, 2, 2, 2
            ),
            "conv1d { channels: 6 kernel: 4 padding: 3 end_padding: 0 groups: 6 }": padded(
                nn.Conv1d(6, 6, 4, groups=6), (3, 0)
            ),
            "max_pool1d { kernel: 3 ceil_mode: true }": nn.MaxPool1d(3, ceil_mode=True),
            "avg_pool1d { kernel: 4 stride: 3 padding: 2 }": nn.AvgPool1d(4, 3, 2),
            "global_max_pool {}": nn.AdaptiveMaxPool1d(1),
            "global_avg_pool {}": nn.AdaptiveAvgPool1d(1),
            "batch_norm {}": nn.BatchNorm1d(6),
        }
        line = Layer("line", "reshape { shape: [6, -1] }", lambda x: x.flatten(2))
        self.check([3, 4, 5], [stem(6), line, *side_by_side("line", functions)])

    def test_transposed_convolutions(self):
        functions = {
            "conv_transpose { channels: 5 kernel: 2 stride: 2 }": nn.ConvTranspose2d(6, 5, 2, 2),
            "conv_transpose { channels: 4 kernel: 3 stride: [2, 3] padding: 1 output_padding: [1, 2] groups: 2 }": (
                nn.ConvTranspose2d(6, 4, 3, (2, 3), 1, (1, 2), 2)
            ),
            "conv_transpose { channels: 6 kernel: 4 stride: 2 padding: 1 groups: 6 bias: false }": nn.ConvTranspose2d(
                6, 6, 4, 2, 1, groups=6, bias=False
            ),
            "conv_transpose { channels: 3 kernel: 3 padding: 2 output_padding: 2 dilation: 3 }": nn.ConvTranspose2d(
                6, 3, 3, 1, 2, 2, dilation=3
            ),
        }
        self.check([3, 4, 5], [stem(6), *side_by_side("stem", functions)])

    def test_signals_that_grow(self):
        functions = {
            "conv_transpose1d { channels: 4 kernel: 3 stride: 2 padding: 1 output_padding: 1 }": nn.ConvTranspose1d(
                6, 4, 3, 2, 1, 1
            ),
            "resize { scale: 3 }": resized(scale_factor=3),
            'resize { size: 33 mode: "linear" }': resized(size=33, mode="linear"),
        }
        self.check([3, 4, 5], [stem(6), reshaped(6, 20), *side_by_side("reshaped", functions)])

    def test_resizing(self):
        functions = {
            "resize { scale: 2 }": resized(scale_factor=2),
            "resize { scale: [0.7, 1.3] }": resized(scale_factor=(0.7, 1.3)),
            "resize { size: [9, 4] }": resized(size=(9, 4)),
            'resize { size: [9, 4] mode: "nearest-exact" }': resized(size=(9, 4), mode="nearest-exact"),
            'resize { scale: 2 mode: "linear" }': resized(scale_factor=2, mode="bilinear"),
            'resize { scale: [0.7, 1.3] mode: "linear" }': resized(scale_factor=(0.7, 1.3), mode="bilinear"),
            'resize { size: [1, 13] mode: "linear" }': resized(size=(1, 13), mode="bilinear"),
            'resize { scale: 1.7 mode: "linear" align_corners: true }': resized(
                scale_factor=1.7, mode="bilinear", align_corners=True
            ),
        }
        self.check([3, 6, 10], [stem(3), *side_by_side("stem", functions)])

    def test_convolutions_of_volumes(self):
        functions = {
            "conv3d { channels: 16 kernel: 3 padding: 1 }": nn.Conv3d(16, 16, 3, padding=1),
            "conv3d { channels: 4 kernel: [2, 3, 1] stride: [2, 1, 3] padding: [1, 2, 0] dilation: 2 groups: 2 }": (
                nn.Conv3d(16, 4, (2, 3, 1), (2, 1, 3), (1, 2, 0), 2, 2)
            ),
            "conv_transpose3d { channels: 2 kernel: 2 stride: 2 }": nn.ConvTranspose3d(16, 2, 2, 2),
            "conv_transpose3d { channels: 2 kernel: 3 stride: [2, 1, 2] padding: 1 output_padding: [1, 0, 0] }": (
                nn.ConvTranspose3d(16, 2, 3, (2, 1, 2), 1, (1, 0, 0))
            ),
        }
        self.check([3, 6, 8], [stem(16), reshaped(16, 3, 4, 4), *side_by_side("reshaped", functions)])

    def test_other_layers_on_volumes(self):
        functions = {
            "max_pool3d { kernel: 2 }": nn.MaxPool3d(2),
            "max_pool3d { kernel: 3 stride: 2 padding: 1 ceil_mode: true }": nn.MaxPool3d(3, 2, 1, ceil_mode=True),
            "avg_pool3d { kernel: 3 stride: 2 padding: 1 ceil_mode: true }": nn.AvgPool3d(3, 2, 1, ceil_mode=True),
            "avg_pool3d { kernel: [3, 2, 3] padding: 1 count_padding: false }": nn.AvgPool3d(
                (3, 2, 3), padding=1, count_include_pad=False
            ),
            "global_max_pool {}": nn.AdaptiveMaxPool3d(1),
            "global_avg_pool {}": nn.AdaptiveAvgPool3d(1),
            "resize { scale: [1, 2, 0.5] }": resized(scale_factor=(1, 2, 0.5)),
            'resize { size: [5, 3, 7] mode: "linear" }': resized(size=(5, 3, 7), mode="trilinear"),
            "batch_norm {}": nn.BatchNorm3d(4),
            "group_norm { groups: 2 }": nn.GroupNorm(2, 4),
            "layer_norm {}": OverChannels(4),
            "softmax {}": nn.Softmax(1),
            'pad { before: [0, 1, 0, 2] mode: "reflect" }': nn.ReflectionPad3d((2, 2, 0, 0, 1, 1)),
        }
        self.check([3, 12, 5], [stem(4), reshaped(4, 3, 4, 5), *side_by_side("reshaped", functions)])

    def test_embeddings_and_masked_pools(self):
        """The indices are also the mask, so 0 is padding. A few are negative, and so lie outside the table."""
        layers = [
            Layer("table", "embedding { categories: 300 width: 5 }", Embedding(300, 5)),
            Layer("mask", "reshape { shape: [1, -1] }", lambda x: x[:, None], ["input"]),
            Layer(
                "mean",
                "masked_avg_pool {}",
                masked(lambda x, counts: (x * counts).sum(2) / counts.sum(2).clamp(min=1)),
                ["table", "mask"],
            ),
            Layer(
                "largest",
                "masked_max_pool {}",
                masked(lambda x, counts: x.masked_fill(~counts, -torch.inf).max(2).values),
                ["table", "mask"],
            ),
        ]
        choices = torch.tensor([0, 0, 0, 0, 0, 0, 1, 2, 3, 257, 298, 299, -1.0])
        self.check(
            [3], [*layers, *head([layers[0], *layers[2:]])], draw=lambda *shape: choices[torch.randint(13, shape)]
        )

    def test_layers_that_move_values(self):
        functions = {
            "flatten { channels_last: true }": lambda x: x.permute(0, 2, 3, 1).flatten(1),
            "reshape { shape: [2, -1, 3, 5] }": lambda x: x.reshape(len(x), 2, -1, 3, 5),
            "transpose { axes: [2, 0, 1] }": lambda x: x.permute(0, 3, 1, 2),
            "pad { before: [1, -1, 2] after: [-2, 1, 0] value: 0.5 }": lambda x: F.pad(
                x, (2, 0, -1, 1, 1, -2), value=0.5
            ),
            'pad { before: [0, 1, 2] mode: "reflect" }': nn.ReflectionPad2d((2, 2, 1, 1)),
            'pad { before: [0, 2, 0] after: [0, 1, 3] mode: "replicate" }': nn.ReplicationPad2d((0, 3, 2, 1)),
            'pad { before: [0, 2, 1] after: [0, 0, 3] mode: "circular" }': nn.CircularPad2d((1, 3, 2, 0)),
        }
        self.check([3, 4, 5], [stem(6), *side_by_side("stem", functions)])

    def test_a_channel_shuffle(self):
        layers = [
            stem(6),
            Layer("split", "reshape { shape: [2, 3, 4, 5] }", lambda x: x.unflatten(1, (2, 3))),
            Layer("swap", "transpose { axes: [1, 0, 2, 3] }", lambda x: x.transpose(1, 2)),
            Layer("merge", "reshape { shape: [6, 4, 5] }", lambda x: x.flatten(1, 2)),
            Layer("mix", "conv { channels: 4 kernel: 3 groups: 2 }", nn.Conv2d(6, 4, 3, groups=2)),
        ]
        self.check([3, 4, 5], [*layers, *head(layers[-1:])])

    def test_norms(self):
        functions = {
            "batch_norm {}": nn.BatchNorm2d(18),
            "batch_norm { epsilon: 0.1 momentum: 0.4 }": nn.BatchNorm2d(18, 0.1, 0.4),
            "layer_norm {}": OverChannels(18),
            "layer_norm { epsilon: 0.1 affine: false }": OverChannels(18, 0.1, elementwise_affine=False),
            "group_norm { groups: 3 }": nn.GroupNorm(3, 18),
            "group_norm { groups: 18 epsilon: 0.1 affine: false }": nn.InstanceNorm2d(18, 0.1),
            "softmax {}": nn.Softmax(1),
        }
        self.check([3, 5, 6], [stem(18), *side_by_side("stem", functions)])

    def test_norms_of_rows(self):
        functions = {
            "batch_norm {}": nn.BatchNorm1d(20),
            "layer_norm {}": nn.LayerNorm(20),
            "group_norm { groups: 2 }": nn.GroupNorm(2, 20),
        }
        first = Layer("stem", "dense { outputs: 20 }", nn.LazyLinear(20))
        self.check([7], [first, *side_by_side("stem", functions)])

    def test_joins_and_constants(self):
        operands = [
            stem(6),
            Layer("squeeze", "global_avg_pool {}", nn.AdaptiveAvgPool2d(1)),
            Layer("excite", "conv { channels: 6 kernel: 1 }", nn.Conv2d(6, 6, 1)),
            Layer("mask", "conv { channels: 1 kernel: 3 padding: 1 }", nn.Conv2d(3, 1, 3, padding=1), ["input"]),
            Layer("row", "conv { channels: 6 kernel: [4, 1] }", nn.Conv2d(6, 6, (4, 1)), ["stem"]),
            Layer("learned", "constant { shape: [6, 4, 1] trained: true }", Constant((6, 4, 1), trained=True)),
            Layer("fixed", "constant { shape: [1, 1, 1] }", Constant((1, 1, 1), trained=False)),
        ]
        joins = [
            Layer("gated", "multiply {}", torch.mul, ["stem", "excite"]),
            Layer("gated_again", "multiply {}", torch.mul, ["excite", "gated"]),
            Layer("crossed", "multiply {}", torch.mul, ["mask", "excite"]),
            Layer("squared", "multiply {}", torch.mul, ["mask", "mask"]),
            Layer("scaled", "multiply {}", lambda x, y, z: x * y * z, ["fixed", "row", "learned"]),
            Layer("residual", "add {}", torch.add, ["gated", "stem"]),
            Layer("shifted", "add {}", lambda *terms: sum(terms), ["learned", "stem", "excite", "mask"]),
            Layer("channels", "concat {}", lambda *parts: torch.cat(parts, 1), ["mask", "input", "stem"]),
            Layer("heights", "concat { axis: 1 }", lambda *parts: torch.cat(parts, 2), ["stem", "row"]),
            Layer("widths", "concat { axis: 2 }", lambda *parts: torch.cat(parts, 3), ["learned", "stem"]),
        ]
        self.check([3, 4, 5], [*operands, *joins, *head(joins)])
