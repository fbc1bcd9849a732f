"""Networks as PyTorch's two exporters write them, against ONNX Runtime and against PyTorch's own training."""

import itertools
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import torch
import torchvision
from onnx import helper, numpy_helper
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

from tools import ToolTest, slow

CLASSES = 4


class Medley(nn.Module):
    """What exporters write in several nodes, or with arithmetic on shapes."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 12, 3, padding=1, padding_mode="reflect")
        self.group_norm = nn.GroupNorm(3, 12)
        self.layer_norm = nn.LayerNorm(12)
        self.mix = nn.Linear(12, 12)
        self.gain = nn.Parameter(torch.rand(12))
        self.line = nn.Conv1d(12, 6, 3, dilation=2, groups=2)
        self.prelu = nn.PReLU(6)
        self.fc = nn.Linear(6, CLASSES)

    def forward(self, x):
        x = F.gelu(self.group_norm(F.hardswish(self.stem(x))))
        mixed = F.gelu(self.mix(self.layer_norm(x.permute(0, 2, 3, 1))), approximate="tanh")
        left, right = (x + (self.gain * mixed).permute(0, 3, 1, 2)).chunk(2, 1)
        x = torch.cat([F.relu6(left), F.silu(right)], 1)
        n, c, h, w = x.shape
        x = x.view(n, 2, c // 2, h, w).transpose(1, 2).reshape(n, c, h, w)
        x = x * F.hardsigmoid(x.mean((2, 3), keepdim=True)) * x.amax(1, keepdim=True).sigmoid()
        x = x * x.mean((2, 3), keepdim=True).tanh().expand_as(x)
        x = F.max_pool2d(F.avg_pool2d(x, 3, 1, 1), 3, 2, ceil_mode=True)
        x = self.prelu(self.line(x.flatten(2)))
        return self.fc((x.softmax(2) * x).sum(2).view(x.size(0), -1))


class UNet(nn.Module):
    """`up` is "transposed", which pads to the skip's size; "cropped", which cuts to it; or a mode of interpolate()."""

    def __init__(self, axes, up, outputs=CLASSES, last=None):
        super().__init__()
        conv, self.up, self.last = getattr(nn, f"Conv{axes}d"), up, last or nn.Identity()
        batch_norm, instance_norm = getattr(nn, f"BatchNorm{axes}d"), getattr(nn, f"InstanceNorm{axes}d")
        self.top = nn.Sequential(conv(2, 4, 3, padding=1), batch_norm(4), nn.ReLU())
        self.pools = nn.ModuleList(
            getattr(nn, f"{kind}Pool{axes}d")(2, ceil_mode=up == "cropped") for kind in ("Max", "Avg")
        )
        self.bottom = nn.Sequential(conv(4, 4, 3, padding=1), instance_norm(4, affine=True), nn.LeakyReLU())
        if up in ("transposed", "cropped"):
            self.grow = getattr(nn, f"ConvTranspose{axes}d")(4, 4, 2, stride=2)
        self.join = nn.Sequential(conv(8, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.ReLU())
        self.head = conv(4, outputs, 1)

    def forward(self, x):
        skip = self.top(x)
        x = self.bottom(sum(pool(skip) for pool in self.pools))
        x = x * x.mean(tuple(range(2, x.dim())), keepdim=True).sigmoid()
        if self.up == "transposed":
            x = self.grow(x)
            gaps = [skip.size(axis) - x.size(axis) for axis in range(x.dim() - 1, 1, -1)]
            x = F.pad(x, [side for gap in gaps for side in (gap // 2, gap - gap // 2)])
        elif self.up == "cropped":
            x = self.grow(x)[(..., *(slice(size) for size in skip.shape[2:]))]
        elif self.up == "nearest":
            x = F.interpolate(x, scale_factor=2)
        else:
            x = F.interpolate(x, size=skip.shape[2:], mode=self.up, align_corners=self.up == "trilinear")
        return self.last(self.head(self.join(torch.cat([skip, x], 1))))


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.row, self.fc = nn.Conv2d(2, 5, 3), nn.Linear(3, 5), nn.Linear(10, CLASSES)

    def forward(self, scalars, image):
        return self.fc(torch.cat([self.conv(image).amax((2, 3)), self.row(scalars).tanh()], 1)).sigmoid()


class Particles(nn.Module):
    """An embedding, and masked pools as people write them."""

    def __init__(self):
        super().__init__()
        self.kinds, self.item, self.fc = nn.Embedding(7, 3), nn.Linear(5, 4), nn.Linear(28, CLASSES)

    def forward(self, momenta, kind, present):
        x = self.item(torch.cat([momenta, self.kinds(kind)], 2)).tanh()
        mask, known = present.unsqueeze(-1), (kind != 0).unsqueeze(-1)
        wide = mask.expand(x.size()).float()
        pools = [
            (x * mask).sum(1) / mask.sum(1).clamp(min=1),
            (x * wide).sum(1) / torch.clamp(wide.sum(1), min=1e-9),
            (mask * x).sum(1) / (present.sum(1, keepdim=True) + 1e-9),
            (x * known).sum(1) / known.sum(1).clamp(min=1),
            x.masked_fill(mask == 0, float("-inf")).max(1).values,
            x.masked_fill(~known, -1e9).amax(1),
            (x.masked_fill(mask == 0, float("-inf")).softmax(1) * x).sum(1),
        ]
        return self.fc(torch.cat(pools, 1))


def random_layout_model(random):
    """Transposes, reshapes and ops along random axes, which try the views that the importer keeps."""
    nodes, constants = [], []
    shape = [int(size) for size in random.choice([1, 2, 3, 5, 6], random.integers(1, 5))]
    source = helper.make_tensor_value_info("0", onnx.TensorProto.FLOAT, ["n", *shape])

    def add(op, *operands, **attributes):
        names = [str(len(nodes))]
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"constant{len(constants)}")
            if not isinstance(operand, str):
                constants.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        nodes.append(helper.make_node(op, names, [str(len(nodes) + 1)], **attributes))

    def weights(*sizes):
        return random.normal(size=sizes).astype("float32")

    for _ in range(8):
        axis, before = int(random.integers(len(shape))), str(len(nodes))
        match random.integers(11):
            case 0 | 1 | 2:
                order = random.permutation(len(shape))
                add("Transpose", perm=[0, *map(int, order + 1)])
                shape = [shape[place] for place in order]
            case 3:
                shape = [
                    int(size) for size in random.permutation([*shape[:axis][:2], np.prod(shape[min(axis, 2) :]), 1])
                ]
                add("Reshape", [0, *shape])
            case 4:
                add("Softmax", axis=axis + 1)
                add("Add", before)
            case 5:
                add("ReduceMean", axes=[axis + 1])
                add("Mul", before)
            case 6:
                add("Concat", before, axis=axis + 1)
                add("Slice", [1], [shape[axis] + 2], [axis + 1], [stride := int(random.integers(1, 4))])
                shape[axis] = len(range(2 * shape[axis])[1 : shape[axis] + 2 : stride])
            case 7:
                add("MatMul", weights(shape[-1], width := int(random.integers(1, 4))))
                shape[-1] = width
            case 8:
                add("Add", weights(*(size if random.integers(2) else 1 for size in shape[axis:])))
            case 9:
                add("LayerNormalization", weights(*shape[axis:]), weights(*shape[axis:]), axis=axis + 1, epsilon=0.1)
            case _:
                add("BatchNormalization", *(1 + weights(shape[0]) ** 2 for _ in range(4)))
    add("Flatten")
    add("MatMul", weights(int(np.prod(shape)), CLASSES))
    result = helper.make_tensor_value_info(str(len(nodes)), onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "random", [source], [result], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


class OnnxImportTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        torch.set_num_threads(1)
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.path = self.folder / "net.onnx"
        self.largest_difference = 0

    def tearDown(self):
        if self.largest_difference:
            print(f"largest difference {self.largest_difference:.1e} ", end="", file=sys.stderr)

    def export(self, network, inputs, **options):
        torch.onnx.export(network, (inputs,), self.path, input_names=["x"], verbose=False, **options)

    def assert_matches_onnx_runtime(self, inputs, batch):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(self.path, options)
        name = session.get_inputs()[0].name
        expected = np.concatenate(
            [session.run(None, {name: part})[0] for part in np.split(inputs, len(inputs) // batch)]
        )
        self.shard("rows", inputs.reshape(len(inputs), -1), expected)
        self.convoy("eval", self.path, "--normalize", "none", "--data", "rows", "--predictions", "found.csv", "--force")
        found = pd.read_csv(self.folder / "found.csv").filter(like="prediction_").to_numpy()
        scale = np.abs(expected).max()
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * scale)
        self.largest_difference = max(self.largest_difference, np.abs(found - expected).max() / scale)
        return expected

    def check_torchvision(self, name, side=64):
        network = torchvision.models.get_model(name, num_classes=CLASSES)
        inputs = torch.randn(CLASSES, 3, side, side) + torch.randn(CLASSES, 3, 1, 1)
        for module in network.modules():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(module.weight)
            if isinstance(module, nn.BatchNorm2d):
                nn.init.uniform_(module.weight, 0.5, 1)
                module.momentum = 1.0
            if getattr(module, "bias", None) is not None:
                nn.init.uniform_(module.bias, 0, 0.5)
        if any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
            # This gives running statistics that fit the weights.
            network(torch.cat([inputs, torch.randn(12, 3, side, side)]))
        self.shard("images", inputs.numpy(), np.arange(CLASSES))
        data = ("--normalize", "none", "--data", "images")
        for dynamo in (False, True):
            with self.subTest(dynamo=dynamo):
                self.export(network.eval(), inputs[:1], dynamo=dynamo)
                expected = self.assert_matches_onnx_runtime(inputs.numpy(), batch=1)
                self.assertGreater(expected.std(0).max(), 0.01 * np.abs(expected).max(), "the outputs hardly vary")
                before = self.convoy("eval", self.path, *data)["loss"]
                steps = ("--optimizer", "sgd", "--lr", 1e-3, "--clip-norm", 1, "--steps", 4, "--batch-size", CLASSES)
                self.convoy("train", "--model", self.path, *data, *steps, "--keep", 0, "-o", "run", "--force")
                self.assertLess(self.convoy("eval", "run", "--data", "images")["loss"], before)

    @slow
    def test_vgg11(self):
        self.check_torchvision("vgg11", side=224)  # PyTorch cannot export its adaptive pool for smaller images

    def test_resnet18(self):
        self.check_torchvision("resnet18")

    @slow
    def test_mobilenet_v2(self):
        self.check_torchvision("mobilenet_v2")

    @slow
    def test_mobilenet_v3(self):
        self.check_torchvision("mobilenet_v3_small")

    @slow
    def test_efficientnet_b0(self):
        self.check_torchvision("efficientnet_b0")

    @slow
    def test_densenet121(self):
        self.check_torchvision("densenet121")

    @slow
    def test_squeezenet(self):
        self.check_torchvision("squeezenet1_1")

    def test_composite_ops_become_single_layers_in_every_opset(self):
        network, inputs = Medley().eval(), torch.randn(6, 3, 8, 8)
        for norm in (network.group_norm, network.layer_norm):
            nn.init.normal_(norm.weight)
            nn.init.normal_(norm.bias)
        exports = [{"dynamo": False, "opset_version": opset} for opset in (9, 13, 17)]
        exports += [{"dynamo": False, "opset_version": 11, "dynamic_axes": {"x": {0: "n"}}}]
        exports += [{"dynamo": False, "opset_version": 20, "do_constant_folding": False}]
        exports += [
            {"dynamo": True, "dynamic_shapes": ({0: "n"},)},
            {"dynamo": True, "opset_version": 23},
            {"dynamo": True, "optimize": False},
        ]
        for options in exports:
            with self.subTest(**options):
                self.export(network, inputs[:2], **options)
                self.assert_matches_onnx_runtime(inputs.numpy(), batch=2)
                description = self.convoy("inspect", self.path)
                for layer in ("hard_swish", "gelu", "gelu_tanh", "silu", "layer_norm", "group_norm"):
                    self.assertIn(f" {layer} {{", description["graph"])
                self.assertEqual(description["parameters"], sum(each.numel() for each in network.parameters()))

    def exports(self, network, inputs, open_axes=(0,), **options):
        """Writes the file with each exporter in turn. `inputs` has an example for each name."""
        names, examples = list(inputs), tuple(each[:2] for each in inputs.values())
        symbols = {axis: f"size{axis}" for axis in open_axes}
        for more in (
            {"dynamo": False, "dynamic_axes": dict.fromkeys(names, symbols), **options},
            {"dynamo": True, "dynamic_shapes": [{0: "n"}] * len(names)},
            {"dynamo": True, "optimize": False},
        ):
            torch.onnx.export(network.eval(), examples, self.path, input_names=names, verbose=False, **more)
            yield more

    def assert_gives(self, expected, *options):
        found = self.raw_outputs(self.path, "--normalize", "none", *options)
        scale = expected.abs().max().item()
        self.assertEqual(found.shape, expected.shape)
        np.testing.assert_allclose(found, expected.detach(), rtol=0, atol=1e-4 * scale)
        self.largest_difference = max(self.largest_difference, np.abs(found - expected.detach().numpy()).max() / scale)

    def shard_masks(self, name, extent, classes=CLASSES):
        x = torch.randn(3, 2, *extent)
        mask = torch.randint(classes, (3, *extent), dtype=torch.uint8)
        layout = ("ncl", "nchw", "ncdhw")[len(extent) - 1]
        self.shard_arrays(name, {"x": x}, "--layout", layout, "--label", "mask", mask=mask)
        return x, mask

    def check_unet(self, up, extent, exporters=None, **options):
        network = UNet(len(extent), up)
        x, mask = self.shard_masks("data", extent)
        network(x)  # or all the running statistics would be alike
        expected = network.eval()(x)
        network.last = nn.Softmax(1)
        for export in itertools.islice(self.exports(network, {"x": x}, range(2, x.dim()), **options), exporters):
            with self.subTest(**export):
                self.assert_gives(expected, "--data", "data")
        loss = self.convoy("eval", self.path, "--normalize", "none", "--data", "data")["loss"]
        self.assertAlmostEqual(loss, F.cross_entropy(expected, mask.long()).item(), delta=1e-5)

    def test_a_unet_with_transposed_convolutions(self):
        self.check_unet("transposed", (11, 14))

    def test_a_unet_with_bilinear_upsampling(self):
        self.check_unet("bilinear", (11, 14))

    def test_a_3d_unet(self):
        self.check_unet("transposed", (5, 8, 7))

    @slow
    def test_other_unets(self):
        self.check_unet("trilinear", (5, 8, 7))
        self.check_unet("cropped", (21,))
        # The newer exporter writes 1-D linear interpolation as GatherND.
        self.check_unet("linear", (21,), exporters=1)
        for opset in (9, 10, 11):
            self.check_unet("nearest", (8, 12), opset_version=opset)

    def test_a_unet_of_one_channel_takes_any_size_and_other_classes(self):
        network = UNet(2, "transposed", 1, nn.Sigmoid())
        next(self.exports(network, {"x": torch.randn(2, 2, 8, 8)}, (0, 2, 3)))
        x, mask = self.shard_masks("two", (13, 18), classes=2)
        loss = self.convoy("eval", self.path, "--normalize", "none", "--data", "two")["loss"]
        self.assertAlmostEqual(loss, F.binary_cross_entropy(network(x)[:, 0], mask.float()).item(), delta=1e-5)
        self.shard_arrays("new", {"x": x}, "--layout", "nchw")
        self.assert_gives(network(x), "--data", "new")

        self.shard_masks("three", (13, 18), classes=3)
        options = ("--normalize", "none", "--data", "three", "--patch", 10, "--steps", 2, "-o", "run")
        self.convoy("train", "--model", self.path, *options)
        self.assertEqual(load_file(self.folder / "run/model.safetensors")["head.weight"].shape, (3, 4, 1, 1))
        self.assertEqual(self.raw_outputs("run", "--data", "three").shape, (3, 3, 13, 18))

    def test_two_inputs_go_by_name_or_by_shape(self):
        network, image, scalars = TwoInputs(), torch.randn(6, 2, 5, 5), torch.randn(6, 3)
        tags = torch.rand(6, CLASSES) < 0.5
        inputs = {"image": image, "unread": torch.randn(6, 9), "scalars": scalars}
        self.shard_arrays("data", inputs, "--layout", "image=nchw", "--labels", "tags", tags=tags)
        for names in (("scalars", "image"), ("a", "b")):
            for export in self.exports(network, dict(zip(names, (scalars, image), strict=True))):
                with self.subTest(names, **export):
                    self.assert_gives(network(scalars, image).logit(), "--data", "data")

    def test_embeddings_and_masked_pools(self):
        network, labels = Particles(), torch.arange(8) % CLASSES
        present = (torch.arange(6) <= torch.arange(8)[:, None] % 6).float()
        inputs = {
            "momenta": torch.randn(8, 6, 2),
            "kind": torch.randint(1, 7, (8, 6)) * present.long(),
            "present": present,
        }
        self.shard_arrays("data", inputs, "--layout", "momenta=nlc", "--label", "y", y=labels)
        for export in self.exports(network, inputs):
            with self.subTest(**export):
                self.assert_gives(network(**inputs), "--data", "data")
                graph = self.convoy("inspect", self.path)["graph"]
                self.assertEqual((graph.count(" masked_avg_pool {"), graph.count(" masked_max_pool {")), (4, 2))

        # Only the momenta are standardised, and a step of SGD is PyTorch's.
        momenta = inputs["momenta"]
        inputs["momenta"] = (momenta - momenta.mean((0, 1))) / momenta.std((0, 1), correction=0)
        F.cross_entropy(network(**inputs), labels).backward()
        torch.optim.SGD(network.parameters(), lr=0.1).step()
        step = ("--optimizer", "sgd", "--lr", 0.1, "--schedule", "constant", "--steps", 1, "--batch-size", 8)
        self.convoy("train", "--model", self.path, "--normalize", "auto", "--data", "data", *step, "-o", "run")
        trained = load_file(self.folder / "run/model.safetensors")
        for name, tensor in network.state_dict().items():
            torch.testing.assert_close(trained[name].reshape(tensor.shape), tensor, rtol=0, atol=1e-5)

        for changed, message in (({"present": present / 2}, "other values"), ({"kind": inputs["kind"] + 5}, "7 rows")):
            self.shard_arrays("bad", inputs | changed, "--layout", "momenta=nlc", "--label", "y", y=labels)
            with self.assertRaisesRegex(AssertionError, message):
                self.convoy("eval", self.path, "--normalize", "none", "--data", "bad")

    def test_the_manuals_export_keeps_every_tensor_and_gives_pytorchs_outputs(self):
        network = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=CLASSES)
        inputs = torch.randn(4, 3, 32, 32)
        network(inputs)  # or all the running statistics would be alike
        self.export(network.eval(), inputs[:1], optimize=False)
        found = self.assert_matches_onnx_runtime(inputs.numpy(), batch=1)
        np.testing.assert_allclose(found, network(inputs).detach(), rtol=0, atol=1e-4)
        self.assertEqual(
            {tensor["name"] for tensor in self.convoy("inspect", self.path)["tensors"]},
            {name for name in network.state_dict() if not name.endswith("num_batches_tracked")},
        )

    def test_an_export_for_training_trains_as_in_pytorch(self):
        network = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=CLASSES)
        inputs, labels = torch.randn(8, 3, 64, 64), torch.arange(8) % CLASSES
        start = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        self.export(network, inputs, dynamo=False, training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False)
        # Tracing has updated the running statistics, and the file has them as they then were.
        stored = {
            tensor.name: torch.tensor(numpy_helper.to_array(tensor))
            for tensor in onnx.load(self.path).graph.initializer
        }
        network.load_state_dict(start | stored)
        F.cross_entropy(network(inputs), labels).backward()
        torch.optim.SGD(network.parameters(), lr=0.01).step()

        self.shard("images", inputs.numpy(), labels.numpy())
        step = ("--optimizer", "sgd", "--lr", 0.01, "--schedule", "constant", "--steps", 1, "--batch-size", 8)
        self.convoy("train", "--model", self.path, "--normalize", "none", "--data", "images", *step, "-o", "run")
        torch.testing.assert_close(
            load_file(self.folder / "run/model.safetensors"), dict(network.state_dict()), rtol=0, atol=1e-4
        )

    def test_dropout_survives_an_export_for_training(self):
        network = nn.Sequential(nn.Linear(5, 6), nn.Dropout(0.3), nn.Linear(6, CLASSES))
        for options in ({"dynamo": False, "training": torch.onnx.TrainingMode.TRAINING}, {"dynamo": True}):
            self.export(network.train(), torch.randn(2, 5), **options)
            self.assertRegex(self.convoy("inspect", self.path)["graph"], r"dropout \{\s*rate: 0.3\s")

    @slow
    def test_random_layouts_match_onnx_runtime(self):
        for seed in range(150):
            with self.subTest(seed=seed):
                random = np.random.default_rng(seed)
                model = random_layout_model(random)
                onnx.save(model, self.path)
                sample = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim[1:]]
                self.assert_matches_onnx_runtime(random.normal(size=(3, *sample)).astype("float32"), batch=3)
